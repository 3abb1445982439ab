// CUDA's other functions that one thread calls on its own.

extern "C" __device__ void *memcpy(void*, const void*, size_t), *memset(void*, int, size_t);
extern "C" __device__ int printf(const char*, ...);
extern "C" __host__ __device__ void __assertfail(const char*, const char*, unsigned, const char*, size_t);
#define assert(...) \
    ((__VA_ARGS__) ? (void)0 : __assertfail(#__VA_ARGS__, __FILE__, __LINE__, __func__, 1))
__device__ void __trap();

template <class T> __device__ T __ldg(const T*);
template <class T> __device__ T __ldca(const T*);
template <class T> __device__ T __ldcg(const T*);
template <class T> __device__ T __ldcs(const T*);
template <class T> __device__ T __ldcv(const T*);
template <class T> __device__ T __ldlu(const T*);
#define TW_STORE(name) template <class T> __device__ void name(T*, decltype(T()));
TW_STORE(__stwb) TW_STORE(__stcg) TW_STORE(__stcs) TW_STORE(__stwt)

__device__ void sincosf(float, float*, float*), __sincosf(float, float*, float*);
__device__ float __expf(float), __exp10f(float), __logf(float), __log2f(float), __log10f(float);
__device__ float __sinf(float), __cosf(float), __tanf(float), __saturatef(float);
__device__ float __powf(float, float), __fdividef(float, float), fdividef(float, float);
#define TW_ROUNDED(T, p) \
    __device__ T p##add_rn(T, T), p##sub_rn(T, T), p##mul_rn(T, T), p##div_rn(T, T); \
    __device__ T p##rcp_rn(T), p##sqrt_rn(T);
TW_ROUNDED(float, __f) TW_ROUNDED(double, __d)
__device__ float __frsqrt_rn(float);

#define TW_MIN_MAX(R, A, B) __device__ R min(A, B), max(A, B);
#define TW_INTEGER_FUNCTIONS(T) \
    __device__ T abs(T); \
    TW_MIN_MAX(T, T, T) TW_MIN_MAX(unsigned T, unsigned T, unsigned T) \
    TW_MIN_MAX(unsigned T, T, unsigned T) TW_MIN_MAX(unsigned T, unsigned T, T)
TW_INTEGER_FUNCTIONS(int) TW_INTEGER_FUNCTIONS(long) TW_INTEGER_FUNCTIONS(long long)
TW_MIN_MAX(float, float, float) TW_MIN_MAX(double, double, double)
TW_MIN_MAX(double, float, double) TW_MIN_MAX(double, double, float)
__device__ long labs(long);
__device__ int __mul24(int, int), __mulhi(int, int);
__device__ unsigned __umul24(unsigned, unsigned), __umulhi(unsigned, unsigned);
__device__ unsigned umin(unsigned, unsigned), umax(unsigned, unsigned);
__device__ unsigned __sad(int, int, unsigned), __usad(unsigned, unsigned, unsigned);
__device__ long long llabs(long long), __mul64hi(long long, long long);
__device__ long long llmin(long long, long long), llmax(long long, long long);
__device__ unsigned long long __umul64hi(unsigned long long, unsigned long long);
__device__ unsigned long long ullmin(unsigned long long, unsigned long long);
__device__ unsigned long long ullmax(unsigned long long, unsigned long long);
__device__ int __popc(unsigned), __popcll(unsigned long long);
__device__ int __clz(int), __clzll(long long), __ffs(int), __ffsll(long long);

__device__ int __float_as_int(float);
__device__ unsigned __float_as_uint(float);
__device__ float __int_as_float(int), __uint_as_float(unsigned);
__device__ long long __double_as_longlong(double);
__device__ double __longlong_as_double(long long);
#define TW_CONVERSIONS(T, name, real) \
    __device__ T __##real##2##name##_rn(real), __##real##2##name##_rz(real); \
    __device__ T __##real##2##name##_rd(real), __##real##2##name##_ru(real); \
    __device__ real __##name##2##real##_rn(T);
TW_CONVERSIONS(int, int, float) TW_CONVERSIONS(unsigned, uint, float)
TW_CONVERSIONS(int, int, double) TW_CONVERSIONS(unsigned, uint, double)
TW_CONVERSIONS(long long, ll, float) TW_CONVERSIONS(long long, ll, double)
TW_CONVERSIONS(unsigned long long, ull, float) TW_CONVERSIONS(unsigned long long, ull, double)
__device__ float __double2float_rn(double);

#define TW_ATOMIC(name, T) __device__ T name(T*, T), name##_block(T*, T), name##_system(T*, T);
#define TW_INTEGER_ATOMICS(T) \
    TW_ATOMIC(atomicAdd, T) TW_ATOMIC(atomicExch, T) TW_ATOMIC(atomicMin, T) \
    TW_ATOMIC(atomicMax, T) TW_ATOMIC(atomicAnd, T) TW_ATOMIC(atomicOr, T) TW_ATOMIC(atomicXor, T) \
    __device__ T atomicCAS(T*, T, T), atomicCAS_block(T*, T, T), atomicCAS_system(T*, T, T);
TW_INTEGER_ATOMICS(int) TW_INTEGER_ATOMICS(unsigned) TW_INTEGER_ATOMICS(unsigned long long)
TW_ATOMIC(atomicSub, int) TW_ATOMIC(atomicSub, unsigned)
TW_ATOMIC(atomicInc, unsigned) TW_ATOMIC(atomicDec, unsigned)
TW_ATOMIC(atomicMin, long long) TW_ATOMIC(atomicMax, long long)
TW_ATOMIC(atomicAdd, float) TW_ATOMIC(atomicAdd, double) TW_ATOMIC(atomicExch, float)

__device__ unsigned short atomicCAS(unsigned short*, unsigned short, unsigned short);

// Only relaxed order is declared.
enum { __NV_ATOMIC_RELAXED };
enum { __NV_THREAD_SCOPE_BLOCK = 1, __NV_THREAD_SCOPE_DEVICE = 3, __NV_THREAD_SCOPE_SYSTEM };
#define TW_ORDER decltype(__NV_ATOMIC_RELAXED), int = __NV_THREAD_SCOPE_SYSTEM
template <class T> __device__ T __nv_atomic_load_n(T* place, TW_ORDER) { return *(volatile T*)place; }
#define TW_NV_ATOMIC(name, function) \
    template <class T> __device__ T __nv_atomic_fetch_##name(T* place, decltype(T()) value, TW_ORDER) { \
        return function##_system(place, value); \
    } \
    template <class T> __device__ void __nv_atomic_##name(T* place, decltype(T()) value, TW_ORDER) { \
        function##_system(place, value); \
    }
TW_NV_ATOMIC(add, atomicAdd) TW_NV_ATOMIC(sub, atomicSub) TW_NV_ATOMIC(min, atomicMin)
TW_NV_ATOMIC(max, atomicMax) TW_NV_ATOMIC(and, atomicAnd) TW_NV_ATOMIC(or, atomicOr)
TW_NV_ATOMIC(xor, atomicXor)
__device__ inline void __nanosleep(unsigned) {}

#define TW_WIDE_VECTOR(name, T, bytes) \
    struct __align__(bytes) name##4_##bytes##a { T x, y, z, w; }; \
    __device__ name##4_##bytes##a make_##name##4_##bytes##a(T, T, T, T);
#define TW_WIDE_VECTORS(name, T) TW_WIDE_VECTOR(name, T, 16) TW_WIDE_VECTOR(name, T, 32)
TW_WIDE_VECTORS(double, double) TW_WIDE_VECTORS(long, long) TW_WIDE_VECTORS(ulong, unsigned long)
TW_WIDE_VECTORS(longlong, long long) TW_WIDE_VECTORS(ulonglong, unsigned long long)

#include <tilewright_bits.h>
#include <tilewright_special.h>
#include <tilewright_rounding.h>
