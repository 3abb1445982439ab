import pytest
from agreement import assert_agrees
from small_kernels import Small
from tilewright.schedule.steps.common import Bind, Peel, Specialise
from tilewright.schedule.steps.gpu import JamBlocks, JamThreads, Widen
from tilewright.transforms.errors import Illegal

THREADS = Bind(("thread_x",), "threads")
TWO_TILES = Small(
    """
    __shared__ int own[16], common[16];
    int t = threadIdx.x;
    own[t] = a[i]; common[t] = a[t];
    __syncthreads();
    common[t] += 1;
    __syncthreads();
    if (i < N) out[i] = own[15 - t] * common[(t + 1) % 16];
    """,
    n=100,
    guarded=False,
)


def test_blocks_that_run_as_one_keep_a_single_copy_of_what_they_have_alike():
    steps = JamThreads("thread_x", 2), THREADS, JamBlocks("block_x", 4), Widen()
    sizes = {buffer.name: buffer.size for buffer in TWO_TILES.after(*steps).buffers}
    assert (sizes["own"], sizes["common"]) == (64, 16)
    TWO_TILES.assert_agrees(*steps, target="cuda:sm_90")


EXCHANGE = "tile[t] = a[i + k]; __syncthreads(); sum += tile[t / 2]; __syncthreads();"
START = "__shared__ int tile[16]; int t = threadIdx.x, sum = 0;"
PARTING = {
    "blocks leave, and differ in their trips": (
        "if (pick[blockIdx.x] > 5) return;"
        f"for (int k = 0; k < pick[blockIdx.x + 9]; k++) {{ {EXCHANGE} }}"
        "sum += __shfl_xor_sync(0xffff, sum, 1); if (i < N) out[i] = sum;"
    ),
    "threads return early": (
        f"if (i >= N) {{ more[i] = 1; return; }} for (int k = 0; k < 3; k++) {{ {EXCHANGE} }}"
        "out[i] = sum;"
    ),
    "a thread's own bound": f"for (int k = t; k < 43; k += 16) {{ {EXCHANGE} }} out[i] = sum;",
}


@pytest.mark.parametrize("name", PARTING)
def test_work_items_that_part_ways_before_a_barrier_run_as_one(name):
    threads = [JamThreads("thread_x", 2)] * ("shfl" not in PARTING[name])
    steps = *threads, THREADS, JamBlocks("block_x", 2), Peel("thread_x", ("block_x",))
    small = Small(START + PARTING[name], n=105, guarded=False)
    recipe = Specialise(open=("N",)), *steps
    assert_agrees(small.text, **small.config(), recipe=recipe, target="cuda:sm_90")


@pytest.mark.parametrize(
    "body",
    [
        # A thread that lives in only one of two blocks would skip the other's last trip.
        f"if (i >= N) return; for (int k = 0; k < pick[blockIdx.x]; k++) {{ {EXCHANGE} }}"
        "__syncthreads(); out[i] = sum;",
        # What the leavers write is read after the barrier, for which their end counts.
        "if (i < N) { __syncthreads(); out[i] = tile[15]; } if (i >= N) tile[t] = 1;",
    ],
)
def test_blocks_whose_threads_would_wait_at_different_barriers_are_not_merged(body):
    small = Small(START + body, guarded=False)
    with pytest.raises(Illegal, match="disagree about a barrier"):
        small.after(THREADS, JamBlocks("block_x", 2))
