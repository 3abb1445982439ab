from kernels import parse_text
from tilewright.backends import describe_target
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.backends.emitting import emit_recipe
from tilewright.ir import Launch, Problem
from tilewright.schedule.steps.common import Bind, Specialise
from tilewright.schedule.steps.gpu import JamThreads

KERNEL = """__global__ void k(const int* x, int* y) {
    __syncthreads();
    if (!threadIdx.x) {
        int v = x[0], seen = 0, old;
        do { old = seen; seen = atomicCAS(y, old, old + v); } while (seen != old);
    }
}"""


def test_a_jammed_copy_that_never_runs_still_has_its_variables():
    problem = Problem(parse_text(KERNEL), {}, {"x": 1, "y": 1}, Launch((2, 1, 1), (64, 1, 1)))
    recipe = Specialise(), JamThreads("thread_x", 2), Bind(("thread_x",), "threads")
    emitted = emit_recipe(problem, recipe, describe_target("cuda:sm_90", cores=1))
    assert "int v_1{};" in emitted.source and "v_1 =" not in emitted.source
    compile_cubin(emitted.source, emitted.entry, "sm_90", relaxed=True)
