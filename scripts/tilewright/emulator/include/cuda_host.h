// Lets a host C++ compiler build CUDA C++. It offers what NVRTC offers without any header.
#pragma once

#define TW_HOST 1
#define TW_FREESTANDING
#define __CUDACC__ 1
#define __CUDA_ARCH__ 800  // a text that tests it defines it anew

#define __global__
#define __device__
#define __host__
#define __constant__
#define __managed__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((__aligned__(bytes)))
#define __builtin_assume(condition) ((void)0)

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;

namespace tw_host {
template <class To, class From>
inline To bit_cast(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    __builtin_memcpy(&to, &from, sizeof to);
    return to;
}
template <class T>
struct Same {
    using Type = T;
};
}  // namespace tw_host

#include "cuda_vectors.h"
#include "cuda_math.h"
#include "cuda_integers.h"
#include "cuda_atomics.h"
#include "cuda_warps.h"
#include "cuda_small_floats.h"
#include "cuda_ptx.h"
#include "cuda_library.h"

extern "C" {
// Constant as far as one thread can tell: the executor restores them when it resumes a thread.
extern const uint3 blockIdx, blockDim, gridDim;
#if defined(TW_SHARES_VARIABLES) && defined(__OPTIMIZE__)
#define TW_STRAIGHT_RUNS  // see cuda_runtime.h
extern uint3 threadIdx;
#else
extern const uint3 threadIdx;
#endif
void* tw_static_shared(const char* name, size_t bytes, size_t alignment);
void* tw_dynamic_shared(const char* name);
}

constexpr int warpSize = 32;

// The workers of an unwatched program share its variables, but each has its own shared memory.
#ifdef TW_SHARES_VARIABLES
#define TW_OF_WORKER static thread_local
#else
#define TW_OF_WORKER static
#endif

// shared_memory.py turns each `__shared__` declaration into a typedef and one of these.
#define TW_STATIC_SHARED(name, type) \
    TW_OF_WORKER type& name =        \
        *static_cast<type*>(tw_static_shared(#name, sizeof(type), __alignof__(type)));
#define TW_DYNAMIC_SHARED(name, type) \
    TW_OF_WORKER auto* const name = *static_cast<type*>(tw_dynamic_shared(#name));

namespace tw_host {
// Calls `kernel` with the values that `arguments` point to. Reading those is not its doing.
template <auto kernel, size_t... position, class Result, class... Parameters>
__attribute__((no_sanitize("thread"))) void tw_call(Result (*type)(Parameters...),
                                                    void** arguments) {
    if constexpr (sizeof...(position) < sizeof...(Parameters))
        tw_call<kernel, position..., sizeof...(position)>(type, arguments);
    else
        kernel(*static_cast<Parameters*>(arguments[position])...);
}
}  // namespace tw_host

#define TW_ENTRY(...) \
    extern "C" __attribute__((__visibility__("default"))) void tw_entry(void** tw_arguments) { \
        tw_host::tw_call<&__VA_ARGS__>(&__VA_ARGS__, tw_arguments); \
    }
