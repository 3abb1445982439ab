#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__device__ int block_sum(int v) {
    __shared__ int total;
    if (threadIdx.x == 0) total = 0;
    __syncthreads();
    atomicAdd(&total, v);
    __syncthreads();
    int all = total;
    __syncthreads();
    return all;
}

KERNEL {
    START;
    extern __shared__ unsigned char raw[];
    __shared__ int tile[4][8], cells[8];
    __shared__ unsigned wraps;
    __shared__ float2 pairs[32];
    float* floats = reinterpret_cast<float*>(raw);
    int t = threadIdx.x;
    tile[t / 8][t % 8] = p;  floats[t] = y;  pairs[t] = make_float2(y, z);
    if (t < 8) cells[t] = t == 3 ? -1 : 0;
    if (t == 0) wraps = 0;
    cg::thread_block block = cg::this_thread_block();
    cg::sync(block);
    INT(tile[t % 4][t / 4]);  REAL(floats[31 - t]);  REAL(pairs[t ^ 1].y);
    INT(block_sum(p) - block_sum(q));  INT(block.thread_rank());
    atomicSub(cells, p);  atomicMin(cells + 1, p);  atomicMax(&cells[2], q);  atomicAnd(&cells[3], p | 77);
    atomicOr(&cells[4], p & 99);  atomicXor((unsigned*)&cells[5], q);  atomicInc(&wraps, 4);
    if (t == 5) INT(atomicCAS(&cells[6], 0, p) + atomicExch(&cells[7], q) + 3); else INT(0);
    block.sync();
    INT(cells[t % 8]);  INT(wraps);
}
