// What cuda_fp16.h and cuda_bf16.h share. Every operation is done in double and rounded once.
#pragma once

#define TW_OPERATOR(T, op, name)                                                    \
    inline T operator op(const T& a, const T& b) { return double(a) op double(b); } \
    inline T& operator op##=(T& a, const T& b) { return a = a op b; }               \
    inline T __h##name(T a, T b) { return a op b; }                                 \
    inline T __h##name##_rn(T a, T b) { return a op b; }                            \
    inline T##2 __h##name##2_rn(T##2 a, T##2 b) { return {a.x op b.x, a.y op b.y}; } \
    inline T __h##name##_sat(T a, T b) { return __saturatef(a op b); }              \
    inline T##2 operator op(const T##2& a, const T##2& b) { return {a.x op b.x, a.y op b.y}; } \
    inline T##2& operator op##=(T##2& a, const T##2& b) { return a = a op b; }      \
    inline T##2 __h##name##2(T##2 a, T##2 b) { return a op b; }
#define TW_COMPARISON(T, op, name)                                                      \
    inline bool operator op(const T& a, const T& b) { return float(a) op float(b); }    \
    inline bool __h##name(T a, T b) { return a op b && a.is_number() && b.is_number(); } \
    inline T##2 __h##name##2(T##2 a, T##2 b) { return {__h##name(a.x, b.x), __h##name(a.y, b.y)}; } \
    inline bool __hb##name##2(T##2 a, T##2 b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }
#define TW_FUNCTION(T, name, function)                       \
    inline T h##name(T a) { return function(double(a)); }    \
    inline T##2 h2##name(T##2 a) { return {h##name(a.x), h##name(a.y)}; }
#define TW_ROUNDING(T, word, mode, whole)                                                 \
    inline T __float2##word##mode(float x) {                                              \
        return __ushort_as_##word(T::Format::rounded(x, [](double y) { return whole(y); })); \
    }                                                                                     \
    inline T __int2##word##mode(int x) {                                                  \
        return __ushort_as_##word(T::Format::rounded(x, [](double y) { return whole(y); })); \
    }                                                                                     \
    inline int __##word##2int##mode(T x) { return __float2int##mode(x); }                 \
    inline unsigned __##word##2uint##mode(T x) { return __float2uint##mode(x); }

#define TW_SMALL_FLOAT(T, word, Bits)                                                          \
    struct T##_raw { unsigned short x; };                                                      \
    struct T {                                                                                 \
        using Format = tw_host::Bits;                                                          \
        unsigned short bits;                                                                   \
        T() = default;                                                                         \
        template <class X, class = decltype(double(X()))> T(X x) : bits(Format::nearest(x)) {} \
        T(const T##_raw& raw) : bits(raw.x) {}                                                 \
        operator T##_raw() const { return {bits}; }                                            \
        operator float() const { return Format::value(bits); }                                 \
        bool is_number() const { return (bits & 0x7fff) <= Format::infinity; }                 \
    };                                                                                         \
    struct alignas(4) T##2 {                                                                   \
        T x, y;                                                                                \
        T##2() = default;                                                                      \
        T##2(const T& x, const T& y) : x(x), y(y) {}                                           \
    };                                                                                         \
    inline bool __hneu(T a, T b) { return float(a) != float(b); }                              \
    inline T __ushort_as_##word(unsigned short bits) { return tw_host::bit_cast<T>(bits); }    \
    inline T __short_as_##word(short bits) { return tw_host::bit_cast<T>(bits); }              \
    inline unsigned short __##word##_as_ushort(T x) { return x.bits; }                         \
    inline short __##word##_as_short(T x) { return x.bits; }                                   \
    inline float __##word##2float(T x) { return x; }                                           \
    inline T __float2##word(float x) { return x; }                                             \
    inline T __double2##word(double x) { return x; }                                           \
    inline T __uint2##word##_rn(unsigned x) { return x; }                                      \
    inline T __short2##word##_rn(short x) { return x; }                                        \
    inline T __ushort2##word##_rn(unsigned short x) { return x; }                              \
    TW_ROUNDING(T, word, _rn, rint) TW_ROUNDING(T, word, _rz, trunc)                           \
    TW_ROUNDING(T, word, _rd, floor) TW_ROUNDING(T, word, _ru, ceil)                           \
    inline T##2 make_##word##2(T x, T y) { return {x, y}; }                                    \
    inline T##2 __halves2##word##2(T x, T y) { return {x, y}; }                                \
    inline T##2 __##word##2##word##2(T x) { return {x, x}; }                                   \
    inline T##2 __float2##word##2_rn(float x) { return {x, x}; }                               \
    inline T##2 __floats2##word##2_rn(float x, float y) { return {x, y}; }                     \
    inline T##2 __float22##word##2_rn(float2 a) { return {a.x, a.y}; }                         \
    inline float2 __##word##22float2(T##2 a) { return {a.x, a.y}; }                            \
    inline T __low2##word(T##2 a) { return a.x; }                                              \
    inline T __high2##word(T##2 a) { return a.y; }                                             \
    inline T##2 __low2##word##2(T##2 a) { return {a.x, a.x}; }                                 \
    inline T##2 __high2##word##2(T##2 a) { return {a.y, a.y}; }                                \
    inline T##2 __lows2##word##2(T##2 a, T##2 b) { return {a.x, b.x}; }                        \
    inline T##2 __highs2##word##2(T##2 a, T##2 b) { return {a.y, b.y}; }                       \
    inline T##2 __lowhigh2highlow(T##2 a) { return {a.y, a.x}; }                               \
    inline float __low2float(T##2 a) { return a.x; }                                           \
    inline float __high2float(T##2 a) { return a.y; }                                          \
    TW_OPERATOR(T, +, add) TW_OPERATOR(T, -, sub) TW_OPERATOR(T, *, mul) TW_OPERATOR(T, /, div) \
    TW_COMPARISON(T, ==, eq) TW_COMPARISON(T, !=, ne) TW_COMPARISON(T, <, lt)                  \
    TW_COMPARISON(T, <=, le) TW_COMPARISON(T, >, gt) TW_COMPARISON(T, >=, ge)                  \
    inline T##2 __h2div(T##2 a, T##2 b) { return a / b; }                                      \
    inline T operator-(const T& a) { return __ushort_as_##word(a.bits ^ 0x8000); }             \
    inline T##2 operator-(const T##2& a) { return {-a.x, -a.y}; }                              \
    inline T& operator++(T& a) { return a += T(1); }                                           \
    inline T& operator--(T& a) { return a -= T(1); }                                           \
    inline T operator++(T& a, int) { T old = a; return ++a, old; }                             \
    inline T operator--(T& a, int) { T old = a; return --a, old; }                             \
    inline T __hneg(T a) { return -a; }                                                        \
    inline T##2 __hneg2(T##2 a) { return -a; }                                                 \
    inline T __habs(T a) { return __ushort_as_##word(a.bits & 0x7fff); }                       \
    inline T##2 __habs2(T##2 a) { return {__habs(a.x), __habs(a.y)}; }                         \
    inline T __hmin(T a, T b) { return fminf(a, b); }                                          \
    inline T __hmax(T a, T b) { return fmaxf(a, b); }                                          \
    inline T##2 __hmin2(T##2 a, T##2 b) { return {__hmin(a.x, b.x), __hmin(a.y, b.y)}; }       \
    inline T##2 __hmax2(T##2 a, T##2 b) { return {__hmax(a.x, b.x), __hmax(a.y, b.y)}; }       \
    inline T __hfma(T a, T b, T c) { return fma(double(a), double(b), double(c)); }            \
    inline T##2 __hfma2(T##2 a, T##2 b, T##2 c) {                                              \
        return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};                                 \
    }                                                                                          \
    inline T __hfma_relu(T a, T b, T c) {                                                      \
        const T sum = __hfma(a, b, c);                                                         \
        return sum.is_number() && sum.bits >> 15 ? T(0) : sum;                                 \
    }                                                                                          \
    inline T##2 __hfma2_relu(T##2 a, T##2 b, T##2 c) {                                         \
        return {__hfma_relu(a.x, b.x, c.x), __hfma_relu(a.y, b.y, c.y)};                       \
    }                                                                                          \
    inline bool __hisnan(T a) { return !a.is_number(); }                                       \
    inline int __hisinf(T a) { return isinf(float(a)) ? (a.bits >> 15 ? -1 : 1) : 0; }         \
    TW_FUNCTION(T, sqrt, sqrt) TW_FUNCTION(T, rsqrt, rsqrt) TW_FUNCTION(T, rcp, 1 /)           \
    TW_FUNCTION(T, exp, exp) TW_FUNCTION(T, exp2, exp2) TW_FUNCTION(T, exp10, exp10)           \
    TW_FUNCTION(T, log, log) TW_FUNCTION(T, log2, log2) TW_FUNCTION(T, log10, log10)           \
    TW_FUNCTION(T, sin, sin) TW_FUNCTION(T, cos, cos) TW_FUNCTION(T, tanh, tanh)               \
    TW_FUNCTION(T, floor, floor) TW_FUNCTION(T, ceil, ceil) TW_FUNCTION(T, trunc, trunc)       \
    TW_FUNCTION(T, rint, rint)                                                                 \
    TW_INLINED T##2 atomicAdd(T##2* place, T##2 value) {                                       \
        return {atomicAdd(&place->x, value.x), atomicAdd(&place->y, value.y)};                 \
    }
