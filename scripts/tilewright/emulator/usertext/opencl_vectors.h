// OpenCL C's vector types, and its built-ins on them. usertext/opencl.py spells out the swizzles,
// literals and conversions that C++ has no syntax for, and turns scalars into vectors.

namespace tw_cl {

template <class T, int N> struct Vector;

template <class T, int N> struct Storage { T at[N]; };
template <class T> struct Storage<T, 3> {
    T at[4];
    // The fourth place is padding, and no part of a result.
    Storage& operator=(const Storage& other) {
        return at[0] = other.at[0], at[1] = other.at[1], at[2] = other.at[2], *this;
    }
};

#define TW_UPDATES(each) \
    each(+) each(-) each(*) each(/) each(%) each(&) each(|) each(^) each(<<) each(>>)

// The lanes that a swizzle assigns to. A half of three lanes has -1 for the one that is missing.
template <class T, int... index>
struct Selection {
    typedef Vector<T, sizeof...(index)> Value;
    T* at;
    Value read() const { return Value{(index < 0 ? T(0) : at[index])...}; }
    Value operator=(Value value) const {
        int i = 0;
        ((index < 0 ? T(0) : at[index] = value.at[i], i++), ...);
        return value;
    }
#define TW_UPDATE(sign) \
    template <class B> Value operator sign##=(B b) const { return *this = read() sign b; }
    TW_UPDATES(TW_UPDATE)
    Value operator++() const { return *this += Value(1); }
    Value operator--() const { return *this -= Value(1); }
    Value operator++(int) const { return ++*this - Value(1); }
    Value operator--(int) const { return --*this + Value(1); }
};

// Arrays are only known to start at a multiple of 16 bytes. A struct is padded to make up for that.
// Only a packed class can be a member of a packed struct.
template <class T, int N>
struct __attribute__((packed, aligned(sizeof(Storage<T, N>) < 16 ? sizeof(Storage<T, N>) : 16)))
Vector : Storage<T, N> {
    Vector() = default;
    constexpr Vector(T all) : Storage<T, N>() { for (int i = 0; i < N; i++) this->at[i] = all; }
    template <class First, class Second, class... Rest>
    constexpr Vector(First first, Second second, Rest... rest) : Storage<T, N>() {
        int count = 0;
        append(count, first), append(count, second), (append(count, rest), ...);
    }
    constexpr void append(int& count, T part) { this->at[count++] = part; }
    template <int M>
    constexpr void append(int& count, Vector<T, M> parts) {
        for (int i = 0; i < M; i++) append(count, parts.at[i]);
    }

    // What `get` returns is const, so that an assignment to a part of it can't get lost.
    template <int... index>
    constexpr const Vector<T, sizeof...(index)> get() const {
        return {(index < 0 ? T(0) : this->at[index])...};
    }
    template <int... index> Selection<T, index...> set() { return {this->at}; }
};

#define TW_VECTOR template <class T, int N>
#define TW_V Vector<T, N>
#define TW_EACH(value, ...)                               \
    {                                                     \
        __VA_ARGS__ result(0);                            \
        for (int i = 0; i < N; i++) result.at[i] = value; \
        return result;                                    \
    }

// C++ can't copy a volatile struct.
TW_VECTOR TW_V& plain(const volatile TW_V& a) { return const_cast<TW_V&>(a); }

#define TW_OPERATOR(sign) \
    TW_VECTOR constexpr TW_V operator sign(TW_V a, TW_V b) TW_EACH(a.at[i] sign b.at[i], TW_V)
TW_OPERATOR(+) TW_OPERATOR(-) TW_OPERATOR(*) TW_OPERATOR(/) TW_OPERATOR(%)
TW_OPERATOR(&) TW_OPERATOR(|) TW_OPERATOR(^)
#define TW_SHIFT(sign)                                                      \
    template <class T, class Count, int N>                                  \
    constexpr TW_V operator sign(TW_V a, Vector<Count, N> b)                \
        TW_EACH(a.at[i] sign (b.at[i] & (8 * sizeof(T) - 1)), TW_V)
TW_SHIFT(<<) TW_SHIFT(>>)
#define TW_COMPOUND(sign) \
    template <class T, int N, class B> TW_V& operator sign##=(TW_V& a, B b) { return a = a sign b; }
TW_UPDATES(TW_COMPOUND)
TW_VECTOR constexpr TW_V operator+(TW_V a) { return a; }
TW_VECTOR constexpr TW_V operator-(TW_V a) TW_EACH(-a.at[i], TW_V)
TW_VECTOR constexpr TW_V operator~(TW_V a) TW_EACH(~a.at[i], TW_V)
TW_VECTOR TW_V operator++(TW_V& a) { return a += TW_V(1); }
TW_VECTOR TW_V operator--(TW_V& a) { return a -= TW_V(1); }
TW_VECTOR TW_V operator++(TW_V& a, int) { return ++a - TW_V(1); }
TW_VECTOR TW_V operator--(TW_V& a, int) { return --a + TW_V(1); }

// A test gives -1 or 0, in signed integers of the same size.
#define TW_MASK Vector<typename Signed<sizeof(T)>::Type, N>
#define TW_COMPARISON(sign) \
    TW_VECTOR TW_MASK operator sign(TW_V a, TW_V b) TW_EACH(-(a.at[i] sign b.at[i]), TW_MASK)
TW_COMPARISON(<) TW_COMPARISON(>) TW_COMPARISON(<=) TW_COMPARISON(>=)
TW_COMPARISON(==) TW_COMPARISON(!=) TW_COMPARISON(&&) TW_COMPARISON(||)
TW_VECTOR TW_MASK operator!(TW_V a) { return a == TW_V(0); }
#define TW_TEST(name)                          \
    template <class T, int N, class... Others> \
    TW_MASK name(TW_V a, Others... b) TW_EACH(-name(a.at[i], b.at[i]...), TW_MASK)
TW_TEST(isnan) TW_TEST(isinf) TW_TEST(isfinite) TW_TEST(isnormal) TW_TEST(signbit)
TW_TEST(isequal) TW_TEST(isnotequal) TW_TEST(isless) TW_TEST(islessequal) TW_TEST(isgreater)
TW_TEST(isgreaterequal) TW_TEST(islessgreater) TW_TEST(isordered) TW_TEST(isunordered)

// The top bit of each lane of a mask decides. `mask ? yes : no` arrives as `choose`.
template <class T, class C, int N>
TW_V select(TW_V no, TW_V yes, Vector<C, N> mask)
    TW_EACH(any(mask.at[i]) ? yes.at[i] : no.at[i], TW_V)
template <class T, class C, int N>
TW_V choose(Vector<C, N> mask, TW_V yes, TW_V no) { return select(no, yes, mask); }
TW_VECTOR int any(TW_V a) {
    for (int i = 0; i < N; i++) if (any(a.at[i])) return 1;
    return 0;
}
TW_VECTOR int all(TW_V a) { return !any(~a); }

// Under `FP_CONTRACT OFF`, `a * b` arrives as `a * unfused(b)`. CUDA never fuses its `_rn` forms.
template <class T> struct Unfused { T value; };
template <class T> Unfused<T> unfused(T value) { return {value}; }
#define TW_UNFUSED(sign, name)                                                                  \
    inline float operator sign(float a, Unfused<float> b) { return __f##name(a, b.value); }     \
    inline double operator sign(double a, Unfused<double> b) { return __d##name(a, b.value); }  \
    TW_VECTOR TW_V operator sign(TW_V a, Unfused<TW_V> b)                                       \
        TW_EACH(a.at[i] sign unfused(b.value.at[i]), TW_V)                                      \
    template <class A, class B, class = decltype(double(A()))>                                  \
    auto operator sign##=(A& a, Unfused<B> b) { auto sum = a sign b; return a = sum, A(sum); }
TW_UNFUSED(+, add_rn) TW_UNFUSED(-, sub_rn) TW_UNFUSED(*, mul_rn)

// Other functions go lane by lane, and a scalar argument goes to every lane.
template <class T> T lane(T scalar, int) { return scalar; }
TW_VECTOR T lane(TW_V vector, int i) { return vector.at[i]; }
TW_VECTOR T* lane(TW_V* vector, int i) { return &vector->at[i]; }
template <class... Arguments> struct FirstVector {};
template <class A, class... Rest> struct FirstVector<A, Rest...> : FirstVector<Rest...> {};
template <class T, int N, class... Rest> struct FirstVector<TW_V, Rest...> {
    static constexpr int lanes = N;
};
#define TW_OURS(name)                                         \
    template <class... A, int N = FirstVector<A...>::lanes>   \
    auto name(A... a) TW_EACH(name(lane(a, i)...), Vector<decltype(name(lane(a, 0)...)), N>)
#define TW_CUDAS(name) using ::name; TW_OURS(name)
TW_CUDAS(fabs) TW_CUDAS(floor) TW_CUDAS(ceil) TW_CUDAS(trunc) TW_CUDAS(rint) TW_CUDAS(round)
TW_CUDAS(sqrt) TW_CUDAS(rsqrt) TW_CUDAS(cbrt) TW_CUDAS(erf) TW_CUDAS(erfc) TW_CUDAS(fma)
TW_CUDAS(exp) TW_CUDAS(exp2) TW_CUDAS(exp10) TW_CUDAS(expm1) TW_CUDAS(lgamma) TW_CUDAS(tgamma)
TW_CUDAS(log) TW_CUDAS(log2) TW_CUDAS(log10) TW_CUDAS(log1p) TW_CUDAS(pow) TW_CUDAS(hypot)
TW_CUDAS(sin) TW_CUDAS(cos) TW_CUDAS(tan) TW_CUDAS(asin) TW_CUDAS(acos) TW_CUDAS(atan)
TW_CUDAS(sinh) TW_CUDAS(cosh) TW_CUDAS(tanh) TW_CUDAS(asinh) TW_CUDAS(acosh) TW_CUDAS(atanh)
TW_CUDAS(fmin) TW_CUDAS(fmax) TW_CUDAS(fdim) TW_CUDAS(copysign) TW_CUDAS(atan2) TW_CUDAS(fmod)
TW_CUDAS(remainder) TW_CUDAS(nextafter) TW_CUDAS(logb) TW_CUDAS(ldexp) TW_CUDAS(frexp)
TW_CUDAS(modf) TW_CUDAS(sinpi) TW_CUDAS(cospi)
TW_OURS(tanpi) TW_OURS(asinpi) TW_OURS(acospi) TW_OURS(atanpi) TW_OURS(atan2pi) TW_OURS(ilogb)
TW_OURS(remquo) TW_OURS(lgamma_r) TW_OURS(nan)
TW_OURS(min) TW_OURS(max) TW_OURS(clamp) TW_OURS(mad) TW_OURS(mix) TW_OURS(step) TW_OURS(smoothstep)
TW_OURS(sign) TW_OURS(degrees) TW_OURS(radians) TW_OURS(pown) TW_OURS(powr) TW_OURS(rootn)
TW_OURS(maxmag) TW_OURS(minmag) TW_OURS(fract) TW_OURS(sincos) TW_OURS(bitselect)
TW_OURS(abs) TW_OURS(abs_diff) TW_OURS(hadd) TW_OURS(rhadd) TW_OURS(popcount) TW_OURS(clz)
TW_OURS(rotate) TW_OURS(mul_hi) TW_OURS(mad_hi) TW_OURS(mul24) TW_OURS(mad24) TW_OURS(upsample)
TW_OURS(add_sat) TW_OURS(sub_sat) TW_OURS(mad_sat)

// The approximations are for floats only. Here they are as exact as the plain functions.
#define TW_APPROXIMATE(name, value, ...)                                    \
    inline float native_##name(__VA_ARGS__) { return value; }               \
    inline float half_##name(__VA_ARGS__) { return value; }                 \
    TW_OURS(native_##name) TW_OURS(half_##name)
#define TW_SAME(name) TW_APPROXIMATE(name, name(a), float a)
TW_SAME(sqrt) TW_SAME(rsqrt) TW_SAME(exp) TW_SAME(exp2) TW_SAME(exp10) TW_SAME(sin) TW_SAME(cos)
TW_SAME(tan) TW_SAME(log) TW_SAME(log2) TW_SAME(log10) TW_APPROXIMATE(recip, 1 / a, float a)
TW_APPROXIMATE(divide, a / b, float a, float b)
inline float native_powr(float a, float b) { return pow(a, b); }
inline float half_powr(float a, float b) { return powr(a, b); }
TW_OURS(native_powr) TW_OURS(half_powr)

TW_VECTOR T dot(TW_V a, TW_V b) {
    T sum = a.at[0] * b.at[0];
    for (int i = 1; i < N; i++) sum += a.at[i] * b.at[i];
    return sum;
}
TW_VECTOR TW_V cross(TW_V a, TW_V b) {
    TW_V product(0);
    for (int i = 0, j = 1, k = 2; i < 3; j = k, k = i++)
        product.at[i] = a.at[j] * b.at[k] - a.at[k] * b.at[j];
    return product;
}

// The power of two that keeps the squares of a vector's lanes in range, given their plain sum.
inline float rescaling(float s) { return isinf(s) ? 0x1p-66f : s < 0x1p-100f ? 0x1p100f : 1; }
inline double rescaling(double s) { return isinf(s) ? 0x1p-514 : s < 0x1p-960 ? 0x1p600 : 1; }
template <class V> auto fast_length(V a) { return sqrt(dot(a, a)); }
template <class V> auto fast_distance(V a, V b) { return fast_length(a - b); }
template <class V> V fast_normalize(V a) { return dot(a, a) == 0 ? a : a / V(fast_length(a)); }
TW_VECTOR T length(TW_V a) {
    const T factor = rescaling(dot(a, a));
    return factor == 1 ? fast_length(a) : fast_length(a * TW_V(factor)) / factor;
}
template <class V> auto distance(V a, V b) { return length(a - b); }
TW_VECTOR TW_V normalize(TW_V a) {
    const T factor = rescaling(dot(a, a));
    if (factor < 1 && any(isinf(a))) a = choose(isinf(a), sign(a), a * TW_V(0));
    else if (factor != 1) a *= TW_V(factor);
    return fast_normalize(a);
}

template <class To, bool saturate, Rounding rounding, class T, int N>
Vector<To, N> convert(TW_V a) TW_EACH((convert<To, saturate, rounding>(a.at[i])), Vector<To, N>)

}  // namespace tw_cl

// The kernel is compiled inside this namespace, where OpenCL's types hide CUDA's.
namespace opencl {

using tw_cl::uchar, tw_cl::ushort, tw_cl::uint, tw_cl::ulong;
typedef long intptr_t;
typedef ulong uintptr_t;
#define TW_TYPES(name, T)                                                           \
    typedef tw_cl::Vector<T, 2> name##2; typedef tw_cl::Vector<T, 3> name##3;       \
    typedef tw_cl::Vector<T, 4> name##4; typedef tw_cl::Vector<T, 8> name##8;       \
    typedef tw_cl::Vector<T, 16> name##16;
TW_TYPES(char, signed char) TW_TYPES(uchar, uchar) TW_TYPES(short, short) TW_TYPES(ushort, ushort)
TW_TYPES(int, int) TW_TYPES(uint, uint) TW_TYPES(long, long) TW_TYPES(ulong, ulong)
TW_TYPES(float, float) TW_TYPES(double, double)

// In C, an enum is an integer like any other.
#define TW_ENUM class E, class = char[__is_enum(E) ? 1 : -1]
#define TW_ENUM_UPDATE(sign) \
    template <class B, TW_ENUM> E operator sign##=(E& e, B b) { return e = E(e sign b); }
TW_UPDATES(TW_ENUM_UPDATE)
template <TW_ENUM> E operator++(E& e) { return e += 1; }
template <TW_ENUM> E operator--(E& e) { return e -= 1; }
template <TW_ENUM> E operator++(E& e, int) { return E(++e - 1); }
template <TW_ENUM> E operator--(E& e, int) { return E(--e + 1); }

}  // namespace opencl
