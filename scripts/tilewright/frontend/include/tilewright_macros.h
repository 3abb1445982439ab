// The numbers that CUDA's and C's headers name. The front end and the original both get these.
#include <float.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>

// GCC's are `long double` literals, which a GPU lacks.
#undef DBL_MIN
#undef DBL_MAX
#undef DBL_EPSILON
#define DBL_MIN 2.2250738585072014e-308
#define DBL_MAX 1.7976931348623157e+308
#define DBL_EPSILON 2.2204460492503131e-16

#define HUGE_VALF INFINITY
#define HUGE_VAL double(INFINITY)
#define MAXFLOAT FLT_MAX
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

#define CUDART_INF_F INFINITY
#define CUDART_INF HUGE_VAL
#define CUDART_NAN_F NAN
#define CUDART_NAN double(NAN)
#define CUDART_MAX_NORMAL_F FLT_MAX
#define CUDART_ZERO_F 0.0f
#define CUDART_ONE_F 1.0f
#define CUDART_PI M_PI
#define CUDART_PI_F float(M_PI)
#define CUDART_PIO2 M_PI_2
#define CUDART_PIO2_F float(M_PI_2)
#define CUDART_PIO4 M_PI_4
#define CUDART_PIO4_F float(M_PI_4)
#define CUDART_SQRT_TWO M_SQRT2
#define CUDART_SQRT_TWO_F float(M_SQRT2)
#define CUDART_SQRT_HALF M_SQRT1_2
#define CUDART_SQRT_HALF_F float(M_SQRT1_2)
#define CUDART_L2E M_LOG2E
#define CUDART_L2E_F float(M_LOG2E)
#define CUDART_LGE M_LOG10E
#define CUDART_LGE_F float(M_LOG10E)
#define CUDART_LN2 M_LN2
#define CUDART_LN2_F float(M_LN2)
#define CUDART_LNT M_LN10
#define CUDART_LNT_F float(M_LN10)

#ifndef TW_WITH_HOST_CODE
// As wide as in glibc, where a compiler's own header may have others.
#define int_least8_t int8_t
#define int_least16_t int16_t
#define int_least32_t int32_t
#define int_least64_t int64_t
#define int_fast8_t int8_t
#define int_fast16_t int64_t
#define int_fast32_t int64_t
#define int_fast64_t int64_t
#define intmax_t int64_t
#define uint_least8_t uint8_t
#define uint_least16_t uint16_t
#define uint_least32_t uint32_t
#define uint_least64_t uint64_t
#define uint_fast8_t uint8_t
#define uint_fast16_t uint64_t
#define uint_fast32_t uint64_t
#define uint_fast64_t uint64_t
#define uintmax_t uint64_t
#endif
