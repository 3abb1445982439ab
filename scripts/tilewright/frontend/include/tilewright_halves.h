// What cuda_fp16.h and cuda_bf16.h share. Each operation computes in float and rounds once.
#pragma once

#define TW_HALF_OPERATOR(H, H2, op, name) \
    __device__ inline H operator op(const H& a, const H& b) { return float(a) op float(b); } \
    __device__ inline H2 operator op(const H2& a, const H2& b) { return {a.x op b.x, a.y op b.y}; } \
    __device__ inline H& operator op##=(H& a, const H& b) { return a = a op b; } \
    __device__ inline H2& operator op##=(H2& a, const H2& b) { return a = a op b; } \
    __device__ inline H __h##name(H a, H b) { return a op b; } \
    __device__ inline H2 __h##name##2(H2 a, H2 b) { return a op b; }

// Division has none of these.
#define TW_HALF_FORMS(H, H2, op, name) \
    __device__ inline H __h##name##_rn(H a, H b) { return a op b; } \
    __device__ inline H2 __h##name##2_rn(H2 a, H2 b) { return a op b; } \
    __device__ inline H __h##name##_sat(H a, H b) { return __saturatef(a op b); }

#define TW_HALF_RELATION(H, op, name) \
    __device__ inline bool operator op(const H& a, const H& b) { return float(a) op float(b); } \
    __device__ inline bool __h##name(H a, H b) { return a op b; }

#define TW_HALF_PAIRS(H2, name) \
    __device__ inline H2 __h##name##2(H2 a, H2 b) { \
        return {float(__h##name(a.x, b.x)), float(__h##name(a.y, b.y))}; \
    } \
    __device__ inline bool __hb##name##2(H2 a, H2 b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }

#define TW_HALF_TO_INTEGERS(H, name, mode) \
    __device__ inline int __##name##2int##mode(H a) { return __float2int##mode(a); } \
    __device__ inline unsigned __##name##2uint##mode(H a) { return __float2uint##mode(a); }

#define TW_HALF_FUNCTION(H, H2, one, two, in_float) \
    __device__ inline H one(H a) { return in_float(float(a)); } \
    __device__ inline H2 two(H2 a) { return {one(a.x), one(a.y)}; }
#define TW_HALF_MATH(H, H2, name) TW_HALF_FUNCTION(H, H2, h##name, h2##name, name##f)

#define TW_HALF_SHUFFLE(H, H2, name, Lane) \
    __device__ H name(unsigned, H, Lane, int = 32); \
    __device__ H2 name(unsigned, H2, Lane, int = 32);

#define TW_HALF_FROM(H, Bits, T) \
    __device__ H(T value) : __x(Bits(float(value))) {} \
    __device__ H(unsigned T value) : __x(Bits(float(value))) {}

#define TW_HALVES(H, H2, Bits, Wide, name) \
    struct H##_raw { unsigned short x; }; \
    struct H { \
        Bits __x; \
        H() = default; \
        __device__ H(float value) : __x(Bits(value)) {} \
        __device__ H(double value) : __x(Bits(value)) {} \
        TW_HALF_FROM(H, Bits, short) TW_HALF_FROM(H, Bits, int) \
        TW_HALF_FROM(H, Bits, long) TW_HALF_FROM(H, Bits, long long) \
        __device__ H(const H##_raw& raw) : __x(__builtin_bit_cast(Bits, raw.x)) {} \
        __device__ operator H##_raw() const { return {__builtin_bit_cast(unsigned short, __x)}; } \
        __device__ operator float() const { return __x; } \
    }; \
    struct __align__(4) H2 { \
        H x, y; \
        H2() = default; \
        __device__ H2(const H& x, const H& y) : x(x), y(y) {} \
    }; \
    TW_HALF_OPERATOR(H, H2, +, add) TW_HALF_OPERATOR(H, H2, -, sub) \
    TW_HALF_OPERATOR(H, H2, *, mul) TW_HALF_OPERATOR(H, H2, /, div) \
    TW_HALF_RELATION(H, ==, eq) TW_HALF_RELATION(H, <, lt) TW_HALF_RELATION(H, <=, le) \
    TW_HALF_RELATION(H, >, gt) TW_HALF_RELATION(H, >=, ge) TW_HALF_RELATION(H, !=, neu) \
    __device__ inline bool __hne(H a, H b) { return a < b || a > b; } \
    __device__ inline bool __hisnan(H a) { return a != a; } \
    __device__ inline int __hisinf(H a) { return isinf(float(a)) ? (float(a) < 0 ? -1 : 1) : 0; } \
    TW_HALF_FORMS(H, H2, +, add) TW_HALF_FORMS(H, H2, -, sub) TW_HALF_FORMS(H, H2, *, mul) \
    TW_HALF_PAIRS(H2, eq) TW_HALF_PAIRS(H2, ne) TW_HALF_PAIRS(H2, lt) \
    TW_HALF_PAIRS(H2, le) TW_HALF_PAIRS(H2, gt) TW_HALF_PAIRS(H2, ge) \
    __device__ inline H& operator++(H& a) { return a += H(1); } \
    __device__ inline H& operator--(H& a) { return a -= H(1); } \
    __device__ inline H operator++(H& a, int) { H old = a; return ++a, old; } \
    __device__ inline H operator--(H& a, int) { H old = a; return --a, old; } \
    TW_HALF_MATH(H, H2, exp10) TW_HALF_MATH(H, H2, log10) TW_HALF_MATH(H, H2, tanh) \
    TW_HALF_FUNCTION(H, H2, __hneg, __hneg2, -) TW_HALF_FUNCTION(H, H2, __habs, __habs2, fabsf) \
    __device__ inline H operator-(const H& a) { return __hneg(a); } \
    __device__ inline H2 operator-(const H2& a) { return __hneg2(a); } \
    TW_HALF_MATH(H, H2, sqrt) TW_HALF_MATH(H, H2, rsqrt) TW_HALF_MATH(H, H2, exp) \
    TW_HALF_MATH(H, H2, exp2) TW_HALF_MATH(H, H2, log) TW_HALF_MATH(H, H2, log2) \
    TW_HALF_MATH(H, H2, sin) TW_HALF_MATH(H, H2, cos) TW_HALF_MATH(H, H2, floor) \
    TW_HALF_MATH(H, H2, ceil) TW_HALF_MATH(H, H2, trunc) TW_HALF_MATH(H, H2, rint) \
    TW_HALF_FUNCTION(H, H2, hrcp, h2rcp, 1.0f /) \
    __device__ inline H __hmax(H a, H b) { return fmaxf(a, b); } \
    __device__ inline H __hmin(H a, H b) { return fminf(a, b); } \
    __device__ inline H2 __hmax2(H2 a, H2 b) { return {__hmax(a.x, b.x), __hmax(a.y, b.y)}; } \
    __device__ inline H2 __hmin2(H2 a, H2 b) { return {__hmin(a.x, b.x), __hmin(a.y, b.y)}; } \
    __device__ inline H2 __h2div(H2 a, H2 b) { return a / b; } \
    __device__ inline H __hfma(H a, H b, H c) { \
        return fma(Wide(float(a)), Wide(float(b)), Wide(float(c))); \
    } \
    __device__ inline H2 __hfma2(H2 a, H2 b, H2 c) { \
        return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; \
    } \
    __device__ inline H __hfma_relu(H a, H b, H c) { \
        H sum = __hfma(a, b, c); \
        return float(sum) <= 0 ? H(0) : sum; \
    } \
    __device__ inline H2 __hfma2_relu(H2 a, H2 b, H2 c) { \
        return {__hfma_relu(a.x, b.x, c.x), __hfma_relu(a.y, b.y, c.y)}; \
    } \
    __device__ inline H __float2##name(float a) { return a; } \
    __device__ inline H __float2##name##_rn(float a) { return a; } \
    __device__ inline H __double2##name(double a) { return a; } \
    __device__ inline H __int2##name##_rn(int a) { return a; } \
    __device__ inline float __##name##2float(H a) { return a; } \
    __device__ inline H __uint2##name##_rn(unsigned a) { return a; } \
    __device__ inline H __short2##name##_rn(short a) { return a; } \
    __device__ inline H __ushort2##name##_rn(unsigned short a) { return a; } \
    TW_HALF_TO_INTEGERS(H, name, _rn) TW_HALF_TO_INTEGERS(H, name, _rz) \
    TW_HALF_TO_INTEGERS(H, name, _rd) TW_HALF_TO_INTEGERS(H, name, _ru) \
    __device__ inline H2 __float2##name##2_rn(float a) { return {a, a}; } \
    __device__ inline H2 __floats2##name##2_rn(float a, float b) { return {a, b}; } \
    __device__ inline H2 __float22##name##2_rn(float2 a) { return {a.x, a.y}; } \
    __device__ inline float2 __##name##22float2(H2 a) { return make_float2(a.x, a.y); } \
    __device__ inline H2 __##name##2##name##2(H a) { return {a, a}; } \
    __device__ inline H2 __halves2##name##2(H a, H b) { return {a, b}; } \
    __device__ inline H2 make_##name##2(H a, H b) { return {a, b}; } \
    __device__ inline H __low2##name(H2 a) { return a.x; } \
    __device__ inline H __high2##name(H2 a) { return a.y; } \
    __device__ inline H2 __low2##name##2(H2 a) { return {a.x, a.x}; } \
    __device__ inline H2 __high2##name##2(H2 a) { return {a.y, a.y}; } \
    __device__ inline H2 __lows2##name##2(H2 a, H2 b) { return {a.x, b.x}; } \
    __device__ inline H2 __highs2##name##2(H2 a, H2 b) { return {a.y, b.y}; } \
    __device__ inline H2 __lowhigh2highlow(H2 a) { return {a.y, a.x}; } \
    __device__ inline float __low2float(H2 a) { return a.x; } \
    __device__ inline float __high2float(H2 a) { return a.y; } \
    __device__ inline unsigned short __##name##_as_ushort(H a) { return (unsigned short&)a.__x; } \
    __device__ inline short __##name##_as_short(H a) { return (short&)a.__x; } \
    __device__ inline H __ushort_as_##name(unsigned short a) { \
        H result; \
        result.__x = (Bits&)a; \
        return result; \
    } \
    __device__ inline H __short_as_##name(short a) { return __ushort_as_##name(a); } \
    TW_HALF_SHUFFLE(H, H2, __shfl_sync, int) TW_HALF_SHUFFLE(H, H2, __shfl_xor_sync, int) \
    TW_HALF_SHUFFLE(H, H2, __shfl_up_sync, unsigned) \
    TW_HALF_SHUFFLE(H, H2, __shfl_down_sync, unsigned) \
    __device__ Bits atomicAdd(Bits*, Bits); \
    __device__ inline H atomicAdd(H* address, H value) { \
        value.__x = atomicAdd(&address->__x, value.__x); \
        return value; \
    } \
    __device__ inline H2 atomicAdd(H2* address, H2 value) { \
        return {atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y)}; \
    }
