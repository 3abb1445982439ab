// OpenCL C's vector types: single components, literals, operators and built-ins by component.

namespace opencl {

template <class T, int N> struct Parts;
template <class T> struct Parts<T, 2> {
    union { T at[2]; struct { T x, y; }; struct { T s0, s1; }; };
};
template <class T> struct Parts<T, 3> {  // as large as one of four
    union { T at[4]; struct { T x, y, z; }; struct { T s0, s1, s2; }; };
};
template <class T> struct Parts<T, 4> {
    union { T at[4]; struct { T x, y, z, w; }; struct { T s0, s1, s2, s3; }; };
};
template <class T> struct Parts<T, 8> {
    union { T at[8]; struct { T s0, s1, s2, s3, s4, s5, s6, s7; }; };
};
template <class T> struct Parts<T, 16> {
    union { T at[16]; struct { T s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, sa, sb, sc, sd, se, sf; }; };
};

template <class T, int N>
struct alignas(sizeof(Parts<T, N>) < 16 ? sizeof(Parts<T, N>) : 16) Vector : Parts<T, N> {
    typedef T Element;
    Vector() = default;
    Vector(T all) : Parts<T, N>() { for (int i = 0; i < N; i++) this->at[i] = all; }
    template <class First, class Second, class... Rest>
    Vector(First first, Second second, Rest... rest) : Parts<T, N>() {
        int count = 0;
        append(count, first), append(count, second), (append(count, rest), ...);
    }
    void append(int& count, T part) { this->at[count++] = part; }
    template <int M>
    void append(int& count, Vector<T, M> parts) { for (int i = 0; i < M; i++) append(count, parts.at[i]); }
};

#define TW_VECTOR template <class T, int N>
#define TW_V Vector<T, N>
#define TW_S typename Vector<T, N>::Element  // a scalar, converted to the vector's element
#define TW_EACH(value, ...)                               \
    {                                                     \
        __VA_ARGS__ result(0);                            \
        for (int i = 0; i < N; i++) result.at[i] = value; \
        return result;                                    \
    }
#define TW_TWO(name, value, ...)                                                   \
    TW_VECTOR __VA_ARGS__ name(TW_V a, TW_V b) TW_EACH(value, __VA_ARGS__)         \
    TW_VECTOR __VA_ARGS__ name(TW_V a, TW_S b) { return name(a, TW_V(b)); }        \
    TW_VECTOR __VA_ARGS__ name(TW_S a, TW_V b) { return name(TW_V(a), b); }

#define TW_OPERATOR(sign)                             \
    TW_TWO(operator sign, a.at[i] sign b.at[i], TW_V) \
    template <class T, int N, class B> TW_V& operator sign##=(TW_V& a, B b) { return a = a sign b; }
TW_OPERATOR(+) TW_OPERATOR(-) TW_OPERATOR(*) TW_OPERATOR(/) TW_OPERATOR(%)
TW_OPERATOR(&) TW_OPERATOR(|) TW_OPERATOR(^) TW_OPERATOR(<<) TW_OPERATOR(>>)
TW_VECTOR TW_V operator+(TW_V a) { return a; }
TW_VECTOR TW_V operator-(TW_V a) TW_EACH(-a.at[i], TW_V)
TW_VECTOR TW_V operator~(TW_V a) TW_EACH(~a.at[i], TW_V)

// A comparison gives -1 or 0, in signed integers of the same size.
template <int bytes> struct Signed;
template <> struct Signed<1> { typedef char Type; };
template <> struct Signed<2> { typedef short Type; };
template <> struct Signed<4> { typedef int Type; };
template <> struct Signed<8> { typedef long Type; };
#define TW_COMPARISON(sign) \
    TW_TWO(operator sign, -(a.at[i] sign b.at[i]), Vector<typename Signed<sizeof(T)>::Type, N>)
TW_COMPARISON(<) TW_COMPARISON(>) TW_COMPARISON(<=) TW_COMPARISON(>=)
TW_COMPARISON(==) TW_COMPARISON(!=) TW_COMPARISON(&&) TW_COMPARISON(||)
template <class T, class C, int N>
TW_V select(TW_V no, TW_V yes, Vector<C, N> mask)
    TW_EACH(typename Signed<sizeof(C)>::Type(mask.at[i]) < 0 ? yes.at[i] : no.at[i], TW_V)

#define TW_UNARY(name) using ::name; TW_VECTOR TW_V name(TW_V a) TW_EACH(name(a.at[i]), TW_V)
TW_UNARY(fabs) TW_UNARY(floor) TW_UNARY(ceil) TW_UNARY(trunc) TW_UNARY(rint) TW_UNARY(round)
TW_UNARY(sqrt) TW_UNARY(rsqrt) TW_UNARY(cbrt) TW_UNARY(erf) TW_UNARY(erfc)
TW_UNARY(exp) TW_UNARY(exp2) TW_UNARY(exp10) TW_UNARY(expm1) TW_UNARY(lgamma) TW_UNARY(tgamma)
TW_UNARY(log) TW_UNARY(log2) TW_UNARY(log10) TW_UNARY(log1p)
TW_UNARY(sin) TW_UNARY(cos) TW_UNARY(tan) TW_UNARY(asin) TW_UNARY(acos) TW_UNARY(atan)
TW_UNARY(sinh) TW_UNARY(cosh) TW_UNARY(tanh) TW_UNARY(asinh) TW_UNARY(acosh) TW_UNARY(atanh)

#define TW_BINARY(name) TW_TWO(name, name(a.at[i], b.at[i]), TW_V)
using ::fmin, ::fmax, ::fdim, ::copysign, ::pow, ::atan2, ::hypot, ::fmod, ::remainder, ::fma;
TW_BINARY(fmin) TW_BINARY(fmax) TW_BINARY(fdim) TW_BINARY(copysign) TW_BINARY(pow) TW_BINARY(powr)
TW_BINARY(atan2) TW_BINARY(hypot) TW_BINARY(fmod) TW_BINARY(remainder)
TW_BINARY(min) TW_BINARY(max) TW_BINARY(step) TW_BINARY(rotate) TW_BINARY(mul_hi)

#define TW_TERNARY(name)                                                              \
    template <class T, int N, class B, class C>                                       \
    TW_V name(TW_V a, B b, C c) TW_EACH(name(a.at[i], TW_V(b).at[i], TW_V(c).at[i]), TW_V)
TW_TERNARY(fma) TW_TERNARY(mad) TW_TERNARY(clamp) TW_TERNARY(mix)

TW_VECTOR T dot(TW_V a, TW_V b) {
    T sum = a.at[0] * b.at[0];
    for (int i = 1; i < N; i++) sum += a.at[i] * b.at[i];
    return sum;
}
TW_VECTOR T length(TW_V a) { return sqrt(dot(a, a)); }
TW_VECTOR TW_V normalize(TW_V a) { return length(a) == 0 ? a : a / length(a); }
TW_VECTOR TW_V cross(TW_V a, TW_V b)
    TW_EACH(i == 3 ? 0 : a.at[(i + 1) % 3] * b.at[(i + 2) % 3] - a.at[(i + 2) % 3] * b.at[(i + 1) % 3], TW_V)
template <class V> auto distance(V a, V b) { return length(a - b); }
template <class V> auto fast_length(V a) { return length(a); }
template <class V> auto fast_distance(V a, V b) { return distance(a, b); }
template <class V> auto fast_normalize(V a) { return normalize(a); }

// The approximations are for floats only. Here they are as exact as the plain functions.
#define TW_APPROXIMATE(name, value)                         \
    inline float native_##name(float a) { return value; }   \
    inline float half_##name(float a) { return value; }     \
    TW_VECTOR TW_V native_##name(TW_V a) { return value; }  \
    TW_VECTOR TW_V half_##name(TW_V a) { return value; }
#define TW_SAME(name) TW_APPROXIMATE(name, name(a))
TW_SAME(sqrt) TW_SAME(rsqrt) TW_SAME(exp) TW_SAME(exp2) TW_SAME(exp10) TW_SAME(sin) TW_SAME(cos)
TW_SAME(tan) TW_SAME(log) TW_SAME(log2) TW_SAME(log10) TW_APPROXIMATE(recip, 1.0f / a)
inline float native_divide(float a, float b) { return a / b; }
inline float half_divide(float a, float b) { return a / b; }
inline float native_powr(float a, float b) { return pow(a, b); }
inline float half_powr(float a, float b) { return pow(a, b); }
TW_BINARY(native_divide) TW_BINARY(half_divide) TW_BINARY(native_powr) TW_BINARY(half_powr)

#define TW_MEMORY(n)                                                                           \
    template <class T, int N = n>                                                              \
    TW_V vload##n(size_t index, const T* from) TW_EACH(from[index * N + i], TW_V)              \
    template <class T>                                                                         \
    void vstore##n(Vector<T, n> a, size_t index, T* to) {                                      \
        for (int i = 0; i < n; i++) to[index * n + i] = a.at[i];                               \
    }
TW_MEMORY(2) TW_MEMORY(3) TW_MEMORY(4) TW_MEMORY(8) TW_MEMORY(16)

#define TW_TYPE(To, n)                                                                         \
    typedef Vector<To, n> To##n;                                                               \
    TW_VECTOR Vector<To, N> convert_##To##n(TW_V a) TW_EACH(To(a.at[i]), Vector<To, N>)        \
    template <class From, class Result = To##n> Result as_##To##n(From a) { return same_bits<Result>(a); }
#define TW_TYPES(To)                                                                           \
    template <class From> To convert_##To(From a) { return To(a); }                            \
    template <class From> To as_##To(From a) { return same_bits<To>(a); }                      \
    TW_TYPE(To, 2) TW_TYPE(To, 3) TW_TYPE(To, 4) TW_TYPE(To, 8) TW_TYPE(To, 16)
TW_TYPES(char) TW_TYPES(uchar) TW_TYPES(short) TW_TYPES(ushort) TW_TYPES(int) TW_TYPES(uint)
TW_TYPES(long) TW_TYPES(ulong) TW_TYPES(float) TW_TYPES(double)

}  // namespace opencl
