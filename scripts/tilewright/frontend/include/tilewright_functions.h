// CUDA's other functions that one thread calls on its own.

extern "C" __device__ void *memcpy(void*, const void*, size_t), *memset(void*, int, size_t);
extern "C" __device__ int printf(const char*, ...);
namespace std { using ::memcpy, ::memset, ::printf; }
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

__device__ inline int __hadd(int a, int b) { return ((long long)a + b) >> 1; }
__device__ inline int __rhadd(int a, int b) { return ((long long)a + b + 1) >> 1; }
__device__ inline unsigned __brev(unsigned bits) {
    bits = (bits & 0x55555555) << 1 | (bits >> 1 & 0x55555555);
    bits = (bits & 0x33333333) << 2 | (bits >> 2 & 0x33333333);
    bits = (bits & 0x0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f);
    bits = (bits & 0x00ff00ff) << 8 | (bits >> 8 & 0x00ff00ff);
    return bits << 16 | bits >> 16;
}
__device__ inline unsigned long long __brevll(unsigned long long bits) {
    return (unsigned long long)__brev(bits) << 32 | __brev(bits >> 32);
}
__device__ inline double __tw_scaled(double x, int power) {
    power = max(-3000, min(power, 3000));
    double third = __longlong_as_double((power / 3 + 1023LL) << 52);
    return x * __longlong_as_double((power - power / 3 * 2 + 1023LL) << 52) * third * third;
}
#define TW_DERIVED_MATH(T, f) \
    __device__ inline T sinpi##f(T x) { \
        T turns = rint(x), sine = sin(T(M_PI) * (x - turns)); \
        if (sine == 0) return copysign(T(0), x); \
        return turns == 2 * rint(turns / 2) ? sine : -sine; \
    } \
    __device__ inline T cospi##f(T x) { return sinpi##f(T(0.5) - fabs(x - 2 * rint(x / 2))); } \
    __device__ inline T normcdf##f(T x) { return erfc(x * T(-M_SQRT1_2)) / 2; } \
    __device__ inline T rcbrt##f(T x) { return 1 / cbrt(x); } \
    __device__ inline T ldexp##f(T x, int power) { return __tw_scaled(x, power); } \
    __device__ inline T scalbn##f(T x, int power) { return __tw_scaled(x, power); } \
    __device__ inline T modf##f(T x, T* whole) { \
        *whole = trunc(x); \
        return copysign(isinf(x) ? 0 : x - trunc(x), x); \
    }
TW_DERIVED_MATH(float, f) TW_DERIVED_MATH(double, )
#define TW_FLOAT_OVERLOAD(name) __device__ inline float name(float x) { return name##f(x); }
TW_FLOAT_OVERLOAD(sinpi) TW_FLOAT_OVERLOAD(cospi) TW_FLOAT_OVERLOAD(normcdf) TW_FLOAT_OVERLOAD(rcbrt)
__device__ inline double frexp(double x, int* power) {
    bool is_special = x == 0 || !isfinite(x), is_tiny = fabs(x) < DBL_MIN;
    long long bits = __double_as_longlong(is_tiny ? x * 0x1p54 : x);
    *power = is_special ? 0 : int(bits >> 52 & 2047) - (is_tiny ? 1076 : 1022);
    return is_special ? x : __longlong_as_double((bits & ~(2047LL << 52)) | 1022LL << 52);
}
__device__ inline float frexpf(float x, int* power) { return frexp(double(x), power); }
__device__ inline float frexp(float x, int* power) { return frexpf(x, power); }
__device__ inline float ldexp(float x, int power) { return ldexpf(x, power); }
__device__ inline float modf(float x, float* whole) { return modff(x, whole); }
