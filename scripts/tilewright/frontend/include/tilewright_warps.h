// CUDA's barriers, fences and warp functions.

extern "C" __device__ void __syncthreads();
__device__ int __syncthreads_count(int), __syncthreads_and(int), __syncthreads_or(int);
__device__ void __threadfence(), __threadfence_block(), __threadfence_system();
__device__ void __syncwarp(unsigned = ~0u);
__device__ unsigned __activemask(), __ballot_sync(unsigned, int);
__device__ int __any_sync(unsigned, int), __all_sync(unsigned, int);
#define TW_SHUFFLES(T) \
    __device__ T __shfl_sync(unsigned, T, int, int = 32); \
    __device__ T __shfl_xor_sync(unsigned, T, int, int = 32); \
    __device__ T __shfl_up_sync(unsigned, T, unsigned, int = 32); \
    __device__ T __shfl_down_sync(unsigned, T, unsigned, int = 32); \
    __device__ unsigned __match_any_sync(unsigned, T);
TW_SHUFFLES(int) TW_SHUFFLES(long) TW_SHUFFLES(long long) TW_SHUFFLES(float) TW_SHUFFLES(double)
TW_SHUFFLES(unsigned) TW_SHUFFLES(unsigned long) TW_SHUFFLES(unsigned long long)

// The lanes of the mask need not be neighbours, so each is fetched in turn.
#define TW_REDUCTION(name, T, result) \
    __device__ inline T __reduce_##name##_sync(unsigned mask, T own) { \
        unsigned lanes = __ballot_sync(mask, 1); \
        T a = __shfl_sync(mask, own, __ffs(lanes) - 1); \
        for (lanes &= lanes - 1; lanes; lanes &= lanes - 1) { \
            T b = __shfl_sync(mask, own, __ffs(lanes) - 1); \
            a = result; \
        } \
        return a; \
    }
TW_REDUCTION(add, int, unsigned(a) + b) TW_REDUCTION(add, unsigned, a + b)
TW_REDUCTION(min, int, min(a, b)) TW_REDUCTION(min, unsigned, min(a, b))
TW_REDUCTION(max, int, max(a, b)) TW_REDUCTION(max, unsigned, max(a, b))
TW_REDUCTION(and, unsigned, a & b) TW_REDUCTION(or, unsigned, a | b)
TW_REDUCTION(xor, unsigned, a ^ b)

#include <tilewright_old_warps.h>
