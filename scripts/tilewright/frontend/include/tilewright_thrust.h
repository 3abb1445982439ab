// Thrust's `complex`, which is CuPy's too. Thrust's own headers need the host's, and libcu++'s type
// differs: it can't be `__shared__`, mixes no types, and takes a second to compile.
// The original gets this text too.
#define TW_FUNCTION template <class T> __host__ __device__ inline
namespace thrust {

// Only numbers have `tw_Real`, and `tw_Wider` is the type in which two are combined.
template <class T> using tw_Real = decltype(double(T()));
template <class T, class U> using tw_Wider = decltype(T() + U());

template <class T> struct alignas(2 * sizeof(T)) complex {
    typedef T value_type;
    T x, y;

    complex() = default;
    __host__ __device__ constexpr complex(T re, T im = T()) : x(re), y(im) {}
    template <class Z, class = typename Z::value_type, class = decltype(((Z*)0)->imag())>
    __host__ __device__ constexpr complex(const Z& z) : x(T(z.real())), y(T(z.imag())) {}

    __host__ __device__ constexpr T real() const { return x; }
    __host__ __device__ constexpr T imag() const { return y; }
    __host__ __device__ T real() const volatile { return x; }
    __host__ __device__ T imag() const volatile { return y; }
    __host__ __device__ void real(T re) { x = re; }
    __host__ __device__ void imag(T im) { y = im; }
    __host__ __device__ void real(T re) volatile { x = re; }
    __host__ __device__ void imag(T im) volatile { y = im; }

#define TW_UPDATE(op) \
    template <class U> __host__ __device__ complex& operator op##=(const U& other) { \
        return *this = complex(*this op other); \
    }
    TW_UPDATE(+) TW_UPDATE(-) TW_UPDATE(*) TW_UPDATE(/)
#undef TW_UPDATE
};

// Each of these is followed by a body, in which `a` and `b` are the operands.
#define TW_BOTH(name) \
    template <class T, class U, class W = tw_Wider<T, U>> \
    __host__ __device__ inline complex<W> name(complex<T> a, complex<U> b)
#define TW_LEFT(name) \
    template <class T, class U, class = tw_Real<U>, class W = tw_Wider<T, U>> \
    __host__ __device__ inline complex<W> name(complex<T> a, U b)
#define TW_RIGHT(name) \
    template <class T, class U, class = tw_Real<T>, class W = tw_Wider<T, U>> \
    __host__ __device__ inline complex<W> name(T a, complex<U> b)

TW_BOTH(operator+) { return complex<W>(a.x + b.x, a.y + b.y); }
TW_LEFT(operator+) { return complex<W>(a.x + b, a.y); }
TW_RIGHT(operator+) { return complex<W>(a + b.x, b.y); }
TW_BOTH(operator-) { return complex<W>(a.x - b.x, a.y - b.y); }
TW_LEFT(operator-) { return complex<W>(a.x - b, a.y); }
TW_RIGHT(operator-) { return complex<W>(a - b.x, -b.y); }
TW_BOTH(operator*) { return complex<W>(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
TW_LEFT(operator*) { return complex<W>(a.x * b, a.y * b); }
TW_RIGHT(operator*) { return complex<W>(a * b.x, a * b.y); }
TW_LEFT(operator/) { return complex<W>(a.x / b, a.y / b); }
TW_BOTH(operator/) {
    W scale = ::fabs(W(b.x)) + ::fabs(W(b.y));  // so that the squares can't overflow
    complex<W> p = a / scale, q = b / scale;
    return p * complex<W>(q.x, -q.y) / (q.x * q.x + q.y * q.y);
}
TW_RIGHT(operator/) { return complex<W>(W(a)) / b; }
TW_FUNCTION complex<T> operator+(complex<T> z) { return z; }
TW_FUNCTION complex<T> operator-(complex<T> z) { return complex<T>(-z.x, -z.y); }

#define TW_RELATION(op, truth) \
    template <class T, class U> __host__ __device__ inline bool operator op(complex<T> a, complex<U> b) { \
        return (a.x == b.x && a.y == b.y) == truth; \
    } \
    template <class T, class U, class = tw_Real<U>> \
    __host__ __device__ inline bool operator op(complex<T> a, U b) { return (a.x == b && a.y == 0) == truth; } \
    template <class T, class U, class = tw_Real<T>> \
    __host__ __device__ inline bool operator op(T a, complex<U> b) { return b op a; }
TW_RELATION(==, true) TW_RELATION(!=, false)
#undef TW_RELATION

TW_FUNCTION T real(complex<T> z) { return z.x; }
TW_FUNCTION T imag(complex<T> z) { return z.y; }
TW_FUNCTION T abs(complex<T> z) { return ::hypot(z.x, z.y); }
TW_FUNCTION T arg(complex<T> z) { return ::atan2(z.y, z.x); }
TW_FUNCTION T norm(complex<T> z) { return z.x * z.x + z.y * z.y; }
TW_FUNCTION complex<T> conj(complex<T> z) { return complex<T>(z.x, -z.y); }
TW_FUNCTION complex<T> tw_times_i(complex<T> z) { return complex<T>(-z.y, z.x); }
TW_FUNCTION complex<T> tw_over_i(complex<T> z) { return complex<T>(z.y, -z.x); }
TW_FUNCTION complex<T> proj(complex<T> z) {
    return ::isinf(z.x) || ::isinf(z.y) ? complex<T>(T(INFINITY), ::copysign(T(0), z.y)) : z;
}
template <class T, class U = T, class W = tw_Wider<T, U>>
__host__ __device__ inline complex<W> polar(T length, U angle = U()) {
    return complex<W>(length * ::cos(W(angle)), length * ::sin(W(angle)));
}

// A zero stays zero beside a factor that has overflowed.
TW_FUNCTION T tw_scaled(T factor, T wave) { return wave == 0 ? wave * ::copysign(T(1), factor) : factor * wave; }
TW_FUNCTION complex<T> exp(complex<T> z) {
    T length = ::exp(z.x);
    return complex<T>(length * ::cos(z.y), tw_scaled(length, T(::sin(z.y))));
}
TW_FUNCTION complex<T> log(complex<T> z) {
    T length = abs(z), large = ::fmax(::fabs(z.x), ::fabs(z.y)), small = ::fmin(::fabs(z.x), ::fabs(z.y));
    bool is_near_one = length > T(0.75) && length < T(1.5);
    T size = is_near_one ? ::log1p((large - 1) * (large + 1) + small * small) / 2 : ::log(length);
    return complex<T>(size, arg(z));
}
TW_FUNCTION complex<T> log10(complex<T> z) { return log(z) / T(2.30258509299404568402); }
TW_FUNCTION complex<T> sqrt(complex<T> z) {
    T large = ::sqrt(::fabs(z.x) / 2 + abs(z) / 2);
    T small = large == 0 || ::isinf(z.y) ? large : ::fabs(z.y) / (2 * large);
    return z.x < 0 ? complex<T>(small, ::copysign(large, z.y)) : complex<T>(large, ::copysign(small, z.y));
}
TW_BOTH(pow) { return a == 0 ? complex<W>(W(b == 0)) : exp(log(complex<W>(a)) * b); }
TW_LEFT(pow) { return a == 0 ? complex<W>(W(b == 0)) : exp(log(complex<W>(a)) * W(b)); }
TW_RIGHT(pow) { return pow(complex<W>(W(a)), b); }

TW_FUNCTION complex<T> sinh(complex<T> z) {
    return complex<T>(::sinh(z.x) * ::cos(z.y), tw_scaled(T(::cosh(z.x)), T(::sin(z.y))));
}
TW_FUNCTION complex<T> cosh(complex<T> z) {
    return complex<T>(::cosh(z.x) * ::cos(z.y), tw_scaled(T(::sinh(z.x)), T(::sin(z.y))));
}
TW_FUNCTION complex<T> tanh(complex<T> z) {
    T along = ::tanh(z.x), across = ::tan(z.y), secant = 1 / ::cosh(z.x), both = along * across;
    return complex<T>(along * (1 + across * across), across * secant * secant) / (1 + both * both);
}
TW_FUNCTION complex<T> sin(complex<T> z) { return tw_over_i(sinh(tw_times_i(z))); }
TW_FUNCTION complex<T> cos(complex<T> z) { return cosh(tw_times_i(z)); }
TW_FUNCTION complex<T> tan(complex<T> z) { return tw_over_i(tanh(tw_times_i(z))); }

// Kahan's formulas, which keep to the branch cuts and cancel nothing.
TW_FUNCTION complex<T> asin(complex<T> z) {
    complex<T> p = sqrt(T(1) - z), q = sqrt(T(1) + z);
    return complex<T>(::atan2(z.x, p.x * q.x - p.y * q.y), ::asinh(p.x * q.y - p.y * q.x));
}
TW_FUNCTION complex<T> acos(complex<T> z) {
    complex<T> p = sqrt(T(1) - z), q = sqrt(T(1) + z);
    return complex<T>(2 * ::atan2(p.x, q.x), ::asinh(q.x * p.y - q.y * p.x));
}
TW_FUNCTION complex<T> acosh(complex<T> z) {
    complex<T> p = sqrt(z - T(1)), q = sqrt(z + T(1));
    return complex<T>(::asinh(p.x * q.x + p.y * q.y), 2 * ::atan2(p.y, q.x));
}
TW_FUNCTION complex<T> atanh(complex<T> z) {
    T along = ::fabs(z.x), below = 1 - along;
    T size = ::log1p(4 * along / (below * below + z.y * z.y)) / 4;
    return complex<T>(::copysign(size, z.x), ::atan2(2 * z.y, below * (1 + along) - z.y * z.y) / 2);
}
TW_FUNCTION complex<T> asinh(complex<T> z) { return tw_over_i(asin(tw_times_i(z))); }
TW_FUNCTION complex<T> atan(complex<T> z) { return tw_over_i(atanh(tw_times_i(z))); }

}  // namespace thrust
#undef TW_FUNCTION
#undef TW_BOTH
#undef TW_LEFT
#undef TW_RIGHT
