// CUDA's functions on the parts of words, as PTX defines them.
#pragma once

namespace tw_host {
template <class T> T part(unsigned long long word, int n) { return T(word >> 8 * sizeof(T) * n); }
inline unsigned long long pair(unsigned low, unsigned high) { return high * (1ull << 32) + low; }

template <class A, class B> unsigned dot(unsigned a, unsigned b, unsigned total) {
    for (unsigned n = 0; n < 4 / sizeof(A); n++) total += part<A>(a, n) * part<B>(b, n);
    return total;
}

enum Ending { WRAP, SATURATE, SUM };
template <class T, Ending ending> unsigned video(unsigned a, unsigned b, int (*each)(int, int)) {
    constexpr int count = 1 << 8 * sizeof(T), low = T(-1) < 0 ? -count / 2 : 0;
    unsigned word = 0;
    for (int n = 4 / sizeof(T); n--;) {
        int result = each(part<T>(a, n), part<T>(b, n));
        if (ending == SATURATE) result = max(low, min(result, low + count - 1));
        word = ending == SUM ? word + result : word * count + (result & (count - 1));
    }
    return word;
}
}  // namespace tw_host

inline unsigned __uhadd(unsigned x, unsigned y) { return (0ull + x + y) / 2; }
inline unsigned __urhadd(unsigned x, unsigned y) { return (1ull + x + y) / 2; }
inline int __double2hiint(double x) { return tw_host::bit_cast<int2>(x).y; }
inline int __double2loint(double x) { return tw_host::bit_cast<int2>(x).x; }
inline double __hiloint2double(int high, int low) { return tw_host::bit_cast<double>(int2{low, high}); }

inline unsigned __byte_perm(unsigned x, unsigned y, unsigned s) {
    unsigned word = 0;
    for (int n = 4; n--;) word = word << 8 | tw_host::part<unsigned char>(tw_host::pair(x, y), s >> 4 * n & 7);
    return word;
}
inline unsigned __funnelshift_lc(unsigned x, unsigned y, unsigned n) { return tw_host::pair(x, y) << min(n, 32u) >> 32; }
inline unsigned __funnelshift_rc(unsigned x, unsigned y, unsigned n) { return tw_host::pair(x, y) >> min(n, 32u); }
inline unsigned __funnelshift_l(unsigned x, unsigned y, unsigned n) { return __funnelshift_lc(x, y, n % 32); }
inline unsigned __funnelshift_r(unsigned x, unsigned y, unsigned n) { return __funnelshift_rc(x, y, n % 32); }

#define TW_DOT_PRODUCTS(T, sign, Bytes)                                                                \
    inline T __dp4a(T a, T b, T c) { return tw_host::dot<sign char, sign char>(a, b, c); }             \
    inline T __dp2a_lo(T a, T b, T c) { return tw_host::dot<sign short, sign char>(a, b, c); }         \
    inline T __dp2a_hi(T a, T b, T c) { return tw_host::dot<sign short, sign char>(a, b >> 16, c); }   \
    inline T __dp4a(Bytes a, Bytes b, T c) { return 0u + c + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
TW_DOT_PRODUCTS(int, signed, char4)
TW_DOT_PRODUCTS(unsigned, unsigned, uchar4)

// As templates, they cost little to read where they go unused.
#define TW_VIDEO_OF(name, T, ending, result, ...)                                               \
    template <int = 0> unsigned name(unsigned a, unsigned b __VA_ARGS__) {                      \
        return tw_host::video<T, tw_host::ending>(a, b, [](int x, int y) -> int { return result; }); \
    }
#define TW_VIDEO(name, sign, ...) \
    TW_VIDEO_OF(__v##name##2, sign short, __VA_ARGS__) TW_VIDEO_OF(__v##name##4, sign char, __VA_ARGS__)
#define TW_EITHER(name, ...) TW_VIDEO(name##s, signed, __VA_ARGS__) TW_VIDEO(name##u, unsigned, __VA_ARGS__)
#define TW_ORDERED(name, op) TW_EITHER(set##name, WRAP, x op y) TW_EITHER(cmp##name, WRAP, x op y ? ~0 : 0)
#define TW_SATURATING(name, result, ...) \
    TW_VIDEO(name, signed, WRAP, result, __VA_ARGS__) TW_VIDEO(name##ss, signed, SATURATE, result, __VA_ARGS__)
TW_SATURATING(add, x + y) TW_VIDEO(addus, unsigned, SATURATE, x + y)
TW_SATURATING(sub, x - y) TW_VIDEO(subus, unsigned, SATURATE, x - y)
TW_SATURATING(neg, -x, = 0) TW_SATURATING(abs, abs(x), = 0)
TW_EITHER(min, WRAP, min(x, y)) TW_EITHER(max, WRAP, max(x, y))
TW_EITHER(absdiff, WRAP, abs(x - y)) TW_EITHER(sad, SUM, abs(x - y))
TW_EITHER(avg, WRAP, (x + y) - (x + y) / 2) TW_VIDEO(haddu, unsigned, WRAP, (x + y) / 2)
TW_ORDERED(lt, <) TW_ORDERED(le, <=) TW_ORDERED(gt, >) TW_ORDERED(ge, >=)
TW_VIDEO(seteq, signed, WRAP, x == y) TW_VIDEO(cmpeq, signed, WRAP, x == y ? ~0 : 0)
TW_VIDEO(setne, signed, WRAP, x != y) TW_VIDEO(cmpne, signed, WRAP, x != y ? ~0 : 0)
