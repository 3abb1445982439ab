from small_kernels import Small, in_threads
from tilewright.emit.cuda import cuda_source
from tilewright.transforms.gpu.breaks import with_breaks
from tilewright.transforms.normalise.jumps import remove_jumps

SEARCH = Small(
    "int k = 0; for (; k < 9; k++) { if (a[i + k] > 70) break; more[i] += k; } out[i] = k;"
)


def test_the_pass_and_not_the_printer_leaves_a_loop_early():
    kernel = remove_jumps(SEARCH.problem.kernel)
    before, after = (
        cuda_source(each, "k", [], launch=None, alignment=1)
        for each in (kernel, with_breaks(kernel))
    )
    assert (before.count("break;"), after.count("break;")) == (0, 1)
    SEARCH.assert_agrees(*in_threads(16), target="cuda:sm_80")
