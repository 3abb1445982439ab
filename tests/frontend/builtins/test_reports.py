import multiprocessing
import signal
from collections import Counter

import numpy as np
import pytest
from kernels import parse_text
from libraries import build_cpu_library, build_dsp_library
from originals import shared_cache
from small_kernels import in_blocks, in_threads
from tilewright.backends import describe_target
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.backends.emitting import emit_recipe
from tilewright.backends.host.native import load_entry
from tilewright.diagnostics import KernelError
from tilewright.emulator.executor import compile_kernel
from tilewright.emulator.faults import Fault
from tilewright.ir import Launch, Print, Problem
from tilewright.ir.serialise import kernel_from_rows, kernel_to_rows
from tilewright.ir.walk import statements
from tilewright.schedule.recipe import GENERAL
from tilewright.schedule.steps.common import Jam, Specialise, Split, Vectorise
from tilewright.schedule.steps.gpu import ShareLoops
from tilewright.schedule.steps.lanes import Spread

N, TRIPS = 21, 64
TEXT = r"""__global__ void k(const int* a, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, total = 0;
    if (i >= 21) return;
    printf("each \"thread\"??/ %s 100%%\xe9\n", "said %d");
    for (int t = 0; t < 64; t++) {
        assert(a[64 * i + t] >= 0 && "a count");
        total += a[64 * i + t];
    }
    if (total % 3 == 0) printf("%3d %zu %.2f\n", i, size_t(total) << 32, total / 4.0f);
    if (total < 0) printf("never\n");
    out[i] = total;
}"""
RECIPES = {
    "vectors": (*in_blocks(8), Split("i", 4, "copy"), Vectorise("i", 4), Jam("copy")),
    "sums": (*in_blocks(2), Jam("i"), Spread("t", 4)),
    "dsp": (),
}
COUNTS = np.random.default_rng(0).integers(0, 9, (N, TRIPS), np.int32)
TOTALS = COUNTS.sum(axis=1, dtype=np.int64)


def emitted_for(target, recipe):
    launch = Launch((2, 1, 1), (16, 1, 1))
    kernel = kernel_from_rows(kernel_to_rows(parse_text(TEXT)))
    problem = Problem(kernel, {}, {"a": N * TRIPS, "out": 3 * N}, launch)
    recipe = (Specialise(), *recipe) if recipe else GENERAL
    return problem, emit_recipe(problem, recipe, describe_target(target, cores=1))


def with_a_negative_count():
    spoilt = COUNTS.copy()
    spoilt[N - 1, 37] = -1
    return spoilt


def status_of(library, emitted, problem, counts):
    def call():
        signal.signal(signal.SIGABRT, signal.SIG_DFL)
        kernel = load_entry(library, emitted.entry, problem.kernel.parameters)
        kernel.bind([counts, np.zeros(N, np.int32)], problem.launch)()

    child = multiprocessing.get_context("fork").Process(target=call)
    child.start()
    child.join()
    return child.exitcode


@pytest.mark.parametrize("name", RECIPES)
def test_code_for_the_host_prints_once_and_stops(name, capfdbinary):
    problem, emitted = emitted_for("dsp" if name == "dsp" else "cpu", RECIPES[name])
    if name == "dsp":
        library = build_dsp_library(emitted.source, shared_cache())
    else:
        library = build_cpu_library(emitted, True, shared_cache())
    wanted = [b'each "thread"??/ said %d 100%\xe9'] * N
    wanted += [b"%3d %d %.2f" % (i, n << 32, n / 4) for i, n in enumerate(TOTALS) if n % 3 == 0]
    assert status_of(library, emitted, problem, COUNTS) == 0
    assert Counter(capfdbinary.readouterr().out.splitlines()) == Counter(wanted)
    assert status_of(library, emitted, problem, with_a_negative_count()) == -signal.SIGABRT
    message = b'kernel.cu:6: assertion `a[64 * i + t] >= 0 && "a count"` failed'
    assert message in capfdbinary.readouterr().err


def test_threads_that_share_a_sum_print_once_and_stop():
    _, emitted = emitted_for("cuda:sm_80", (*in_threads(4), ShareLoops("lane", 32, 1)))
    compile_cubin(emitted.source, emitted.entry, "sm_80", True)
    counting = "#define printf(format, ...) atomicAdd(&out[21 + (format[0] == '%')], 1)\n"
    kernel = compile_kernel(counting + emitted.source, emitted.entry, shared_cache(), watched=False)
    out = np.zeros(3 * N, np.int32)
    kernel.launch(emitted.launch, {"a": COUNTS.ravel(), "out": out})
    assert out[: N + 2].tolist() == [*TOTALS, N, (TOTALS % 3 == 0).sum()]
    with pytest.raises(Fault, match="assertion"):
        kernel.launch(emitted.launch, {"a": with_a_negative_count().ravel(), "out": out})


def test_opencl_prints_too():
    text = '__kernel void k(long n) { printf("%ld %5s %d", n, "ab", get_global_id(0)); }'
    (found,) = (s for s in statements(parse_text(text, "opencl").body) if isinstance(s, Print))
    assert found.format == "%lld    ab %d"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('printf("%n", a);', "`%n` in the format"),
        ('printf("50%");', "`%` in the format"),
        ('printf("%d %d", 1);', "no argument for `%d`"),
        ('printf("%f", *a);', "`int` as `%f`"),
        ('printf("%d %d", 1LL, 2);', "`long long` as `%d`"),
        ('printf("%d", a);', "a pointer"),
        ("printf((char*)a);", "not a constant"),
        ('*a = (printf("x"));', "result"),
    ],
)
def test_a_format_that_does_not_suit_its_arguments_is_refused(body, cause):
    with pytest.raises(KernelError, match=cause):
        parse_text(f"__global__ void k(int* a) {{ {body} }}")
