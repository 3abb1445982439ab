// Lets clang and the host's compiler read libcu++ as NVRTC does: with none of the system's headers.
// It goes with the release of CCCL that pyproject.toml names.
#define TW_IN_LIBRARY
#pragma push_macro("__CUDACC__")
#pragma push_macro("__CUDA__")
#pragma push_macro("__CUDA_ARCH__")
#undef __CUDACC__
#undef __CUDA__
#undef __CUDA_ARCH__
#ifdef TW_FRONT_END
#pragma clang force_cuda_host_device begin
#endif

#ifndef TW_WITH_HOST_CODE
#define CCCL_DISABLE_EXCEPTIONS
#define CCCL_DISABLE_INT128_SUPPORT
#define CCCL_DISABLE_FLOAT128_SUPPORT
#include <cuda/std/__cccl/preprocessor.h>
#undef _CCCL_HAS_INCLUDE
#define _CCCL_HAS_INCLUDE(header) 0
#include <cuda/std/__cccl/builtin.h>  // while it knows the real compiler
#undef _CCCL_COMPILER_NVRTC
#define _CCCL_COMPILER_NVRTC() (13, 0)

#ifndef LDBL_MANT_DIG
#define LDBL_MANT_DIG __LDBL_MANT_DIG__
#define LDBL_MIN_EXP __LDBL_MIN_EXP__
#define LDBL_MAX_EXP __LDBL_MAX_EXP__
#endif

// Named in parts of the library that no kernel may reach.
#define TW_ABSENT(Result, name) template <class... Any> Result name(Any...);
TW_ABSENT(void*, memchr) TW_ABSENT(void*, malloc) TW_ABSENT(void*, calloc) TW_ABSENT(void, free)
TW_ABSENT(void, exit) TW_ABSENT(bool, isgreater) TW_ABSENT(bool, isgreaterequal)
TW_ABSENT(bool, isless) TW_ABSENT(bool, islessequal) TW_ABSENT(bool, islessgreater)
TW_ABSENT(bool, isunordered) TW_ABSENT(double, scalbnl)

#include <cuda/std/detail/__config>
_LIBCUDACXX_BEGIN_NAMESPACE_STD
TW_ABSENT(void*, __aligned_alloc_host)
#undef TW_ABSENT
template <class T> constexpr int __host_runtime_popc(T bits) { return __builtin_popcountll(bits); }
template <class T> constexpr int __host_runtime_ctz(T bits) { return __builtin_ctzll(bits); }
template <class T> constexpr int __host_runtime_clz(T bits) {
    return __builtin_clzll(bits) - (64 - 8 * sizeof(T));
}
_LIBCUDACXX_END_NAMESPACE_STD

namespace std {
template <class T> class initializer_list {
    const T* first;
    size_t count;
    constexpr initializer_list(const T* first, size_t count) : first(first), count(count) {}

public:
    constexpr initializer_list() : first(), count() {}
    constexpr size_t size() const { return count; }
    constexpr const T* begin() const { return first; }
    constexpr const T* end() const { return first + count; }
};
}

// Its own <cstdint> has other types than glibc's.
#define _CUDA_STD_CSTDINT
#include <cuda/std/climits>
#include <cuda/std/version>
_LIBCUDACXX_BEGIN_NAMESPACE_STD
using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t;
using ::intptr_t, ::uintptr_t;
#ifndef intmax_t
typedef long intmax_t;
typedef unsigned long uintmax_t;
typedef unsigned short uint_least16_t;
typedef unsigned uint_least32_t;
#endif
using __cccl_intmax_t = long long;
using __cccl_uintmax_t = unsigned long long;
_LIBCUDACXX_END_NAMESPACE_STD
#endif
