// The functions of <cmath> that the IR has too.

// Integers and mixed types compute in double, as in <cmath>.
#define TW_MATH1(name) \
    __device__ float name##f(float); \
    __device__ float name(float); \
    __device__ double name(double); \
    template <class A, class = decltype(A() % 1)> __device__ double name(A); \
    namespace std { using ::name; using ::name##f; }
#define TW_MATH2(name) \
    __device__ float name##f(float, float); \
    __device__ float name(float, float); \
    __device__ double name(double, double); \
    template <class A, class B, class = decltype(double(A() * B()))> __device__ double name(A, B); \
    namespace std { using ::name; using ::name##f; }
TW_MATH1(fabs) TW_MATH1(floor) TW_MATH1(ceil) TW_MATH1(trunc) TW_MATH1(rint) TW_MATH1(round)
TW_MATH1(nearbyint) TW_MATH1(sqrt) TW_MATH1(rsqrt) TW_MATH1(cbrt)
TW_MATH1(exp) TW_MATH1(exp2) TW_MATH1(exp10) TW_MATH1(expm1)
TW_MATH1(log) TW_MATH1(log2) TW_MATH1(log10) TW_MATH1(log1p)
TW_MATH1(erf) TW_MATH1(erfc) TW_MATH1(lgamma) TW_MATH1(tgamma)
TW_MATH1(sin) TW_MATH1(cos) TW_MATH1(tan) TW_MATH1(asin) TW_MATH1(acos) TW_MATH1(atan)
TW_MATH1(sinh) TW_MATH1(cosh) TW_MATH1(tanh) TW_MATH1(asinh) TW_MATH1(acosh) TW_MATH1(atanh)
__device__ float pow(float, int);
TW_MATH2(fmin) TW_MATH2(fmax) TW_MATH2(fdim) TW_MATH2(copysign) TW_MATH2(pow) TW_MATH2(atan2)
TW_MATH2(hypot) TW_MATH2(fmod) TW_MATH2(remainder) TW_MATH2(nextafter)

#define TW_FLOAT_FUNCTIONS(T, f) \
    __device__ T fma(T, T, T), abs(T); \
    __device__ bool isnan(T), isinf(T), isfinite(T), signbit(T); \
    __device__ void sincos(T, T*, T*); \
    __device__ long lrint##f(T), lround##f(T); \
    __device__ long long llrint##f(T), llround##f(T);
TW_FLOAT_FUNCTIONS(float, f) TW_FLOAT_FUNCTIONS(double, )
__device__ float fmaf(float, float, float), __fmaf_rn(float, float, float);
__device__ double __fma_rn(double, double, double);
