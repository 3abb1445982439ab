// OpenCL C's vector types, and its built-ins on them. usertext/opencl.py spells out the
// swizzles, literals and conversions that C++ has no syntax for.

namespace opencl {

template <class T, int N> struct Parts;
template <class T> struct Parts<T, 2> { union { T at[2]; struct { T x, y; }; }; };
template <class T> struct Parts<T, 3> {
    union { T at[4]; struct { T x, y, z; }; };
    // The fourth place is padding, and no part of a result.
    Parts& operator=(const Parts& other) { return x = other.x, y = other.y, z = other.z, *this; }
};
template <class T> struct Parts<T, 4> { union { T at[4]; struct { T x, y, z, w; }; }; };
template <class T> struct Parts<T, 8> { union { T at[8]; struct { T x, y, z, w; }; }; };
template <class T> struct Parts<T, 16> { union { T at[16]; struct { T x, y, z, w; }; }; };

template <class T, int N> struct Vector;
template <class T, int N> struct ScalarOr { typedef Vector<T, N> Type; };
template <class T> struct ScalarOr<T, 1> { typedef T Type; };
template <class T> T lane(T scalar, int) { return scalar; }
template <class T, int N> T lane(Vector<T, N> vector, int i) { return vector.at[i]; }

template <int... index> struct Lanes {};
template <int upper, int odd, int step> struct Half {};  // lo, hi, even or odd

// The components that a swizzle assigns to.
template <class T, int... index>
struct Selection {
    typedef typename ScalarOr<T, sizeof...(index)>::Type Value;
    T* at;
    Value read() const { return Value(at[index]...); }
    Value operator=(Value value) const {
        int i = 0;
        ((at[index] = lane(value, i++)), ...);
        return value;
    }
#define TW_UPDATE(sign) \
    Value operator sign##=(Value value) const { return *this = read() sign value; }
    TW_UPDATE(+) TW_UPDATE(-) TW_UPDATE(*) TW_UPDATE(/) TW_UPDATE(%)
    TW_UPDATE(&) TW_UPDATE(|) TW_UPDATE(^) TW_UPDATE(<<) TW_UPDATE(>>)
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
    void append(int& count, Vector<T, M> parts) {
        for (int i = 0; i < M; i++) append(count, parts.at[i]);
    }

    // What `get` returns is const, so that an assignment to a part of it can't get lost.
    template <class Swizzle> const auto get(Swizzle swizzle) const {
        return const_cast<Vector*>(this)->set(swizzle).read();
    }
    template <int... index> Selection<T, index...> set(Lanes<index...>) { return {this->at}; }
    template <int upper, int odd, int step, int... index>
    auto set(Half<upper, odd, step> half, Lanes<index...> found = Lanes<index...>()) {
        constexpr int count = (N + 1) / 2, next = upper * count + odd + step * sizeof...(index);
        if constexpr (sizeof...(index) < count) return set(half, Lanes<index..., next>());
        else return set(found);
    }
};

#define TW_TYPES(T)                                                                 \
    typedef Vector<T, 2> T##2; typedef Vector<T, 3> T##3; typedef Vector<T, 4> T##4; \
    typedef Vector<T, 8> T##8; typedef Vector<T, 16> T##16;
TW_TYPES(char) TW_TYPES(uchar) TW_TYPES(short) TW_TYPES(ushort) TW_TYPES(int) TW_TYPES(uint)
TW_TYPES(long) TW_TYPES(ulong) TW_TYPES(float) TW_TYPES(double)

#define TW_VECTOR template <class T, int N>
#define TW_V Vector<T, N>
#define TW_S typename Vector<T, N>::Element  // a scalar, converted to the vector's element
#define TW_EACH(value, ...)                               \
    {                                                     \
        __VA_ARGS__ result(0);                            \
        for (int i = 0; i < N; i++) result.at[i] = value; \
        return result;                                    \
    }
#define TW_TWO(name, value, ...)                                            \
    TW_VECTOR __VA_ARGS__ name(TW_V a, TW_V b) TW_EACH(value, __VA_ARGS__)  \
    TW_VECTOR __VA_ARGS__ name(TW_V a, TW_S b) { return name(a, TW_V(b)); } \
    TW_VECTOR __VA_ARGS__ name(TW_S a, TW_V b) { return name(TW_V(a), b); }

#define TW_OPERATOR(sign, right)                    \
    TW_TWO(operator sign, a.at[i] sign right, TW_V) \
    template <class T, int N, class B> TW_V& operator sign##=(TW_V& a, B b) { return a = a sign b; }
TW_OPERATOR(+, b.at[i]) TW_OPERATOR(-, b.at[i]) TW_OPERATOR(*, b.at[i]) TW_OPERATOR(/, b.at[i])
TW_OPERATOR(%, b.at[i]) TW_OPERATOR(&, b.at[i]) TW_OPERATOR(|, b.at[i]) TW_OPERATOR(^, b.at[i])
TW_OPERATOR(<<, (b.at[i] & (8 * sizeof(T) - 1))) TW_OPERATOR(>>, (b.at[i] & (8 * sizeof(T) - 1)))
TW_VECTOR TW_V operator+(TW_V a) { return a; }
TW_VECTOR TW_V operator-(TW_V a) TW_EACH(-a.at[i], TW_V)
TW_VECTOR TW_V operator~(TW_V a) TW_EACH(~a.at[i], TW_V)

// A test gives -1 or 0, in signed integers of the same size.
#define TW_MASK Vector<typename Signed<sizeof(T)>::Type, N>
#define TW_COMPARISON(sign) TW_TWO(operator sign, -(a.at[i] sign b.at[i]), TW_MASK)
TW_COMPARISON(<) TW_COMPARISON(>) TW_COMPARISON(<=) TW_COMPARISON(>=)
TW_COMPARISON(==) TW_COMPARISON(!=) TW_COMPARISON(&&) TW_COMPARISON(||)
TW_VECTOR TW_MASK operator!(TW_V a) { return a == 0; }
#define TW_TEST(name) \
    using ::name; TW_VECTOR TW_MASK name(TW_V a) TW_EACH(-!!name(a.at[i]), TW_MASK)
TW_TEST(isnan) TW_TEST(isinf) TW_TEST(isfinite) TW_TEST(signbit)
template <class T, class C, int N>
TW_V select(TW_V no, TW_V yes, Vector<C, N> mask)
    TW_EACH(any(mask.at[i]) ? yes.at[i] : no.at[i], TW_V)
TW_VECTOR int any(TW_V a) {
    for (int i = 0; i < N; i++) if (any(a.at[i])) return 1;
    return 0;
}
TW_VECTOR int all(TW_V a) { return !any(~a); }

// Other functions go lane by lane. The first vector among the arguments gives scalars their type.
template <class... Arguments> struct FirstVector {};
template <class A, class... Rest> struct FirstVector<A, Rest...> : FirstVector<Rest...> {};
template <class T, int N, class... Rest> struct FirstVector<TW_V, Rest...> {
    static constexpr int lanes = N;
    static T pick(T scalar, int) { return scalar; }
    template <class U> static U pick(Vector<U, N> vector, int i) { return vector.at[i]; }
};
#define TW_OURS(name)                                                            \
    template <class... A, class First = FirstVector<A...>, int N = First::lanes> \
    auto name(A... a)                                                            \
        TW_EACH(name(First::pick(a, i)...), Vector<decltype(name(First::pick(a, 0)...)), N>)
#define TW_CUDAS(name) using ::name; TW_OURS(name)
TW_CUDAS(fabs) TW_CUDAS(floor) TW_CUDAS(ceil) TW_CUDAS(trunc) TW_CUDAS(rint) TW_CUDAS(round)
TW_CUDAS(sqrt) TW_CUDAS(rsqrt) TW_CUDAS(cbrt) TW_CUDAS(erf) TW_CUDAS(erfc) TW_CUDAS(fma)
TW_CUDAS(exp) TW_CUDAS(exp2) TW_CUDAS(exp10) TW_CUDAS(expm1) TW_CUDAS(lgamma) TW_CUDAS(tgamma)
TW_CUDAS(log) TW_CUDAS(log2) TW_CUDAS(log10) TW_CUDAS(log1p) TW_CUDAS(pow) TW_CUDAS(hypot)
TW_CUDAS(sin) TW_CUDAS(cos) TW_CUDAS(tan) TW_CUDAS(asin) TW_CUDAS(acos) TW_CUDAS(atan)
TW_CUDAS(sinh) TW_CUDAS(cosh) TW_CUDAS(tanh) TW_CUDAS(asinh) TW_CUDAS(acosh) TW_CUDAS(atanh)
TW_CUDAS(fmin) TW_CUDAS(fmax) TW_CUDAS(fdim) TW_CUDAS(copysign) TW_CUDAS(atan2) TW_CUDAS(fmod)
TW_CUDAS(remainder) TW_CUDAS(nextafter)
TW_OURS(min) TW_OURS(max) TW_OURS(clamp) TW_OURS(mad) TW_OURS(mix) TW_OURS(step) TW_OURS(smoothstep)
TW_OURS(sign) TW_OURS(degrees) TW_OURS(radians) TW_OURS(pown) TW_OURS(powr) TW_OURS(bitselect)
TW_OURS(abs) TW_OURS(abs_diff) TW_OURS(hadd) TW_OURS(rhadd) TW_OURS(popcount) TW_OURS(clz)
TW_OURS(rotate) TW_OURS(mul_hi) TW_OURS(mul24) TW_OURS(mad24)
TW_VECTOR TW_V sincos(TW_V a, TW_V* cosine) { return *cosine = cos(a), sin(a); }

// The approximations are for floats only. Here they are as exact as the plain functions.
#define TW_APPROXIMATE(name, value, ...)                                    \
    inline float native_##name(__VA_ARGS__) { return value; }               \
    inline float half_##name(__VA_ARGS__) { return value; }                 \
    TW_OURS(native_##name) TW_OURS(half_##name)
#define TW_SAME(name) TW_APPROXIMATE(name, name(a), float a)
TW_SAME(sqrt) TW_SAME(rsqrt) TW_SAME(exp) TW_SAME(exp2) TW_SAME(exp10) TW_SAME(sin) TW_SAME(cos)
TW_SAME(tan) TW_SAME(log) TW_SAME(log2) TW_SAME(log10) TW_APPROXIMATE(recip, 1 / a, float a)
TW_APPROXIMATE(divide, a / b, float a, float b) TW_APPROXIMATE(powr, pow(a, b), float a, float b)

TW_VECTOR T dot(TW_V a, TW_V b) {
    T sum = a.at[0] * b.at[0];
    for (int i = 1; i < N; i++) sum += a.at[i] * b.at[i];
    return sum;
}
TW_VECTOR TW_V cross(TW_V a, TW_V b) {
    TW_V product(0);
    product.x = a.y * b.z - a.z * b.y;
    product.y = a.z * b.x - a.x * b.z;
    product.z = a.x * b.y - a.y * b.x;
    return product;
}
template <class V> auto length(V a) { return sqrt(dot(a, a)); }
template <class V> auto distance(V a, V b) { return length(a - b); }
template <class V> V normalize(V a) { return length(a) == 0 ? a : a / length(a); }
template <class V> auto fast_length(V a) { return length(a); }
template <class V> auto fast_distance(V a, V b) { return distance(a, b); }
template <class V> V fast_normalize(V a) { return normalize(a); }

template <int N, class T>
TW_V vload(size_t index, const T* from) TW_EACH(from[index * N + i], TW_V)
template <int N, class T>
void vstore(TW_V a, size_t index, T* to) {
    for (int i = 0; i < N; i++) to[index * N + i] = a.at[i];
}

template <class To, bool saturate, Rounding rounding, class T, int N>
Vector<To, N> convert(TW_V a) TW_EACH((convert<To, saturate, rounding>(a.at[i])), Vector<To, N>)

}  // namespace opencl
