// CUDA's directed roundings, by the processor's own modes.
#pragma once

extern "C" int tw_set_rounding(int) __asm__("fesetround");

namespace tw_host {
#ifdef __aarch64__
enum Mode { _ru = 1 << 22, _rd = 2 << 22, _rz = 3 << 22 };
#else
enum Mode { _rd = 1 << 10, _ru = 2 << 10, _rz = 3 << 10 };
#endif

// Hiding the operands and the result keeps the operation between the two changes of mode.
template <class T> void hide(T& value) { __asm__ volatile("" : "+m"(value) : : "memory"); }
template <class T, class Operation, class... X> T in_mode(Mode mode, Operation operation, X... x) {
    tw_set_rounding(mode);
    (hide(x), ...);
    T result = operation(x...);
    hide(result);
    tw_set_rounding(0);
    return result;
}
}  // namespace tw_host

#define TW_UNARY_IN(mode, T, name, X, result) \
    template <int = 0> T name##mode(X x) { return tw_host::in_mode<T>(tw_host::mode, [](X a) { return T(result); }, x); }
#define TW_BINARY_IN(mode, T, name, op) \
    template <int = 0> T name##mode(T x, T y) { return tw_host::in_mode<T>(tw_host::mode, [](T a, T b) { return a op b; }, x, y); }
#define TW_DIRECTED(mode, T, p)                                                       \
    TW_BINARY_IN(mode, T, p##add, +) TW_BINARY_IN(mode, T, p##sub, -)                 \
    TW_BINARY_IN(mode, T, p##mul, *) TW_BINARY_IN(mode, T, p##div, /)                 \
    TW_UNARY_IN(mode, T, p##rcp, T, 1 / a) TW_UNARY_IN(mode, T, p##sqrt, T, sqrt(a))  \
    TW_UNARY_IN(mode, T, __ll2##T, long long, a) TW_UNARY_IN(mode, T, __ull2##T, unsigned long long, (long double)a)
#define TW_MODE(mode)                                                                  \
    TW_DIRECTED(mode, float, __f) TW_DIRECTED(mode, double, __d)                       \
    TW_UNARY_IN(mode, float, __double2float, double, a)                                \
    TW_UNARY_IN(mode, float, __int2float, int, a) TW_UNARY_IN(mode, float, __uint2float, unsigned, a) \
    template <int = 0> float __fmaf##mode(float x, float y, float z) { return tw_host::in_mode<float>(tw_host::mode, fmaf, x, y, z); }
TW_MODE(_ru) TW_MODE(_rd) TW_MODE(_rz)
