// The routines that verify/original/undefined.py puts where a kernel's result may be undefined.
#pragma once

extern "C" {
[[noreturn]] void tw_fail_at(int site, long long detail);
unsigned char tw_garbage_at(int site, long long detail);  // 0, but in further launches
}

namespace tw {
inline long long inside(long long index, long long size, int site) {
    if (index < 0 || index >= size) tw_fail_at(site, index);
    return index;
}

template <class T> T undefined(T, long long index, int site) {
    using Word = typename tw_host::Bits<sizeof(T)>::Type;
    return tw_host::bit_cast<T>(Word(tw_garbage_at(site, index) * 0x0101010101010101u));
}
inline bool undefined(bool, long long index, int site) { return tw_garbage_at(site, index); }

template <class T> T read_private(T* array, bool* written, long long index, int site) {
    return written[index] ? array[index] : undefined(T(), index, site);
}

template <class T, class Value>
void write_private(T* array, bool* written, long long index, Value value) {
    array[index] = value;
    written[index] = true;
}

// A GPU saturates, to 32 bits at least. `volatile` keeps the host's compiler from doing the same.
template <class To, class From> To converted(From value, To low, To high, int site) {
    if (trunc(value) >= From(low) && value < From(high / 2 + 1) * 2) return To(value);
    volatile From opaque = value;
    if (tw_garbage_at(site, 0)) return To(opaque);
    constexpr int bits = sizeof(To) == 8 ? 64 : 32;
    constexpr unsigned long long sign = 1ull << (bits - 1);
    const unsigned long long least = low ? -sign : 0, most = low ? sign - 1 : 2 * sign - 1;
    if (value != value) return To(sizeof(From) == 8 || bits == 64 ? sign : 0);
    if (value <= (low ? -From(sign) : 0)) return To(least);
    return value >= From(most) ? To(most) : To((long long)value);  // a narrow type's low bits
}

// A GPU shifts every bit out, where a CPU takes the count modulo the width.
template <class T> T shifted(T value, T count, bool left, int site) {
    constexpr unsigned width = 8 * sizeof(T);
    unsigned places = count;
    if (places >= width && !tw_garbage_at(site, count)) return left ? 0 : value >> (width - 1) >> 1;
    return left ? value << places % width : value >> places % width;
}
}  // namespace tw
