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

// The video functions work on each half or byte, `x` and `y`, of two words.
#define TW_VIDEO_OF(name, T, count, result, joined) \
    __device__ inline unsigned __v##name##count(unsigned a, unsigned b) { \
        constexpr int bits = 32 / count, top = T(-1) < 0 ? (1 << bits) / 2 - 1 : (1 << bits) - 1; \
        unsigned all = 0; \
        for (int at = 0; at < 32; at += bits) { \
            int x = T(a >> at), y = T(b >> at); \
            all += unsigned(result) joined; \
        } \
        return all; \
    }
#define TW_PLACED % (1u << bits) << at
#define TW_ON_INTS(name, result) \
    TW_VIDEO_OF(name, int16_t, 2, result, TW_PLACED) TW_VIDEO_OF(name, int8_t, 4, result, TW_PLACED)
#define TW_ON_UINTS(name, result) \
    TW_VIDEO_OF(name, uint16_t, 2, result, TW_PLACED) TW_VIDEO_OF(name, uint8_t, 4, result, TW_PLACED)
#define TW_EITHER(name, result) TW_ON_INTS(name##s, result) TW_ON_UINTS(name##u, result)
#define TW_COMPARED(kind, name, op) kind(set##name, x op y) kind(cmp##name, -(x op y))
TW_ON_UINTS(add, x + y) TW_ON_UINTS(addus, min(x + y, top)) TW_ON_INTS(addss, max(min(x + y, top), ~top))
TW_ON_UINTS(sub, x - y) TW_ON_UINTS(subus, max(x - y, 0)) TW_ON_INTS(subss, max(min(x - y, top), ~top))
TW_EITHER(min, min(x, y)) TW_EITHER(max, max(x, y)) TW_EITHER(absdiff, abs(x - y))
TW_EITHER(avg, (x + y + (x + y >= 0)) >> 1) TW_ON_UINTS(haddu, (x + y) >> 1)
TW_COMPARED(TW_ON_UINTS, eq, ==) TW_COMPARED(TW_ON_UINTS, ne, !=)
TW_COMPARED(TW_EITHER, lt, <) TW_COMPARED(TW_EITHER, le, <=)
TW_COMPARED(TW_EITHER, gt, >) TW_COMPARED(TW_EITHER, ge, >=)
#define TW_VIDEOS(count, Signed, Unsigned) \
    TW_VIDEO_OF(sads, Signed, count, abs(x - y), ) TW_VIDEO_OF(sadu, Unsigned, count, abs(x - y), ) \
    __device__ inline unsigned __vneg##count(unsigned a) { return __vsub##count(0, a); } \
    __device__ inline unsigned __vnegss##count(unsigned a) { return __vsubss##count(0, a); } \
    __device__ inline unsigned __vabs##count(unsigned a) { return __vabsdiffs##count(a, 0); } \
    __device__ inline unsigned __vabsss##count(unsigned a) { \
        return __vmaxs##count(a, __vnegss##count(a)); \
    }
TW_VIDEOS(2, int16_t, uint16_t) TW_VIDEOS(4, int8_t, uint8_t)
