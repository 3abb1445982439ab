// Read before every CUDA source, in place of the toolkit's headers. A function declared here
// without a body is lowered by name, in frontend/builtins/.
#pragma clang system_header
#include <tilewright_macros.h>

#define TW_FRONT_END
#define TW_FREESTANDING
#define __host__ __attribute__((__host__))
#define __device__ __attribute__((__device__))
#define __global__ __attribute__((__global__))
#define __shared__ __attribute__((__shared__))
#define __constant__ __attribute__((__constant__))
#define __managed__ __device__
#define __grid_constant__
#define __forceinline__ inline
#define __inline_hint__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((__aligned__(bytes)))

#define INFINITY (__builtin_inff())
#define NAN (__builtin_nanf(""))

#include <tilewright_types.h>

#define TW_VECTORS(name, T) \
    struct name##1 { T x; }; \
    struct __align__(2 * sizeof(T)) name##2 { T x, y; }; \
    struct name##3 { T x, y, z; }; \
    struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
    __device__ name##1 make_##name##1(T); \
    __device__ name##2 make_##name##2(T, T); \
    __device__ name##3 make_##name##3(T, T, T); \
    __device__ name##4 make_##name##4(T, T, T, T);
TW_VECTORS(char, signed char) TW_VECTORS(uchar, unsigned char)
TW_VECTORS(short, short) TW_VECTORS(ushort, unsigned short)
TW_VECTORS(int, int) TW_VECTORS(uint, unsigned)
TW_VECTORS(long, long) TW_VECTORS(ulong, unsigned long)
TW_VECTORS(longlong, long long) TW_VECTORS(ulonglong, unsigned long long)
TW_VECTORS(float, float) TW_VECTORS(double, double)

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
};
extern const __device__ uint3 threadIdx, blockIdx;
extern const __device__ dim3 blockDim, gridDim;
constexpr int warpSize = 32;

// What clang turns <<< >>> into.
typedef struct CUstream_st* cudaStream_t;
int cudaConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = 0);
int __cudaPushCallConfiguration(dim3, dim3, size_t = 0, cudaStream_t = 0);

#include <tilewright_cmath.h>
#include <tilewright_functions.h>
#include <tilewright_warps.h>
#include <tilewright_pitched.h>
#include <tilewright_textures.h>
#ifdef TW_WITH_HOST_CODE
namespace std { using ::abs, ::fma, ::isfinite, ::isinf, ::isnan, ::signbit; }
// As nvcc does.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <math.h>
#include <utility>
#if __has_include(<tilewright_host.h>)
#include <tilewright_host.h>
#endif
#else
#include <tilewright_std.h>
#endif
