// OpenCL C's scalar built-ins in terms of CUDA's, for NVRTC and for the emulator.
// usertext/opencl.py calls them by their full names, with arguments of exactly the declared types.

// INFINITY and NAN arrive as these. They must be constants, to stand in a table.
#ifdef __CUDACC_RTC__
#define __builtin_inff() __builtin_bit_cast(float, 0x7f800000)
#define __builtin_nanf(payload) __builtin_bit_cast(float, 0x7fc00000)
#define __builtin_huge_valf() __builtin_inff()
#define __builtin_huge_val() double(__builtin_inff())
#pragma nv_diag_suppress 186  // an unsigned type is compared with zero
#endif

namespace tw_cl {

typedef signed char schar;  // OpenCL's `char`, on every processor
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

template <int bytes> struct Signed;
template <> struct Signed<1> { typedef schar Type; };
template <> struct Signed<2> { typedef short Type; };
template <> struct Signed<4> { typedef int Type; };
template <> struct Signed<8> { typedef long Type; };

template <class T> struct Mutable { typedef T Type; };
template <class T> struct Mutable<const T> { typedef T Type; };

// `as_int(x)` arrives as `same_bits<int>(x)`.
template <class To, class From>
To same_bits(From from) {
    static_assert(sizeof(To) == sizeof(From), "as_type needs types of one size");
    union { From from; To to; } both = {from};
    return both.to;
}

// Macros, as the emulator tells barriers apart by where they are written.
#define tw_cl_barrier(...) __syncthreads()
#define tw_cl_fence(...) ((__VA_ARGS__) & 2 ? __threadfence() : __threadfence_block())

#define TW_ALONG(name, triple, otherwise)                                                       \
    inline size_t name(uint axis) {                                                             \
        return axis == 0 ? triple.x : axis == 1 ? triple.y : axis == 2 ? triple.z : otherwise;  \
    }
TW_ALONG(get_local_id, threadIdx, 0)
TW_ALONG(get_group_id, blockIdx, 0)
TW_ALONG(get_local_size, blockDim, 1)
TW_ALONG(get_num_groups, gridDim, 1)
inline size_t get_global_id(uint axis) {
    return get_group_id(axis) * get_local_size(axis) + get_local_id(axis);
}
inline size_t get_global_size(uint axis) { return get_num_groups(axis) * get_local_size(axis); }
inline size_t get_global_offset(uint) { return 0; }
inline uint get_work_dim() { return get_global_size(2) > 1 ? 3 : get_global_size(1) > 1 ? 2 : 1; }

enum class Rounding { rtz, rte, rtp, rtn };

template <class T> constexpr bool is_float = T(0.5) != T(0);
template <class T> constexpr bool is_signed = T(-1) < T(1);
template <class T> constexpr T highest = T(~0ul >> (64 - 8 * sizeof(T) + is_signed<T>));
template <class T> constexpr T lowest = T(~highest<T>);

template <class To, class From>
To saturated(From x) {
    constexpr To low = lowest<To>, high = highest<To>;
    if constexpr (is_float<From>)
        return x != x ? 0 : x <= From(low) ? low : x >= From(high) ? high : To(x);
    else if (x < From(1)) return long(x) < long(low) ? low : To(x);
    else return ulong(x) > ulong(high) ? high : To(x);
}

// `convert_uchar_sat_rte(x)` arrives as `convert<uchar, true, Rounding::rte>(x)`.
template <class To, bool saturate, Rounding rounding, class From>
To convert(From x) {
    if constexpr (is_float<To> && rounding != Rounding::rte) {
        const To nearest = To(x), far = To(__builtin_huge_val());
        bool is_above = false;  // It may be just past the range of an integer.
        if constexpr (!is_float<From>) is_above = nearest >= To(highest<From> / 2 + 1) * 2;
        const bool is_below = !is_above && From(nearest) < x;
        is_above = is_above || From(nearest) > x;
        const bool goes_up = rounding == Rounding::rtp || (rounding == Rounding::rtz && x < 0);
        if (goes_up ? is_below : is_above) return ::nextafter(nearest, goes_up ? far : -far);
    }
    if constexpr (is_float<From> && !is_float<To>) {
        if (rounding == Rounding::rte) x = ::rint(x);
        if (rounding == Rounding::rtp) x = ::ceil(x);
        if (rounding == Rounding::rtn) x = ::floor(x);
    }
    if constexpr (saturate) return saturated<To>(x);
    else return To(x);
}

#define TW_FLOATING(T, smallest_normal, below_one)                                              \
    inline T mad(T x, T y, T z) { return x * y + z; }                                           \
    inline T min(T x, T y) { return ::fmin(x, y); }                                             \
    inline T max(T x, T y) { return ::fmax(x, y); }                                             \
    inline T maxmag(T x, T y) {                                                                 \
        return ::fabs(x) > ::fabs(y) ? x : ::fabs(y) > ::fabs(x) ? y : ::fmax(x, y);            \
    }                                                                                           \
    inline T minmag(T x, T y) {                                                                 \
        return ::fabs(x) < ::fabs(y) ? x : ::fabs(y) < ::fabs(x) ? y : ::fmin(x, y);            \
    }                                                                                           \
    inline T clamp(T x, T low, T high) { return ::fmin(::fmax(x, low), high); }                 \
    inline T mix(T x, T y, T share) { return x + (y - x) * share; }                             \
    inline T step(T edge, T x) { return x < edge ? 0 : 1; }                                     \
    inline T smoothstep(T low, T high, T x) {                                                   \
        T t = clamp((x - low) / (high - low), T(0), T(1));                                      \
        return t * t * (3 - 2 * t);                                                             \
    }                                                                                           \
    inline T sign(T x) { return x > 0 ? 1 : x < 0 ? -1 : x == 0 ? x : 0; }                      \
    inline T degrees(T x) { return x * T(180 / 3.14159265358979323846); }                       \
    inline T radians(T x) { return x * T(3.14159265358979323846 / 180); }                       \
    inline T pown(T x, int n) {                                                                 \
        const bool fits = -(1 << 24) <= n && n <= 1 << 24;  /* in a float */                    \
        return fits ? ::pow(x, T(n)) : T(::pow(double(x), double(n)));                          \
    }                                                                                           \
    inline T powr(T x, T y) {  /* as exp2(y * log2(x)) */                                       \
        const bool has_no_limit = x == 1 ? ::isinf(y) : y == 0 && (x == 0 || ::isinf(x));       \
        return x >= 0 && y == y && !has_no_limit ? ::pow(::fabs(x), y) : __builtin_nanf("");    \
    }                                                                                           \
    inline T rootn(T x, int n) {                                                                \
        if (n == 0 || (x < 0 && n % 2 == 0)) return __builtin_nanf("");                         \
        const double size = ::fabs(x), power = 1.0 / n, lost = ::fma(-power, n + 0.0, 1.0) / n; \
        double root = ::pow(size, power);                                                       \
        if (root > 0 && ::isfinite(root)) root += root * (lost * ::log(size));                  \
        return n % 2 ? ::copysign(T(root), x) : T(root);                                        \
    }                                                                                           \
    inline T fract(T x, T* whole) {                                                             \
        *whole = ::floor(x);                                                                    \
        if (x != x || x == 0) return x;                                                         \
        return ::isinf(x) ? ::copysign(T(0), x) : ::fmin(x - ::floor(x), below_one);            \
    }                                                                                           \
    inline T tanpi(T x) { return ::sinpi(x) / (::cospi(x) + T(0)); }                            \
    inline T asinpi(T x) { return ::asin(x) / T(3.14159265358979323846); }                      \
    inline T acospi(T x) { return ::acos(x) / T(3.14159265358979323846); }                      \
    inline T atanpi(T x) { return ::atan(x) / T(3.14159265358979323846); }                      \
    inline T atan2pi(T y, T x) { return ::atan2(y, x) / T(3.14159265358979323846); }            \
    inline int ilogb(T x) { return x != x ? highest<int> : saturated<int>(::logb(x)); }         \
    inline T remquo(T x, T y, int* quotient) {  /* CUDA's has only three bits of it */          \
        const T size = ::fabs(y), part = ::fmod(::fabs(x), 128 * size);                         \
        const int low = saturated<int>(::rint(part / size - ::remainder(part, size) / size));   \
        *quotient = (x < 0) != (y < 0) ? -(low & 127) : low & 127;                              \
        return ::remainder(x, y);                                                               \
    }                                                                                           \
    inline T lgamma_r(T x, int* sign) {                                                         \
        *sign = !(x <= 0) ? 1 : x == ::floor(x) ? 0 : ::fmod(::floor(x), T(2)) ? -1 : 1;        \
        return ::lgamma(x);                                                                     \
    }                                                                                           \
    inline T sincos(T x, T* cosine) { return *cosine = ::cos(x), ::sin(x); }                    \
    inline T dot(T x, T y) { return x * y; }                                                    \
    inline T length(T x) { return ::fabs(x); }                                                  \
    inline T normalize(T x) { return x != x ? x : sign(x); }                                    \
    inline T bitselect(T x, T y, T mask) {                                                      \
        typedef Signed<sizeof(T)>::Type Bits;                                                   \
        Bits chosen = same_bits<Bits>(mask);                                                    \
        return same_bits<T>((same_bits<Bits>(x) & ~chosen) | (same_bits<Bits>(y) & chosen));    \
    }                                                                                           \
    inline int isnan(T x) { return x != x; }                                                    \
    inline int isinf(T x) { return ::isinf(x) != 0; }                                           \
    inline int isfinite(T x) { return ::isfinite(x) != 0; }                                     \
    inline int isnormal(T x) { return ::isfinite(x) && ::fabs(x) >= smallest_normal; }          \
    inline int signbit(T x) { return same_bits<Signed<sizeof(T)>::Type>(x) < 0; }               \
    inline int isequal(T x, T y) { return x == y; }                                             \
    inline int isnotequal(T x, T y) { return x != y; }                                          \
    inline int isless(T x, T y) { return x < y; }                                               \
    inline int islessequal(T x, T y) { return x <= y; }                                         \
    inline int isgreater(T x, T y) { return x > y; }                                            \
    inline int isgreaterequal(T x, T y) { return x >= y; }                                      \
    inline int islessgreater(T x, T y) { return x < y || x > y; }                               \
    inline int isordered(T x, T y) { return x == x && y == y; }                                 \
    inline int isunordered(T x, T y) { return x != x || y != y; }
TW_FLOATING(float, 0x1p-126f, 0x1.fffffep-1f)
TW_FLOATING(double, 0x1p-1022, 0x1.fffffffffffffp-1)
inline float nan(uint) { return __builtin_nanf(""); }
inline double nan(ulong) { return __builtin_nanf(""); }

#define TW_INTEGER(T, Unsigned, zeros)                                                          \
    inline T min(T x, T y) { return y < x ? y : x; }                                            \
    inline T max(T x, T y) { return x < y ? y : x; }                                            \
    inline T clamp(T x, T low, T high) { return min(max(x, low), high); }                       \
    inline Unsigned abs_diff(T x, T y) { return Unsigned(max(x, y)) - Unsigned(min(x, y)); }    \
    inline Unsigned abs(T x) { return abs_diff(x, T(0)); }                                      \
    inline T hadd(T x, T y) { return (x >> 1) + (y >> 1) + (x & y & 1); }                       \
    inline T rhadd(T x, T y) { return (x >> 1) + (y >> 1) + ((x | y) & 1); }                    \
    inline T add_sat(T x, T y) {                                                                \
        if (y > 0) return x > highest<T> - y ? highest<T> : x + y;                              \
        return x < lowest<T> - y ? lowest<T> : x + y;                                           \
    }                                                                                           \
    inline T sub_sat(T x, T y) {                                                                \
        if (y > 0) return x < lowest<T> + y ? lowest<T> : x - y;                                \
        return x > highest<T> + y ? highest<T> : x - y;                                         \
    }                                                                                           \
    inline T popcount(T x) { return __popcll(Unsigned(x)); }                                    \
    inline T clz(T x) { return __clzll(Unsigned(x)) - zeros; }                                  \
    inline T bitselect(T x, T y, T mask) { return (x & ~mask) | (y & mask); }                   \
    inline T mul_hi(T x, T y) {                                                                 \
        if (zeros) return ulong(x) * ulong(y) >> (64 - zeros) % 64;                             \
        return is_signed<T> ? __mul64hi(x, y) : __umul64hi(x, y);                               \
    }                                                                                           \
    inline T mad_hi(T x, T y, T z) { return Unsigned(mul_hi(x, y)) + Unsigned(z); }             \
    inline T mad_sat(T x, T y, T z) {                                                           \
        const Unsigned low = ulong(x) * ulong(y) + ulong(z), carry = low < Unsigned(z);         \
        const T high = Unsigned(mul_hi(x, y)) + carry - (z < 0);                                \
        return high == T(T(low) < 0 ? -1 : 0) ? T(low) : high < 0 ? lowest<T> : highest<T>;     \
    }                                                                                           \
    inline int any(T x) { return Unsigned(x) >> (63 - zeros); }                                 \
    inline int all(T x) { return any(x); }                                                      \
    inline T rotate(T x, T by) {                                                                \
        const unsigned last = 63 - zeros;                                                       \
        return Unsigned(x) << (by & last) | Unsigned(x) >> (-Unsigned(by) & last);              \
    }
TW_INTEGER(schar, uchar, 56) TW_INTEGER(uchar, uchar, 56)
TW_INTEGER(short, ushort, 48) TW_INTEGER(ushort, ushort, 48)
TW_INTEGER(int, uint, 32) TW_INTEGER(uint, uint, 32)
TW_INTEGER(long, ulong, 0) TW_INTEGER(ulong, ulong, 0)

#define TW_UPSAMPLE(Wide, High, Low) \
    inline Wide upsample(High high, Low low) { return ulong(high) << 8 * sizeof low | low; }
TW_UPSAMPLE(short, schar, uchar) TW_UPSAMPLE(ushort, uchar, uchar)
TW_UPSAMPLE(int, short, ushort) TW_UPSAMPLE(uint, ushort, ushort)
TW_UPSAMPLE(long, int, uint) TW_UPSAMPLE(ulong, uint, uint)

inline int mul24(int x, int y) { return x * y; }
inline uint mul24(uint x, uint y) { return x * y; }
inline int mad24(int x, int y, int z) { return x * y + z; }
inline uint mad24(uint x, uint y, uint z) { return x * y + z; }

template <class T, class Condition>
T select(T no, T yes, Condition chosen) { return chosen ? yes : no; }

// CUDA's 64-bit atomics take `long long`, and most of them only the unsigned one.
template <class T> struct Atomic { typedef T Ordered, Wrapping; };
template <> struct Atomic<long> { typedef long long Ordered; typedef unsigned long long Wrapping; };
template <> struct Atomic<ulong> { typedef unsigned long long Ordered, Wrapping; };
#define TW_ATOMIC(name, cuda, Word, ...)                                        \
    template <class T, class... Values>                                         \
    __forceinline__ T name(volatile T* address, Values... values) {             \
        typedef typename Atomic<T>::Word As;                                    \
        return cuda((As*)address, __VA_ARGS__);                                 \
    }
#define TW_ATOMICS(prefix)                                                      \
    TW_ATOMIC(prefix##add, atomicAdd, Wrapping, As(T(values))...)               \
    TW_ATOMIC(prefix##sub, atomicAdd, Wrapping, -As(T(values))...)              \
    TW_ATOMIC(prefix##inc, atomicAdd, Wrapping, As(1))                          \
    TW_ATOMIC(prefix##dec, atomicAdd, Wrapping, As(-1))                         \
    TW_ATOMIC(prefix##xchg, atomicExch, Wrapping, As(T(values))...)             \
    TW_ATOMIC(prefix##cmpxchg, atomicCAS, Wrapping, As(T(values))...)           \
    TW_ATOMIC(prefix##min, atomicMin, Ordered, As(T(values))...)                \
    TW_ATOMIC(prefix##max, atomicMax, Ordered, As(T(values))...)                \
    TW_ATOMIC(prefix##and, atomicAnd, Wrapping, As(T(values))...)               \
    TW_ATOMIC(prefix##or, atomicOr, Wrapping, As(T(values))...)                 \
    TW_ATOMIC(prefix##xor, atomicXor, Wrapping, As(T(values))...)
TW_ATOMICS(atomic_)
TW_ATOMICS(atom_)
inline float atomic_xchg(volatile float* address, float x) {
    return atomicExch((float*)address, x);
}

}  // namespace tw_cl
