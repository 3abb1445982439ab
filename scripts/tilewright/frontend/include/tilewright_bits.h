// CUDA's functions on the bits and bytes of words. A GPU keeps those in `GPU_FUNCTIONS`.

__device__ inline int __hadd(int a, int b) { return ((long long)a + b) >> 1; }
__device__ inline int __rhadd(int a, int b) { return ((long long)a + b + 1) >> 1; }
__device__ inline unsigned __brev(unsigned bits) {
    bits = (bits & 0x55555555) << 1 | (bits >> 1 & 0x55555555);
    bits = (bits & 0x33333333) << 2 | (bits >> 2 & 0x33333333);
    bits = (bits & 0x0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f);
    bits = (bits & 0x00ff00ff) << 8 | (bits >> 8 & 0x00ff00ff);
    return bits << 16 | bits >> 16;
}
__device__ inline unsigned long long __brevll(unsigned long long bits) {
    return (unsigned long long)__brev(bits) << 32 | __brev(bits >> 32);
}
__device__ inline unsigned __uhadd(unsigned a, unsigned b) { return (a & b) + ((a ^ b) >> 1); }
__device__ inline unsigned __urhadd(unsigned a, unsigned b) { return (a | b) - ((a ^ b) >> 1); }

__device__ inline unsigned long long __tw_pair(unsigned low, unsigned high) {
    return (unsigned long long)high << 32 | low;
}
__device__ inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
__device__ inline int __double2loint(double x) { return __double_as_longlong(x); }
__device__ inline double __hiloint2double(int high, int low) {
    return __longlong_as_double(__tw_pair(low, high));
}

__device__ inline unsigned __tw_byte(unsigned low, unsigned high, unsigned place) {
    return (place & 4 ? high : low) >> 8 * (place & 3) & 255;
}
__device__ inline unsigned __byte_perm(unsigned x, unsigned y, unsigned s) {
    return __tw_byte(x, y, s) | __tw_byte(x, y, s >> 4) << 8 | __tw_byte(x, y, s >> 8) << 16 |
           __tw_byte(x, y, s >> 12) << 24;
}
#define TW_FUNNEL(name, result) \
    __device__ inline unsigned __funnelshift_##name(unsigned low, unsigned high, unsigned n) { \
        return result; \
    }
TW_FUNNEL(l, high << (n & 31) | low >> 1 >> (~n & 31))
TW_FUNNEL(r, low >> (n & 31) | high << 1 << (~n & 31))
TW_FUNNEL(lc, n > 31 ? low : __funnelshift_l(low, high, n))
TW_FUNNEL(rc, n > 31 ? high : __funnelshift_r(low, high, n))

// Part `n` of a word is `T(word >> 8 * sizeof(T) * n)`.
#define TW_DOT_PRODUCTS(T, Byte, Short) \
    __device__ inline T __dp4a(T a, T b, T c) { \
        return c + Byte(a) * Byte(b) + Byte(a >> 8) * Byte(b >> 8) + \
               Byte(a >> 16) * Byte(b >> 16) + Byte(a >> 24) * Byte(b >> 24); \
    } \
    __device__ inline T __dp2a_lo(T a, T b, T c) { \
        return c + Short(a) * Byte(b) + Short(a >> 16) * Byte(b >> 8); \
    } \
    __device__ inline T __dp2a_hi(T a, T b, T c) { return __dp2a_lo(a, b >> 16, c); }
TW_DOT_PRODUCTS(int, int8_t, int16_t) TW_DOT_PRODUCTS(unsigned, uint8_t, uint16_t)
#define TW_PACKED(name, T, A, B) \
    __device__ inline T name(A a, B b, T c) { return name((T&)a, (T&)b, c); }
TW_PACKED(__dp4a, int, char4, char4) TW_PACKED(__dp4a, unsigned, uchar4, uchar4)

// The video functions, which builtins/video.py lowers.
#define TW_VIDEO(name, ...) __device__ unsigned __v##name##2(__VA_ARGS__), __v##name##4(__VA_ARGS__);
#define TW_OF_TWO(name) TW_VIDEO(name, unsigned, unsigned)
#define TW_EITHER(name) TW_OF_TWO(name##s) TW_OF_TWO(name##u)
#define TW_COMPARISONS(p) \
    TW_OF_TWO(p##eq) TW_OF_TWO(p##ne) TW_EITHER(p##lt) TW_EITHER(p##le) TW_EITHER(p##gt) TW_EITHER(p##ge)
TW_VIDEO(abs, unsigned) TW_VIDEO(absss, unsigned) TW_VIDEO(neg, unsigned) TW_VIDEO(negss, unsigned)
TW_OF_TWO(add) TW_OF_TWO(addss) TW_OF_TWO(addus) TW_OF_TWO(sub) TW_OF_TWO(subss) TW_OF_TWO(subus)
TW_OF_TWO(haddu) TW_EITHER(min) TW_EITHER(max) TW_EITHER(absdiff) TW_EITHER(avg) TW_EITHER(sad)
TW_COMPARISONS(set) TW_COMPARISONS(cmp)
