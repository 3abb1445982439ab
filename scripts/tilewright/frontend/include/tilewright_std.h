// The part of `std` that is the C library's, and three functions that a kernel is faster with if
// they take values. The rest is libcu++'s. The original gets this text too.
namespace std {
using ::size_t, ::ptrdiff_t, ::int8_t, ::int16_t, ::int32_t, ::int64_t;
using ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t;
using ::abs, ::fabs, ::fmin, ::fmax, ::fma, ::fmod, ::copysign, ::hypot;
using ::floor, ::ceil, ::trunc, ::rint, ::round, ::sqrt, ::cbrt, ::pow, ::erf, ::erfc;
using ::exp, ::exp2, ::expm1, ::log, ::log2, ::log10, ::log1p, ::isnan, ::isinf, ::isfinite;
using ::sin, ::cos, ::tan, ::asin, ::acos, ::atan, ::atan2, ::sinh, ::cosh, ::tanh;
using ::asinh, ::acosh, ::atanh, ::lgamma, ::tgamma, ::nearbyint, ::nextafter, ::remainder;
using ::fdim, ::signbit, ::fabsf, ::fminf, ::fmaxf, ::floorf, ::ceilf, ::sqrtf, ::powf, ::expf;
using ::logf, ::sinf, ::cosf, ::tanf, ::tanhf;
using ::intptr_t, ::uintptr_t, ::lrint, ::lround, ::llrint, ::llround, ::ldexp, ::frexp, ::modf;
using ::labs, ::llabs, ::fmaf, ::fmodf, ::roundf, ::truncf, ::exp2f, ::log2f, ::log10f, ::atanf;
using ::atan2f, ::acosf, ::asinf, ::erff, ::copysignf, ::memcpy, ::memset, ::printf;
using ::logb, ::ilogb, ::scalbn;
template <class T> constexpr __host__ __device__ T min(T a, T b) { return b < a ? b : a; }
template <class T> constexpr __host__ __device__ T max(T a, T b) { return a < b ? b : a; }
template <class T, int count> constexpr __host__ __device__ T min(const T (&all)[count]) {
    T least = all[0];
    for (int at = 1; at < count; at++) least = all[at] < least ? all[at] : least;
    return least;
}
template <class T, int count> constexpr __host__ __device__ T max(const T (&all)[count]) {
    T most = all[0];
    for (int at = 1; at < count; at++) most = most < all[at] ? all[at] : most;
    return most;
}
template <class T> constexpr __host__ __device__ T clamp(T x, T low, T high) {
    return x < low ? low : high < x ? high : x;
}
}
