import numpy as np
import pytest
from kernels import parse_text
from own_data import program_of, run_on
from tilewright.analysis.waiting import waits_in
from tilewright.diagnostics import KernelError
from tilewright.ir import Fence
from tilewright.ir.walk import statements
from tilewright.schedule.obstacles import obstacles
from tilewright.transforms.errors import Illegal

KERNEL = """__device__ bool try_lock(int* p) {{ if (atomicCAS(p, 0, 1)) return 0; return 1; }}
__device__ void add(int* p, int x) {{ atomicAdd(p, x); }}
__global__ void k(const int* key, int* f, int* sum) {{
    int i = threadIdx.x, k = key[i];
    {}
}}"""
WORK = "sum[k] += i;"
RETRY = """{{ int seen = {0}[k], old; do {{ old = seen; seen = atomicCAS(&{0}[k], old, old + i); }}
    while (seen != old); }}"""
LOCKS = [
    f"while (atomicExch(&f[k], 1)); {WORK} atomicExch(&f[k], 0);",
    f"while (!try_lock(f + k)); {WORK} *(volatile int*)&f[k] = 0;",
    f"int naps = 0; do naps++; while (atomicOr(&f[k], 1) & 1); {WORK} atomicAnd(&f[k], 0);",
    f"for (;;) {{ if (f[k]) continue; if (try_lock(f + k)) break; }} {WORK} f[k] = 0;",
    f"for (bool done = false; !done;) if (try_lock(f + k)) {{ {WORK} done = true; f[k] = 0; }}",
    f"int t = atomicAdd(f + k + 4, 1); while (atomicAdd(f + k, 0) != t); {WORK} add(f + k, 1);",
    f"int v; do v = f[k] & ~1; while (atomicCAS(f + k, v, v | 1) != v); {WORK} add(f + k, 1);",
    f"while (atomicAdd(f + k, 1)) add(f + k, -1); {WORK} add(f + k, -1);",
    f"for (long n = 0; n < 1L << 60 && !try_lock(f + k); n++); {WORK} f[k] = 0;",
    f"""int v, seen = f[k]; do {{ v = seen & ~1; seen = atomicCAS(f + k, v, v + 1); }}
    while (seen != v); {WORK} atomicCAS(f + k, v + 1, v + 2);""",
]
SIGNALS = [
    "add(f, 1); while (atomicAdd(f, 0) < 64); add(f, 1); while (atomicAdd(f, 0) < 128);",
    "while (atomicAdd(&f[k], 0) == 0); atomicExch(&f[i], 1);",
    "if (i) atomicExch(f, 1); else while (atomicCAS(f, 1, 0) != 1);",
    "if (i) f[0] = 1; else for (;;) { int seen = *(volatile int*)f; if (seen) break; }",
    "int seen = 0; while (!seen) seen = atomicOr(f + k, 0); f[i] = 1;",
    "for (int j = 0; j < k;) if (atomicAdd(f + key[j], 0)) j++; f[i] = 1;",
]
OTHERS = [
    RETRY.format("f"),
    RETRY.format("f") + RETRY.format("f"),
    "int old; do old = f[k]; while (atomicCAS(f + k, old, old * 3) != old);",
    "int old; do old = atomicAdd(f + k, 0); while (atomicCAS(f + k, old, old * 3) != old);",
    "for (int j; (j = atomicAdd(f, 1)) < 9;) sum[j] = i;",
    "for (;; k++) if (!atomicCAS(&f[2 * k], 0, i)) { f[2 * k + 1] = i; break; }",
    "while (f[k] != k) k = f[k]; atomicMin(f + i, k);",
    "for (bool done = false; !done;) if (atomicAdd(f + k, 0) == i) done = true; else k++;",
    "while (f[i] > 0) f[i] -= k;",
    "while (f[i] > 0) { sum[i] = 1; break; } f[i] = 0;",
    "while (f[0]) { __syncthreads(); if (!i) f[0] = 0; __syncthreads(); }",
]


def arrays():
    return np.arange(64, dtype=np.int32) % 3, np.zeros(8, np.int32), np.zeros(3, np.int32)


@pytest.mark.parametrize("body", LOCKS)
def test_a_lock_is_found_and_fenced(body):
    kernel = parse_text(KERNEL.format(body))
    assert [wait.arrays for wait in waits_in(kernel)] == [{"f"}]
    assert any(isinstance(stmt, Fence) for stmt in statements(kernel.body))


@pytest.mark.parametrize("body", SIGNALS)
def test_a_wait_for_a_thread_that_may_not_have_started_is_refused(body):
    with pytest.raises(KernelError, match=r"kernel.cu:5:\d+: a loop that waits for another .* `f`"):
        parse_text(KERNEL.format(body))


@pytest.mark.parametrize("body", OTHERS)
def test_a_loop_that_ends_by_itself_is_no_wait(body):
    assert not waits_in(parse_text(KERNEL.format(body)))


@pytest.mark.parametrize(
    ("body", "path"), [(LOCKS[1], "general"), (LOCKS[5], "dsp"), (RETRY.format("sum"), "lanes")]
)
def test_equal_keys_add_up(body, path):
    key, *_ = given = arrays()
    assert (run_on(path, KERNEL.format(body), *given) == np.bincount(key, np.arange(64))).all()


def test_work_items_that_take_a_lock_are_never_run_in_step():
    problem, _ = program_of(KERNEL.format(LOCKS[0]), arrays(), "general")
    assert any("may wait for a lock in `f`" in it.cause for it in obstacles(problem))
    with pytest.raises(Illegal, match="may wait for a lock"):
        program_of(KERNEL.format(LOCKS[0]), arrays(), "lanes")
