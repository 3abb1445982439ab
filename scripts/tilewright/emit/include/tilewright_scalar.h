// Support for Tilewright's CPU code: sharing blocks among cores, scratch memory, and the built-in
// functions of CUDA and OpenCL that C lacks. It builds with GCC and Clang on any processor.
#pragma once

extern "C" int omp_get_num_threads() noexcept;

#define TW_INLINE static inline __attribute__((always_inline))

namespace tw {
inline namespace {

// Blocks that a core takes at a time: enough to stream, few enough to even out uneven work.
TW_INLINE int chunk(long long blocks) {
    const long long share = blocks / (32LL * omp_get_num_threads());
    return share < 1 ? 1 : share > (1 << 20) ? 1 << 20 : (int)share;
}

// A core's buffer that is too large for its stack, aligned to a cache line.
template <class T> class Scratch {
  public:
    explicit Scratch(unsigned long long bytes) : memory((char*)__builtin_malloc(bytes + 64)) {
        if (!memory) __builtin_abort();
        data = (T*)__builtin_assume_aligned(memory + (-(__UINTPTR_TYPE__)memory & 63), 64);
    }
    Scratch(const Scratch&) = delete;
    ~Scratch() { __builtin_free(memory); }
    template <class Index> T& operator[](Index index) const { return data[index]; }

  private:
    char* memory;
    T* data;
};

template <class To, class From> TW_INLINE To bitcast(From value) {
    static_assert(sizeof(To) == sizeof(From), "a bitcast keeps the size");
    To result;
    __builtin_memcpy(&result, &value, sizeof result);
    return result;
}

template <class T> TW_INLINE T min(T a, T b) { return b < a ? b : a; }
template <class T> TW_INLINE T max(T a, T b) { return a < b ? b : a; }
template <class T> TW_INLINE T abs(T a) { return a < 0 ? -a : a; }

TW_INLINE float rsqrt(float x) { return 1.0f / __builtin_sqrtf(x); }
TW_INLINE double rsqrt(double x) { return 1.0 / __builtin_sqrt(x); }

#define TW_BIT_FUNCTIONS(T, Unsigned, Wide)                                                      \
    TW_INLINE T mulhi(T a, T b) { return (T)((Wide)a * b >> 8 * sizeof(T)); }                    \
    TW_INLINE T popcount(T a) { return __builtin_popcountll((Unsigned)a); }                      \
    TW_INLINE T clz(T a) { return (a ? __builtin_clzll((Unsigned)a) : 64) - 64 + 8 * sizeof(T); }
TW_BIT_FUNCTIONS(int, unsigned, long long)
TW_BIT_FUNCTIONS(unsigned, unsigned, unsigned long long)
TW_BIT_FUNCTIONS(long long, unsigned long long, __int128)
TW_BIT_FUNCTIONS(unsigned long long, unsigned long long, unsigned __int128)
#undef TW_BIT_FUNCTIONS

// The atomic operations, each as the new value given the old one.
#define TW_OPERATION(Name, result) \
    struct Name { template <class T> static T apply(T old, T value) { return result; } };
TW_OPERATION(Add, old + value)
TW_OPERATION(Min, min(old, value))
TW_OPERATION(Max, max(old, value))
TW_OPERATION(And, old & value)
TW_OPERATION(Or, old | value)
TW_OPERATION(Xor, old ^ value)
TW_OPERATION(Exchange, ((void)old, value))
TW_OPERATION(Inc, old >= value ? 0 : old + 1)
TW_OPERATION(Dec, old == 0 || old > value ? value : old - 1)
#undef TW_OPERATION
struct Cas {
    template <class T> static T apply(T old, T expected, T value) { return old == expected ? value : old; }
};

// For memory that only this core can reach. Returns the old value.
template <class Operation, class T, class... Values> TW_INLINE T update(T* place, Values... values) {
    const T old = *place;
    *place = Operation::apply(old, (T)values...);
    return old;
}

template <class Operation, class T, class... Values> TW_INLINE T atomic(T* place, Values... values) {
    constexpr bool integer = (T)0.5 == 0;
    if constexpr (integer && __is_same(Operation, Add)) {
        return __atomic_fetch_add(place, (T)(values + ...), __ATOMIC_RELAXED);
    } else {
        T old, next;
        __atomic_load(place, &old, __ATOMIC_RELAXED);
        do next = Operation::apply(old, (T)values...);
        while (!__atomic_compare_exchange(place, &old, &next, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
        return old;
    }
}

}  // namespace
}  // namespace tw
