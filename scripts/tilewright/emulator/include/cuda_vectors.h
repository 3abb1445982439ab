// CUDA's vector structs, with CUDA's alignments.
#pragma once

#define TW_VECTORS(name, T)                                                        \
    struct name##1 { T x; };                                                       \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };                             \
    struct name##3 { T x, y, z; };                                                 \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };  \
    inline name##1 make_##name##1(T x) { return {x}; }                             \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }                     \
    inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }             \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

TW_VECTORS(char, signed char)
TW_VECTORS(uchar, unsigned char)
TW_VECTORS(short, short)
TW_VECTORS(ushort, unsigned short)
TW_VECTORS(int, int)
TW_VECTORS(uint, unsigned)
TW_VECTORS(long, long)
TW_VECTORS(ulong, unsigned long)
TW_VECTORS(longlong, long long)
TW_VECTORS(ulonglong, unsigned long long)
TW_VECTORS(float, float)
TW_VECTORS(double, double)
#undef TW_VECTORS

#define TW_WIDE_VECTOR(name, T, bytes)                          \
    struct alignas(bytes) name##4_##bytes##a { T x, y, z, w; }; \
    inline name##4_##bytes##a make_##name##4_##bytes##a(T x, T y, T z, T w) { return {x, y, z, w}; }
#define TW_WIDE_VECTORS(name, T) TW_WIDE_VECTOR(name, T, 16) TW_WIDE_VECTOR(name, T, 32)
TW_WIDE_VECTORS(double, double) TW_WIDE_VECTORS(long, long) TW_WIDE_VECTORS(ulong, unsigned long)
TW_WIDE_VECTORS(longlong, long long) TW_WIDE_VECTORS(ulonglong, unsigned long long)

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 from) : x(from.x), y(from.y), z(from.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
};
