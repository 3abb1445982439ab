// The parts of <type_traits> and <limits> that kernels use. The original gets this text too.
#ifndef TW_TRAITS
#define TW_TRAITS

namespace std {
template <class T, T constant> struct integral_constant { static constexpr T value = constant; };
typedef integral_constant<bool, true> true_type;
typedef integral_constant<bool, false> false_type;
template <class A, class B> struct is_same : false_type {};
template <class A> struct is_same<A, A> : true_type {};
template <class A, class B> constexpr bool is_same_v = is_same<A, B>::value;
template <bool holds, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { typedef T type; };
template <bool holds, class T = void> using enable_if_t = typename enable_if<holds, T>::type;
template <bool holds, class A, class B> struct conditional { typedef A type; };
template <class A, class B> struct conditional<false, A, B> { typedef B type; };
template <bool holds, class A, class B> using conditional_t = typename conditional<holds, A, B>::type;

template <class T> struct numeric_limits;
#define TW_LIMITS(T, least, greatest, lowest_value, step, endless) \
    template <> struct numeric_limits<T> { \
        __device__ static constexpr T min() { return least; } \
        __device__ static constexpr T max() { return greatest; } \
        __device__ static constexpr T lowest() { return lowest_value; } \
        __device__ static constexpr T epsilon() { return step; } \
        __device__ static T infinity() { return endless; } \
    };
TW_LIMITS(float, FLT_MIN, FLT_MAX, -FLT_MAX, FLT_EPSILON, INFINITY)
TW_LIMITS(double, DBL_MIN, DBL_MAX, -DBL_MAX, DBL_EPSILON, INFINITY)
#define TW_INTEGER_LIMITS(T, name) \
    TW_LIMITS(signed T, name##_MIN, name##_MAX, name##_MIN, 0, 0) \
    TW_LIMITS(unsigned T, 0, (unsigned T)-1, 0, 0, 0)
TW_INTEGER_LIMITS(char, SCHAR) TW_INTEGER_LIMITS(short, SHRT) TW_INTEGER_LIMITS(int, INT)
TW_INTEGER_LIMITS(long, LONG) TW_INTEGER_LIMITS(long long, LLONG)
#undef TW_INTEGER_LIMITS
#undef TW_LIMITS
}  // namespace std
#endif
