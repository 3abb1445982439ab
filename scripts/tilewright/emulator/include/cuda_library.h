// What CUDA takes from the C library, and its cache hints.
#pragma once

extern "C" [[noreturn]] void tw_assertion_failed();

#define assert(...) ((__VA_ARGS__) ? (void)0 : tw_assertion_failed())
TW_INLINED void __trap() { tw_assertion_failed(); }
namespace tw {
TW_INLINED void fail(const char*, const char*, unsigned, const char*) { tw_assertion_failed(); }
}
template <class... Values>
inline int printf(const char*, Values...) { return 0; }
template <class T>
inline T __ldg(const T* address) { return *address; }
#define __ldca __ldg
#define __ldcg __ldg
#define __ldcs __ldg
#define __ldcv __ldg
#define __ldlu __ldg
template <class T>
inline void __stwb(T* address, typename tw_host::Same<T>::Type value) { *address = value; }
#define __stcg __stwb
#define __stcs __stwb
#define __stwt __stwb

// GCC's sanitizer doesn't see into the C library. As templates, these go before its functions.
#ifdef __SANITIZE_THREAD__
extern "C" void *__tsan_memcpy(void*, const void*, size_t), *__tsan_memset(void*, int, size_t);
#define TW_BYTEWISE(name) __tsan_##name
#else
#define TW_BYTEWISE(name) __builtin_##name
#endif
template <class To, class From, class Size>
TW_INLINED void* memcpy(To* to, From* from, Size bytes) {
    return TW_BYTEWISE(memcpy)(to, from, bytes);
}
template <class To, class Byte, class Size>
TW_INLINED void* memset(To* to, Byte byte, Size bytes) {
    return TW_BYTEWISE(memset)(to, byte, bytes);
}
inline void __nanosleep(unsigned) {}

#include "cuda_bits.h"
#include "cuda_special.h"
#include "cuda_rounding.h"
