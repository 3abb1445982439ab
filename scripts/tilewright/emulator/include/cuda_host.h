// Lets a host C++ compiler build CUDA C++. It offers what NVRTC offers without any header.
#pragma once

#define TW_HOST 1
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

extern "C" {
// Constant as far as one thread can tell: the executor restores them when it resumes a thread.
extern const uint3 threadIdx, blockIdx, blockDim, gridDim;
void* tw_static_shared(const char* name, size_t bytes, size_t alignment);
void* tw_dynamic_shared(const char* name);
[[noreturn]] void tw_assertion_failed();
}

constexpr int warpSize = 32;

#define __syncthreads() ((void)tw_barrier(__COUNTER__, false))
#define __syncthreads_count(vote) tw_barrier(__COUNTER__, (vote))
#define __syncthreads_or(vote) int(tw_barrier(__COUNTER__, (vote)) != 0)
#define __syncthreads_and(vote) int(tw_barrier(__COUNTER__, !(vote)) == 0)
inline void __threadfence() { __asm__ volatile("" ::: "memory"); }
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }

#define assert(condition) ((condition) ? (void)0 : tw_assertion_failed())
inline void __trap() { tw_assertion_failed(); }
template <class... Values>
inline int printf(const char*, Values...) { return 0; }
template <class T>
inline T __ldg(const T* address) { return *address; }
#define __ldca __ldg
#define __ldcs __ldg
#define __ldlu __ldg
template <class T>
inline void __stwb(T* address, typename tw_host::Same<T>::Type value) { *address = value; }
#define __stcg __stwb
#define __stcs __stwb
#define __stwt __stwb

// shared_memory.py turns each `__shared__` declaration into a typedef and one of these.
#define TW_STATIC_SHARED(name, type) \
    static type& name =              \
        *static_cast<type*>(tw_static_shared(#name, sizeof(type), __alignof__(type)));
#define TW_DYNAMIC_SHARED(name, type) \
    static auto* const name = *static_cast<type*>(tw_dynamic_shared(#name));

namespace tw_host {
// Calls `kernel` with the values that `arguments` point to. Reading those is not its doing.
template <auto kernel, size_t... position, class... Parameters>
__attribute__((no_sanitize("thread"))) void tw_call(void (*type)(Parameters...),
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
