// Operations that round up, down or towards zero. Each rounds to the nearest, finds the sign of
// what that lost, and moves on by one number if need be.

struct __tw_Near {
    double value, lost;  // `lost` has the sign of the exact result less `value`, or is NaN
};
template <class T> __device__ T __tw_ru(__tw_Near near) {
    T value = near.value;
    bool is_low = value == near.value ? near.lost > 0 : value < near.value;
    return is_low ? nextafter(value, T(__builtin_inf())) : value;
}
template <class T> __device__ T __tw_rd(__tw_Near near) { return -__tw_ru<T>({-near.value, -near.lost}); }
template <class T> __device__ T __tw_rz(__tw_Near near) {
    return near.value < 0 || (near.value == 0 && near.lost < 0) ? __tw_ru<T>(near) : __tw_rd<T>(near);
}

// Numbers that cancel give -0 only when rounding down.
__device__ inline __tw_Near __tw_sum(double a, double b, bool is_down) {
    double sum = is_down ? -__dadd_rn(-a, -b) : __dadd_rn(a, b);
    double large = fabs(a) < fabs(b) ? b : a, small = fabs(a) < fabs(b) ? a : b;
    return {sum, __dsub_rn(small, __dsub_rn(sum, large))};
}
// On fractions, so that what was lost can't underflow.
__device__ inline __tw_Near __tw_product(double a, double b) {
    int first, second;
    double product = __dmul_rn(a, b), x = frexp(a, &first), y = frexp(b, &second);
    return {product, fma(x, y, -ldexp(product, -first - second))};
}
__device__ inline __tw_Near __tw_quotient(double a, double b) {
    int first, second;
    double quotient = __ddiv_rn(a, b), x = frexp(a, &first), y = frexp(b, &second);
    return {quotient, fma(-ldexp(quotient, second - first), y, x) * y};
}
__device__ inline __tw_Near __tw_root(double a) {
    double root = __dsqrt_rn(a), scale = a < 1 ? 0x1p300 : 1;
    return {root, fma(-root * scale, root * scale, a * scale * scale)};
}
template <class T> __device__ __tw_Near __tw_whole(T x) {
    return __tw_sum(double(x - (x & 2047)), double(x & 2047), false);
}

#define TW_DIRECTED(T, p, mode, is_down) \
    __device__ inline T p##add##mode(T a, T b) { return __tw##mode<T>(__tw_sum(a, b, is_down)); } \
    __device__ inline T p##sub##mode(T a, T b) { return __tw##mode<T>(__tw_sum(a, -b, is_down)); } \
    __device__ inline T p##mul##mode(T a, T b) { return __tw##mode<T>(__tw_product(a, b)); } \
    __device__ inline T p##div##mode(T a, T b) { return __tw##mode<T>(__tw_quotient(a, b)); } \
    __device__ inline T p##rcp##mode(T a) { return __tw##mode<T>(__tw_quotient(1, a)); } \
    __device__ inline T p##sqrt##mode(T a) { return __tw##mode<T>(__tw_root(a)); } \
    __device__ inline T __ll2##T##mode(long long x) { return __tw##mode<T>(__tw_whole(x)); } \
    __device__ inline T __ull2##T##mode(unsigned long long x) { return __tw##mode<T>(__tw_whole(x)); }
#define TW_MODE(mode, is_down) \
    TW_DIRECTED(float, __f, mode, is_down) TW_DIRECTED(double, __d, mode, is_down) \
    __device__ inline float __fmaf##mode(float a, float b, float c) { \
        return __tw##mode<float>(__tw_sum(double(a) * b, c, is_down)); \
    } \
    __device__ inline float __double2float##mode(double x) { return __tw##mode<float>({x, 0}); } \
    __device__ inline float __int2float##mode(int x) { return __double2float##mode(x); } \
    __device__ inline float __uint2float##mode(unsigned x) { return __double2float##mode(x); }
TW_MODE(_ru, false) TW_MODE(_rd, true) TW_MODE(_rz, false)
