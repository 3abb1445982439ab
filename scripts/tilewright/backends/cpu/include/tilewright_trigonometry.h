// sin and cos within 2.5 ULP, and tan, atan and atan2 within 4. A part of tilewright_simd.h.
//
// `paired_sin` and `paired_cos` are for a kernel that takes both of one angle. The compiler then finds
// that they reduce it alike and sum the same two series.
#pragma once

namespace tw::inlined {

// Up to this size, the parts of pi / 2 below are enough to reduce an angle. The library does the rest.
template <class V> constexpr Element<V> largest_angle = can_fuse ? of<V>(0x1p16f, 0x1p32) : of<V>(0x1p10f, 0x1p20);
template <class V> constexpr Element<V> pi = 3.141592653589793;

// x - n * unit * pi / 2. Every part of pi / 2 is positive, so that -0 stays as it is.
template <int unit, class V> TW_INLINE V turned_back(V x, V n) {
    const auto less = [n](V r, Element<V> part) __attribute__((always_inline)) { return fused(n, splat<V>(-unit * part), r); };
    if constexpr (can_fuse) {
        x = less(less(x, of<V>(0x1.921fb4p0f, 0x1.921fb54442d18p0)), of<V>(0x1.4442dp-24f, 0x1.1a62633145c06p-54));
        return less(x, of<V>(0x1.84698ap-48f, 0x1.c1cd129024e09p-107));
    }
    x = less(less(x, of<V>(0x1.92p0f, 0x1.921fb544p0)), of<V>(0x1.fb4p-12f, 0x1.0b4611a6p-34));
    return less(less(x, of<V>(0x1.444p-24f, 0x1.3198a2ep-69)), of<V>(0x1.68c234p-39f, 0x1.b839a252049c1p-104));
}

// sin(r) from (sin(r) / r - 1) / r^2. Adding 0 keeps the sign of a zero r.
template <class V> TW_INLINE V sine_from(V r, V series) { return r + (r * r * r + 0) * series; }

// For |r| <= pi / 2. Rounding must not take it past 1, where acos and sqrt(1 - s * s) would fail.
template <class V> TW_INLINE V half_turn_sine(V r) {
    const V series = polynomial(r * r, {-0.166666582, 0.00833303016, -0.000198068534, 2.59953731e-06},
                                {-0.16666666666666666, 0.008333333333333207, -0.00019841269841212473,
                                 2.7557319211567682e-06, -2.505210690417054e-08, 1.6058940985060815e-10,
                                 -7.643018797747925e-13, 2.721412111151047e-15});
    return within(sine_from(r, series), -1, 1);
}

template <class V> TW_INLINE V usual_sin(V x) {
    const V shifted = x * (1 / pi<V>) + rounder<V>, r = turned_back<2>(x, shifted - rounder<V>);
    return negated_where(half_turn_sine(r), (Bits<V>)shifted << sign_bit<V>);
}

template <class V> TW_INLINE V usual_cos(V x) {
    const V shifted = (x * (1 / pi<V>) + 0.5f) + rounder<V>, r = turned_back<2>(x, shifted - rounder<V> - 0.5f);
    return negated_where(half_turn_sine(r), (Bits<V>)shifted << sign_bit<V>);
}

template <class V> struct Direction {
    V sine, cosine;
};
template <class V> TW_INLINE Direction<V> direction(V x) {
    const V shifted = x * (2 / pi<V>) + rounder<V>, r = turned_back<1>(x, shifted - rounder<V>);
    // Both series are for |r| <= pi / 4.
    const V sine = sine_from(r, horner(r * r, {-0.166666538, 0.00833210628, -0.000195078814},
                                       {-0.1666666666666663, 0.008333333333321839, -0.00019841269829357005,
                                        2.7557313538070063e-06, -2.505073434136432e-08, 1.5895432068637766e-10}));
    const V cosine = 1 + r * r * horner(r * r, {-0.499998778, 0.0416553393, -0.00135859265},
                                        {-0.4999999999999941, 0.04166666666648726, -0.0013888888870542584,
                                         2.4801578631653604e-05, -2.75552395473319e-07, 2.0630465990105774e-09});
    const Bits<V> quarters = (Bits<V>)shifted, odd = quarters << sign_bit<V>;
    const Bits<V> opposite = quarters << (sign_bit<V> - 1) & (Bits<V>)(-V{});
    return {negated_where(where_negative(odd, cosine, sine), opposite),
            negated_where(where_negative(odd, sine, cosine), opposite ^ odd)};
}
template <class V> TW_INLINE V usual_paired_sin(V x) { return direction(x).sine; }
template <class V> TW_INLINE V usual_paired_cos(V x) { return direction(x).cosine; }
template <class V> TW_INLINE V usual_tan(V x) { return direction(x).sine / direction(x).cosine; }

template <class V> TW_INLINE V angle_margin(V x) { return margin_below(largest_angle<V>, x); }
#define TW_OF_ANY_ANGLE(name, plain)                                                                  \
    template <class V> TW_COLD V far_##name(V x, V near) {                                            \
        return fabs(x) <= largest_angle<V> ? near : library::plain(x);                                \
    }                                                                                                 \
    template <class V> TW_INLINE V name(V x) {                                                        \
        const V near = usual_##name(x);                                                               \
        return any_rare(angle_margin(x)) ? far_##name(x, near) : near;                                \
    }
TW_OF_ANY_ANGLE(sin, sin) TW_OF_ANY_ANGLE(cos, cos) TW_OF_ANY_ANGLE(tan, tan)
TW_OF_ANY_ANGLE(paired_sin, sin) TW_OF_ANY_ANGLE(paired_cos, cos)

// The angle of a point with neither coordinate negative, and not both zero or both infinite.
template <class V> TW_INLINE V first_quadrant_angle(V y, V x) {
    const V t = lesser(x, y) / greater(y, x);  // Either passes on a NaN of its second argument.
    // (atan(t) / t - 1) / t^2 in t^2, for t <= 1
    const V series = polynomial(
        t * t, {-0.333331525, 0.199937657, -0.142109826, 0.106656842, -0.0755150765, 0.043203149, -0.0163619574, 0.00291890837},
        {-0.3333333333333186, 0.19999999999755225, -0.14285714271343675, 0.11111110678949657, -0.0909090123818837,
         0.07692212956671084, -0.06665860536422172, 0.058773086159176875, -0.052392361005993024, 0.04673958297414888,
         -0.04092657002659801, 0.034068124829458105, -0.025827201524506814, 0.016978434578977644, -0.009184853666918506,
         0.003856132631478159, -0.001164129598080192, 0.0002230353837113676, -2.025989830507875e-05});
    const V angle = t + t * (t * t * series);
    return y > x ? pi<V> / 2 - angle : y == x ? splat<V>(pi<V> / 4) : angle;
}
template <class V> TW_INLINE V atan(V x) { return copysign(first_quadrant_angle(fabs(x), splat<V>(1)), x); }
template <class V> TW_INLINE V atan2(V y, V x) {
    const V angle = fabs(x) + fabs(y) == 0 ? V{} : first_quadrant_angle(fabs(y), fabs(x));
    return copysign((Comparison<V>)x < 0 ? pi<V> - angle : angle, y);
}

}  // namespace tw::inlined

namespace tw {
inline namespace {
TW_ELEMENTARY(sin) TW_ELEMENTARY(cos) TW_ELEMENTARY(tan) TW_ELEMENTARY(atan) TW_ELEMENTARY(atan2)
TW_BY_REGISTER(paired_sin, inlined::paired_sin) TW_BY_REGISTER(paired_cos, inlined::paired_cos)
}  // namespace
}  // namespace tw
