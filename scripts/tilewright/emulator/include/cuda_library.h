// What CUDA takes from the C library, and its cache hints.
#pragma once

extern "C" [[noreturn]] void tw_assertion_failed();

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
