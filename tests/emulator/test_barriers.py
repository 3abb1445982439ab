"""Warp functions, named barriers and asynchronous copies, with each of their faults planted."""

from functools import cache

import numpy as np
import pytest
from originals import shared_cache
from tilewright.emulator.executor import Schedule, compile_kernel
from tilewright.emulator.faults import Fault
from tilewright.ir import Launch

T = np.arange(96)
LANE, WARP = T % 32, T // 32
FULL, EMPTY = "tw::barrier_{}(1, 96);", "tw::barrier_{}(2, 96);"
PIPELINE = (
    "for (int k = 0; k < 3; k++) if (w == 0) {{ if (k) {{ {} }} s[l] = k * l; {} }} "
    "else {{ {} out[t] += s[31 - l]; if (k < 2) {{ {} }} }}"
)
COPY = "tw::copy_async<unsigned>(&s[t], &in[t]); tw::commit_copies();"
SOUND = {
    "out[t] = __shfl_sync(~0u, t, 11, 8);": T // 8 * 8 + 3,
    "out[t] = __shfl_up_sync(~0u, t, 3, 16);": np.where(T % 16 < 3, T, T - 3),
    "out[t] = __shfl_down_sync(~0u, t + 0.5, 30) * 2;": np.where(LANE < 2, T + 30, T) * 2 + 1,
    "out[t] = __shfl_xor_sync(~0u, t, 9, 8);": np.where(T & 8, T ^ 9, T),
    "if (l >= 20) return; out[t] = __ballot_sync(~0u, l % 2);": (LANE < 20) * 0xAAAAA,
    "out[t] = __all_sync(0xffffu << (l & 16), l != 3) + 2 * __any_sync(~0u, t == 40);": (LANE >= 16)
    + 2 * (WARP == 1),
    "if (l < 5) out[t] = __activemask();": (LANE < 5) * 31,
    "if (l < 8) out[t] = __match_any_sync(255, l / 4);": (LANE < 8) * (15 << LANE // 4 % 2 * 4),
    "out[t] = __reduce_add_sync(~0u, t);": 496 + 1024 * WARP,
    "s[t] = t; __syncwarp(); int x = s[t ^ 1]; __syncwarp(); s[t] = x; out[t] = s[t];": T ^ 1,
    "s[t] = t; __syncwarp(3u << (l & 30)); out[t] = s[t ^ 1];": T ^ 1,
    PIPELINE.format(
        EMPTY.format("sync"), FULL.format("arrive"), FULL.format("sync"), EMPTY.format("arrive")
    ): (WARP > 0) * 3 * (31 - LANE),
    # The last warp hears of the first only through the second.
    "if (w) tw::barrier_sync(w, 64); else s[l] = l; "
    "if (w < 2) tw::barrier_arrive(w + 1, 64); else out[t] = s[l];": (WARP == 2) * LANE,
    f"{COPY} tw::copy_async<unsigned>(&s[96 + t], in - 1, false); tw::commit_copies(); "
    "tw::await_copies<1>(); out[t] = s[t]; tw::await_copies<0>(); __syncthreads(); "
    "out[t] += s[191 - t];": T,
}
FAULTY = {
    "if (l < 16) __shfl_sync(~0u, t, 0); __syncthreads();": "deadlocks",
    "if (w < 2) { tw::barrier_sync(1 + w, 64); tw::barrier_arrive(2 - w, 64); }": "deadlocks",
    "if (w < 2) tw::barrier_sync(1, 96);": "deadlocks",
    "__syncwarp(0xffff);": "its mask 0xffff leaves out",
    "if (l % 2) out[t] = __any_sync(~0u, 1);\nelse out[t] = __any_sync(~0u, 0);": "different warp",
    "tw::barrier_sync(14 + w, 32);": "uses barrier 16",
    "tw::barrier_sync(1, 48);": "48 threads",
    "tw::barrier_sync(1, 128);": "128 threads",
    "if (w < 2) tw::barrier_sync(3, 64 + 32 * w);": "barrier 3 two thread counts",
    "if (w < 2) tw::barrier_sync(0, 64); __syncthreads();": "barrier 0",
    "for (int k = 0; k < 2; k++) if (w == 1) tw::barrier_sync(4, 64); "
    "else if (!w) tw::barrier_arrive(4, 64);": "reuses barrier 4",
    "if (w == 1) tw::barrier_arrive(5, 64);": "arrivals left at barrier 5",
    "s[t] = t; __shfl_sync(~0u, t, 0); out[t] = s[t ^ 1];": "races|before any thread",
    "s[t] = t; __syncwarp(3u << (l & 30)); out[t] = s[t ^ 2];": "races|before any thread",
    "s[t] = t; __syncwarp(); out[t] = s[t & ~3]; __any_sync(~0u, 1); s[t] = -1;": "races",
    # The writer waits for one of its two readers only.
    "s[t] = t; __syncthreads(); if (w) out[t] = s[l]; if (w == 1) tw::barrier_arrive(1, 64); "
    "if (!w) { tw::barrier_sync(1, 64); s[l] = -1; }": "races",
    # Arriving is not waiting.
    "s[t] = 0; __syncthreads(); if (!w) { s[l] = 1; tw::barrier_sync(1, 64); } "
    "if (w == 1) { tw::barrier_arrive(1, 64); out[t] = s[l]; }": "races",
    f"{COPY} tw::await_copies<1>(); out[t] = s[t];": "before the asynchronous copy",
    f"{COPY} __syncthreads(); out[t] = s[t]; tw::await_copies<0>();": "before the asynchronous",
    "tw::copy_async<unsigned>(&s[t], &in[t]); tw::await_copies<0>(); s[t] = 1;": "before the asy",
    f"{COPY} tw::await_copies<0>(); out[t] = s[t ^ 1];": "races|before any thread",
    f"s[t] = t; __syncthreads(); out[t] = s[t ^ 1]; {COPY}": "races|before the asynchronous",
    "if (!t) tw::copy_async<uint4>(s, in + 1);": r"misaligned access at `in\[1\]`",
    "if (!t) tw::copy<uint4>(s + 2, in);": "misaligned access at byte 8",
    "tw::copy_async<unsigned>(&out[t], &in[t]);": "not from an argument to shared",
}
BODIES = [*SOUND, *FAULTY]
TEXT = """__global__ void k(const int* in, int* out, int which) {
    __shared__ __align__(16) int s[192];
    int t = threadIdx.y * 8 + threadIdx.x, w = t / 32, l = t %% 32;
    out += 96 * blockIdx.x;
    switch (which) {
%s
    }
}""" % "\n".join(f"case {n}: {{ {body} }} break;" for n, body in enumerate(BODIES))  # noqa: UP031
ORDERS = [Schedule(), Schedule(backward=True), Schedule(warp_seed=1), Schedule(warp_seed=2)]


@cache
def kernel(watched):
    return compile_kernel(TEXT, "k", shared_cache(), watched=watched)


def launch(body, schedule, watched=True):
    out = np.zeros((2, 96), np.int32)
    arguments = {"in": T.astype(np.int32), "out": out, "which": np.int32(BODIES.index(body))}
    kernel(watched).launch(Launch((2, 1, 1), (8, 12, 1)), arguments, schedule, read_only=["in"])
    return out


@pytest.mark.parametrize("body", SOUND)
def test_sound_kernels_give_their_answer_in_every_order(body):
    for schedule in ORDERS:
        assert launch(body, schedule).tolist() == [SOUND[body].tolist()] * 2
    assert launch(body, Schedule(), watched=False).tolist() == [SOUND[body].tolist()] * 2


@pytest.mark.parametrize("body", FAULTY)
def test_each_planted_fault_is_found_in_every_order(body):
    for schedule in ORDERS:
        with pytest.raises(Fault, match=FAULTY[body]):
            launch(body, schedule)
