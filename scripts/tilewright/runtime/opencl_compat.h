// OpenCL C's scalar built-ins in terms of CUDA's, for NVRTC and for the host executor.
// The kernel is compiled inside this namespace, where these names hide CUDA's.

#define __OPENCL_VERSION__ 120
#define __OPENCL_C_VERSION__ 120
#define CL_VERSION_1_0 100
#define CL_VERSION_1_1 110
#define CL_VERSION_1_2 120
#define __ENDIAN_LITTLE__ 1
#define cl_khr_fp64 1
#undef __CUDACC__
#undef __CUDA_ARCH__

#define CLK_LOCAL_MEM_FENCE 1
#define CLK_GLOBAL_MEM_FENCE 2
#define barrier(...) __syncthreads()
#define work_group_barrier(...) __syncthreads()
#define mem_fence(...) __threadfence()
#define read_mem_fence(...) __threadfence()
#define write_mem_fence(...) __threadfence()
#define reqd_work_group_size(...)
#define work_group_size_hint(...)
#define vec_type_hint(...)
#define opencl_unroll_hint(...)

#define MAXFLOAT FLT_MAX
#define M_E_F float(M_E)
#define M_LOG2E_F float(M_LOG2E)
#define M_LOG10E_F float(M_LOG10E)
#define M_LN2_F float(M_LN2)
#define M_LN10_F float(M_LN10)
#define M_PI_F float(M_PI)
#define M_PI_2_F float(M_PI_2)
#define M_PI_4_F float(M_PI_4)
#define M_1_PI_F float(M_1_PI)
#define M_2_PI_F float(M_2_PI)
#define M_2_SQRTPI_F float(M_2_SQRTPI)
#define M_SQRT2_F float(M_SQRT2)
#define M_SQRT1_2_F float(M_SQRT1_2)

namespace opencl {

typedef unsigned char uchar;

template <int bytes> struct Signed;
template <> struct Signed<1> { typedef char Type; };
template <> struct Signed<2> { typedef short Type; };
template <> struct Signed<4> { typedef int Type; };
template <> struct Signed<8> { typedef long Type; };

// `as_int(x)` arrives as `same_bits<int>(x)`.
template <class To, class From>
To same_bits(From from) {
    static_assert(sizeof(To) == sizeof(From), "as_type needs types of one size");
    union { From from; To to; } both = {from};
    return both.to;
}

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

#define TW_FLOATING(T)                                                                  \
    inline T mad(T x, T y, T z) { return x * y + z; }                                   \
    inline T min(T x, T y) { return ::fmin(x, y); }                                     \
    inline T max(T x, T y) { return ::fmax(x, y); }                                     \
    inline T clamp(T x, T low, T high) { return ::fmin(::fmax(x, low), high); }         \
    inline T mix(T x, T y, T share) { return x + (y - x) * share; }                     \
    inline T step(T edge, T x) { return x < edge ? 0 : 1; }                             \
    inline T smoothstep(T low, T high, T x) {                                           \
        T t = clamp((x - low) / (high - low), T(0), T(1));                              \
        return t * t * (3 - 2 * t);                                                     \
    }                                                                                   \
    inline T sign(T x) { return x > 0 ? 1 : x < 0 ? -1 : x == 0 ? x : 0; }              \
    inline T degrees(T x) { return x * T(180 / M_PI); }                                 \
    inline T radians(T x) { return x * T(M_PI / 180); }                                 \
    inline T pown(T x, int y) { return ::pow(x, T(y)); }                                \
    inline T powr(T x, T y) { return ::pow(x, y); }                                     \
    inline T sincos(T x, T* cosine) { return *cosine = ::cos(x), ::sin(x); }            \
    inline T dot(T x, T y) { return x * y; }                                            \
    inline T bitselect(T x, T y, T mask) {                                              \
        typedef Signed<sizeof(T)>::Type Bits;                                           \
        Bits chosen = same_bits<Bits>(mask);                                            \
        return same_bits<T>((same_bits<Bits>(x) & ~chosen) | (same_bits<Bits>(y) & chosen)); \
    }
TW_FLOATING(float)
TW_FLOATING(double)

#define TW_INTEGER(T, Unsigned, zeros)                                                  \
    inline T min(T x, T y) { return y < x ? y : x; }                                    \
    inline T max(T x, T y) { return x < y ? y : x; }                                    \
    inline T clamp(T x, T low, T high) { return min(max(x, low), high); }               \
    inline Unsigned abs_diff(T x, T y) { return Unsigned(max(x, y)) - Unsigned(min(x, y)); } \
    inline Unsigned abs(T x) { return abs_diff(x, T(0)); }                              \
    inline T hadd(T x, T y) { return (x >> 1) + (y >> 1) + (x & y & 1); }               \
    inline T rhadd(T x, T y) { return (x >> 1) + (y >> 1) + ((x | y) & 1); }            \
    inline T popcount(T x) { return __popcll(Unsigned(x)); }                            \
    inline T clz(T x) { return __clzll(Unsigned(x)) - zeros; }                          \
    inline T bitselect(T x, T y, T mask) { return (x & ~mask) | (y & mask); }           \
    inline T mul_hi(T x, T y) {                                                         \
        if (zeros) return ulong(x) * ulong(y) >> (64 - zeros) % 64;                     \
        return T(-1) < T(1) ? __mul64hi(x, y) : __umul64hi(x, y);                       \
    }                                                                                   \
    inline int any(T x) { return Unsigned(x) >> (63 - zeros); }                         \
    inline int all(T x) { return any(x); }                                              \
    inline T rotate(T x, T by) {                                                        \
        const unsigned last = 63 - zeros;                                               \
        return Unsigned(x) << (by & last) | Unsigned(x) >> (-by & last);                \
    }
TW_INTEGER(char, uchar, 56) TW_INTEGER(uchar, uchar, 56)
TW_INTEGER(short, ushort, 48) TW_INTEGER(ushort, ushort, 48)
TW_INTEGER(int, uint, 32) TW_INTEGER(uint, uint, 32)
TW_INTEGER(long, ulong, 0) TW_INTEGER(ulong, ulong, 0)

inline int mul24(int x, int y) { return x * y; }
inline uint mul24(uint x, uint y) { return x * y; }
inline int mad24(int x, int y, int z) { return x * y + z; }
inline uint mad24(uint x, uint y, uint z) { return x * y + z; }

#define TW_RELATION(name, sign) template <class T> auto name(T x, T y) { return +(x sign y); }
TW_RELATION(isequal, ==) TW_RELATION(isnotequal, !=) TW_RELATION(isless, <)
TW_RELATION(islessequal, <=) TW_RELATION(isgreater, >) TW_RELATION(isgreaterequal, >=)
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

enum class Rounding { rtz, rte, rtp, rtn };

// `convert_uchar_sat_rte(x)` arrives as `convert<uchar, true, Rounding::rte>(x)`.
template <class To, bool saturate, Rounding rounding, class From>
To convert(From x) {
    constexpr bool from_float = From(0.5) != From(0), to_float = To(0.5) != To(0);
    if constexpr (from_float && !to_float) {
        if (rounding == Rounding::rte) x = rint(x);
        if (rounding == Rounding::rtp) x = ceil(x);
        if (rounding == Rounding::rtn) x = floor(x);
    }
    if constexpr (saturate) {
        constexpr To high = ULONG_MAX >> (64 - 8 * sizeof(To) + (To(-1) < To(1))), low = ~high;
        if (x != x) return 0;
        if constexpr (from_float) return x <= From(low) ? low : x >= From(high) ? high : To(x);
        else if (x < From(1)) return long(x) < long(low) ? low : To(x);
        else return ulong(x) > ulong(high) ? high : To(x);
    }
    return To(x);
}

}  // namespace opencl
