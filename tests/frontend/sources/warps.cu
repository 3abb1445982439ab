#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
namespace cg = cooperative_groups;

__device__ int total(cg::thread_group group, int* cells, int own) {
    int first = threadIdx.x - group.thread_rank(), sum = 0;
    cells[threadIdx.x] = own;
    group.sync();
    for (int k = 0; k < group.size(); k++) sum += cells[first + k];
    group.sync();
    return sum;
}

KERNEL {
    START;
    __shared__ int cells[32];
    INT __shfl_sync(~0u, p, q & 31);
    INT __shfl_up_sync(~0u, p, 3, 8);
    REAL __shfl_down_sync(~0u, y, 1) + __shfl_xor_sync(~0u, double(z), 5);
    unsigned odd = __ballot_sync(~0u, p & 1);
    INT odd;
    INT (p & 1) ? __reduce_add_sync(odd, q) : 0;
    INT __any_sync(~0u, p > 990) + 2 * __all_sync(~0u, p > -990);
    INT __match_any_sync(~0u, p & 3);
    INT __syncthreads_count(p > 0) + 64 * __syncthreads_or(q > 990);

    cg::thread_block block = cg::this_thread_block();
    auto tile = cg::tiled_partition<8>(block);
    INT tile.shfl(p, 2) + tile.meta_group_rank() * 10000;
    INT tile.ballot(q > 0);
    REAL cg::reduce(tile, y, cg::plus<float>());
    INT cg::reduce(tile, p, [](int a, int b) { return a > b ? a : b; });
    INT cg::exclusive_scan(tile, q);
    INT total(block, cells, p) - total(tile, cells, q);
    INT cg::this_grid().thread_rank() + cg::this_grid().thread_index().x;
    REAL tile.shfl_xor(make_float2(y, z), 1).y;
    cg::memcpy_async(block, cells, a + 3, sizeof cells);
    cg::wait(block);
    INT cells[31 - threadIdx.x];
}
