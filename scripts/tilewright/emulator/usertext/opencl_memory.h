// OpenCL C's built-ins that move data: vectors, halves, shuffles, and copies by a work-group.

namespace tw_cl {

template <int N, class T>
TW_V vload(size_t index, const T* from) TW_EACH(from[index * N + i], TW_V)
template <int N, class T>
void vstore(TW_V a, size_t index, T* to) {
    for (int i = 0; i < N; i++) to[index * N + i] = a.at[i];
}

// Only ever pointed to. These follow the format's definition, and use no instruction for halves.
struct half { ushort bits; };

inline float from_half(const half* from) {
    const int bits = from->bits, exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = exponent ? ::ldexp(1024.f + fraction, exponent - 25) : ::ldexp(fraction + 0.f, -24);
    if (exponent == 31) size = fraction ? __builtin_nanf("") : __builtin_inff();
    return bits >> 15 ? -size : size;
}

template <Rounding rounding>
void to_half(double x, half* to) {
    const int infinity = 0x7c00, sign = signbit(x) << 15;
    int size = x != x ? 0x7fff : infinity, exponent;
    if (isfinite(x)) {
        // From 65536 on, all values round as one does that is just short of it.
        const double held = clamp(x, -65535., 65535.);
        ::frexp(::fmax(::fabs(held), 0x1p-14), &exponent);
        const int units = convert<int, false, rounding>(::ldexp(held, 11 - exponent));
        size = (exponent + 13) * 1024 + abs(units);
    }
    to->bits = sign | size;
}

// `vloada_half3(i, p)` arrives as `vload_half<3, 4>(i, p)`.
template <int N, int step>
auto vload_half(size_t index, const half* from) {
    if constexpr (N == 1) return from_half(from + index);
    else TW_EACH(from_half(from + index * step + i), Vector<float, N>)
}
template <int N, int step, Rounding rounding, class V>
void vstore_half(V a, size_t index, half* to) {
    for (int i = 0; i < N; i++) to_half<rounding>(lane(a, i), to + index * step + i);
}

template <class T, int M, class Index, int N>
TW_V shuffle(Vector<T, M> a, Vector<Index, N> from) TW_EACH(a.at[from.at[i] % M], TW_V)
template <class T, int M, class Index, int N>
TW_V shuffle2(Vector<T, M> a, Vector<T, M> b, Vector<Index, N> from)
    TW_EACH((from.at[i] & M ? b : a).at[from.at[i] % M], TW_V)

// Each work-item copies its share at once, so others may use it only after the wait.
template <bool gathers, class T>
int async_work_group_strided_copy(T* to, const T* from, size_t count, size_t stride, int) {
    const size_t own = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    for (size_t i = own; i < count; i += blockDim.x * blockDim.y * blockDim.z)
        to[gathers ? i : i * stride] = from[gathers ? i * stride : i];
    return 0;
}
template <class T>
int async_work_group_copy(T* to, const T* from, size_t count, int event) {
    return async_work_group_strided_copy<true>(to, from, count, 1, event);
}
#define tw_cl_wait_group_events(...) ((void)(__VA_ARGS__), __syncthreads())
inline void prefetch(const void*, size_t) {}

}  // namespace tw_cl

namespace opencl {
using tw_cl::half;
typedef int event_t;
}  // namespace opencl
