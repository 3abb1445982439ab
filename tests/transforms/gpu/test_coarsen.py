import pytest
from small_kernels import Small
from tilewright.schedule.steps.common import Bind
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


def test_blocks_that_disagree_about_a_barrier_are_not_merged():
    small = Small("if (pick[blockIdx.x] > 3) { __syncthreads(); out[i] = 1; }", guarded=False)
    with pytest.raises(Illegal, match="disagree about a barrier"):
        small.after(THREADS, JamBlocks("block_x", 2))
