#include <cuda_bf16.h>
#include <cuda_fp16.h>

KERNEL {
    START;
    half u = __float2half(y), v = z;
    REAL u * v + u;
    REAL __half2float(__hfma(u, v, u));
    INT (u < v) + 2 * __hge(-u, v) + 4 * __half_as_ushort(u);
    half2 pair = __floats2half2_rn(y, z);
    pair += __hmul2(pair, __float2half2_rn(3));
    REAL __low2float(pair) - __high2float(pair);
    INT *(int*)&pair;
    __shared__ __align__(4) half cells[32];
    cells[threadIdx.x] = u;
    __syncthreads();
    REAL __half22float2(((half2*)cells)[threadIdx.x / 2]).y;
    nv_bfloat16 coarse = __float2bfloat16(y);
    REAL __bfloat162float(coarse * coarse - coarse);
}
