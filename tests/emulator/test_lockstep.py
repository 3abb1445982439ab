"""Volatile accesses in lockstep, and data handed on by a fence and an atomic."""

from functools import cache

import numpy as np
import pytest
from originals import shared_cache
from tilewright.emulator.executor import Schedule, compile_kernel
from tilewright.emulator.faults import Fault
from tilewright.ir import Launch

T = np.arange(64)
LANE = T % 32
PREFIX = T.reshape(2, 32).cumsum(1).ravel()
TOTAL = PREFIX[T | 31]
SCAN = "for (int d = 1; d < 32; d *= 2) if (l >= d) {0}[t] += {0}[t - d];"
IN_STEP = {
    SCAN.format("v") + "out[t] = v[t | 31] - v[t];": TOTAL - PREFIX,
    # Lanes that skip the early trips reach the same call while others are still in those.
    "for (int d = 16; d; d /= 2) if (l % (2 * d) == d) add(v, t, t - d); out[t] = v[t];": [
        sum({t - t % (1 << bits) for bits in range(6)}) for t in T
    ],
    "for (int k = 0; k < 3; k++) { int x = v[t ^ 1]; if (l % 2) v[t] = x + 100; "
    "if (l % 2) continue; v[t] = v[t + 1] + 1; } out[t] = v[t];": T - T % 2 + 303 - T % 2,
    "int n = 3; for (;;) { if (!n--) break; out[t] += __popc(__activemask()); "
    "if (l % 3) for (int k = 0; k < l % 2; k++) if (l < 9) continue; }": [96] * 64,
    "if (l < 16) v[t] = -t; if (l >= 16) out[t] = v[t - 16];": (LANE >= 16) * (16 - T),
    "volatile int* g = out; g[t] = t; " + SCAN.format("g"): PREFIX,
    "for (int k = 0; k < 3; k++) if (l >= 2 - k && l < 4) out[t] += __activemask();": (LANE < 4)
    * (15 + 14 * (LANE >= 1) + 12 * (LANE >= 2)),
    # The holder of a lock stops at a volatile access, while its neighbours spin.
    "while (atomicCAS(&lock, 0, 1)); v[0] += 1; __threadfence_block(); atomicExch(&lock, 0); "
    "__syncthreads(); out[t] = s[0];": [64] * 64,
}
RACES = [
    SCAN.format("s"),
    "v[t] += v[t ^ 32];",
    "v[t / 2] = t;",
    "v[t] += 1; out[t] = s[t ^ 1];",
]

LAST_BLOCK = """parts[b * 64 + t] = b + t; {} if (!t) lock = atomicInc(count, 9) == 4; {}
    if (lock) {{ for (int k = 0; k < 5; k++) out[t] += parts[k * 64 + (t ^ 1)]; *count = 0; }}"""
FENCE, BARRIER = "__threadfence();", "__syncthreads();"
HANDED_OVER = [
    LAST_BLOCK.format(FENCE + BARRIER, BARRIER),
    LAST_BLOCK.format(f"{BARRIER} if (!t) {FENCE}", BARRIER),
    "parts[b * 64 + t] = b + t; __threadfence(); if (atomicAdd(count, 1) == 319) "
    "for (int k = 0; k < 320; k++) out[k % 64] += parts[k ^ 1];",
]
NOT_HANDED_OVER = [
    LAST_BLOCK.format(BARRIER, BARRIER),
    LAST_BLOCK.format(f"__threadfence_block(); {BARRIER}", BARRIER),
    LAST_BLOCK.format(FENCE, BARRIER),  # Only thread 0 is known to have written.
    LAST_BLOCK.format(f"if (!t) {FENCE} {BARRIER}", BARRIER),
    FENCE + LAST_BLOCK.format(BARRIER, BARRIER),
    LAST_BLOCK.format(FENCE + BARRIER, BARRIER).replace("Inc(count,", "Inc(count + b % 2,")
    + "if (b == 1 || b == 3) out[b] = parts[128];",
    # A block in the middle still reads what the last one overwrites.
    "if (!b) out[t] = parts[t]; __threadfence(); __syncthreads();"
    "if (!t) lock = atomicInc(count, 9); __syncthreads();"
    "if (lock == 2) s[t] = parts[t]; if (lock == 4) parts[t] = 1;",
]
BODIES = [*IN_STEP, *RACES, *HANDED_OVER, *NOT_HANDED_OVER]
TEXT = """#line 1 "own.cu"
__device__ void add(volatile int* v, int to, int from) { v[to] += v[from]; }
__global__ void k(int* out, int* parts, unsigned* count, int which) {
    __shared__ int s[64], lock;
    volatile int* v = s;
    int t = threadIdx.x, l = t %% 32, b = blockIdx.x;
    s[t] = t, lock = 0;
    __syncthreads();
    switch (which) {
%s
    }
}""" % "\n".join(f"case {n}: {{ {body} }} break;" for n, body in enumerate(BODIES))  # noqa: UP031


@cache
def kernel(watched):
    return compile_kernel(TEXT, "k", shared_cache(), watched=watched)


def launch(body, blocks, watched=True, backward=False):
    arrays = {"out": np.zeros(64, np.int32), "parts": np.zeros(320, np.int32)}
    arguments = arrays | {"count": np.zeros(2, np.uint32), "which": np.int32(BODIES.index(body))}
    kernel(watched).launch(
        Launch((blocks, 1, 1), (64, 1, 1)), arguments, Schedule(backward=backward)
    )
    return arrays["out"].tolist()


@pytest.mark.parametrize("body", [*IN_STEP, *HANDED_OVER])
def test_threads_that_cooperate_give_their_answer(body):
    blocks, answer = (1, IN_STEP[body]) if body in IN_STEP else (5, 10 + 5 * (T ^ 1))
    for how in ({}, {"backward": True}, {"watched": False}):
        assert launch(body, blocks, **how) == list(answer)


@pytest.mark.parametrize("body", [*RACES, *NOT_HANDED_OVER])
def test_a_real_race_is_still_found(body):
    with pytest.raises(Fault, match=r"races on .*(`s`|`parts)"):
        launch(body, 1 if body in RACES else 5)
