// Half and bfloat16 as bits. These go by the formats' definitions, unlike the code that we emit.
#pragma once

namespace tw_host {
template <int fraction_bits> struct Format {
    static constexpr int bias = (1 << (14 - fraction_bits)) - 1, one = 1 << fraction_bits;
    static constexpr int infinity = 0x8000 - one;

    static double power_of_two(int exponent) { return bit_cast<double>((exponent + 1023LL) << 52); }

    static float value(unsigned short bits) {
        const int size = bits & 0x7fff, exponent = size >> fraction_bits;
        const int units = exponent ? one + size % one : size;
        float found = units * power_of_two((exponent ? exponent : 1) - bias - fraction_bits);
        if (size >= infinity) found = size == infinity ? __builtin_inff() : __builtin_nanf("");
        return bits >> 15 ? -found : found;
    }

    // `whole` rounds a number of the format's units.
    template <class Whole> static unsigned short rounded(double x, Whole whole) {
        if (x != x) return 0x7fff;
        int exponent = (bit_cast<long long>(x) >> 52 & 0x7ff) - 1023;
        exponent = max(min(exponent, bias + 1), 1 - bias);
        const double units = fabs(whole(x * power_of_two(fraction_bits - exponent)));
        int size = fmin((exponent + bias - 1) * one + units, infinity);
        // Rounding towards zero stops at the greatest number.
        if (size == infinity && !isinf(x) && !whole(copysign(0.75, x))) size--;
        return size | signbit(x) << 15;
    }

    static unsigned short nearest(double x) { return rounded(x, [](double y) { return rint(y); }); }
};
using Half = Format<10>;
using Bfloat16 = Format<7>;
}  // namespace tw_host
