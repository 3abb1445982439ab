// Draws intervals, and numbers within them. Each operation on the numbers must land in its interval.
#include "tilewright_spans.h"

namespace {

unsigned long long state = 1;
long long below(long long count) { return ((state = state * 6364136223846793005ULL + 1) >> 33) % count; }

template <class T> struct Drawn {
    T value;
    tw::Span span;
    Drawn() {
        const unsigned long long top = 1ULL << (8 * sizeof(T) - 1), centres[] = {0, 0, 0, 15, 1ULL << 4 * sizeof(T), top};
        const T ends[] = {(T)(centres[below(6)] + below(41) - 20), (T)(centres[below(6)] + below(41) - 20)};
        const T low = below(3) ? ends[0] : tw::min(ends[0], ends[1]), high = tw::max(low, (T)(below(3) ? tw::sum<T>(low, below(3) * below(9)) : ends[1]));
        const T choices[] = {low, high, (T)(low + ((unsigned long long)high - low) / 2 % top)};
        value = tw::min(tw::max(choices[below(3)], low), high);
        span = tw::hull(tw::only(low), tw::only(high));
    }
};

int wrong, exact;

template <class T> void expect(T value, tw::Span span) {
    wrong += !span.meets({(long long)value, (long long)value});
    exact += span.low == span.high;
}

template <class T> void try_type() {
    using Wide = unsigned long long;
    const Drawn<T> one, other;
    const T a = one.value, b = other.value;
    const tw::Span x = one.span, y = other.span;
    expect<T>((Wide)a + b, tw::add<T>(x, y)), expect<T>((Wide)a - b, tw::subtract<T>(x, y)), expect<T>((Wide)a * b, tw::multiply<T>(x, y));
    expect<T>(a & b, tw::mask<T>(x, y)), expect(tw::min(a, b), tw::least<T>(x, y)), expect(tw::max(a, b), tw::most<T>(x, y));
    if (b && b != (T)-1) expect<T>(a / b, tw::divide<T>(x, y)), expect<T>(a % b, tw::remainder<T>(x, y));
    if ((Wide)b < 8 * sizeof(T)) expect<T>((Wide)a << b, tw::shift_left<T>(x, y)), expect<T>(a >> b, tw::shift_right<T>(x, y));
    expect(a < b, tw::below(x, y)), expect(a <= b, tw::at_most(x, y)), expect(a == b, tw::equal(x, y)), expect(a != b, tw::unequal(x, y));
    expect(a < b ? a : b, tw::chosen(tw::below(x, y), x, y));
    expect((int)a, tw::fitted<int>(x)), expect((unsigned)a, tw::fitted<unsigned>(x)), expect((Wide)a, tw::fitted<Wide>(x));
}

}  // namespace

extern "C" void try_spans(int rounds, int* counts) {
    for (int n = 0; n < rounds; n++) try_type<int>(), try_type<unsigned>(), try_type<long long>(), try_type<unsigned long long>();
    counts[0] = wrong, counts[1] = exact;
}
