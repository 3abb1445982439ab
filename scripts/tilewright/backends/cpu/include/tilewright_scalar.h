// Support for Tilewright's CPU code: sharing blocks among cores, scratch memory, and the built-in
// functions of CUDA and OpenCL that C lacks. It builds with GCC and Clang on any processor.
#pragma once

extern "C" int omp_get_num_threads() noexcept;
extern "C" int omp_get_thread_num() noexcept;
extern "C" int pthread_atfork(void (*)(), void (*)(), void (*)()) noexcept;

// For `printf` and `assert`. <stdio.h> would bring macros, which the kernel's names may meet.
extern "C" int tilewright_fflush(void*) __asm__("fflush");
extern "C" int tilewright_dprintf(int, const char*, ...) __asm__("dprintf");
#define tw_print __builtin_printf
#define tw_flush() tilewright_fflush(nullptr)
#define tw_stop(message) (tw_flush(), tilewright_dprintf(2, "%s\n", message), __builtin_abort())

// One flag for the whole process, so that a kernel that is first loaded after a fork sees it too.
inline __attribute__((visibility("default"))) bool tilewright_has_forked = false;

#define TW_INLINE static inline __attribute__((always_inline))

namespace tw {
inline namespace {

[[maybe_unused]] const int watches_forks = pthread_atfork(nullptr, nullptr, [] { tilewright_has_forked = true; });

// After a fork, GCC's OpenMP would wait for ever for the parent's pool of threads. A region that
// is nested in another doesn't use the pool. GCC fails to force-inline regions that are empty.
template <class Work> static inline void on_all_cores(Work work, bool is_shared = true) {
    if (tilewright_has_forked) {
#pragma omp parallel num_threads(1)
#pragma omp parallel if (is_shared)
        work();
    } else {
#pragma omp parallel if (is_shared)
        work();
    }
}

// Blocks that a core takes at a time: enough to stream, few enough to even out uneven work.
TW_INLINE int chunk(long long blocks) {
    const long long share = blocks / (32LL * omp_get_num_threads());
    return share < 1 ? 1 : share > (1 << 20) ? 1 << 20 : (int)share;
}

template <class T> TW_INLINE long long trips(T count) { return count > 0 ? count : 0; }

// One of `parts` equal runs of a kernel's blocks.
struct Part {
    long long number, parts;

    struct Blocks {
        long long at, last;
        Blocks begin() const { return *this; }
        long long end() const { return last; }
        bool operator!=(long long end) const { return at < end; }
        void operator++() { at++; }
        long long operator*() const { return at; }
    };
    Blocks of(long long blocks) const { return {blocks * number / parts, blocks * (number + 1) / parts}; }
};

// A block runs about `each` instructions. Waking the other cores takes as long as a few thousand.
template <class Work> static inline void in_parts(long long blocks, long long each, Work work) {
    if (blocks <= 1 || blocks <= 6000 / each) return work(Part{0, 1});
    on_all_cores([&] {
        const int cores = omp_get_num_threads();
        if (blocks <= 250000 / each * cores) return work(Part{omp_get_thread_num(), cores});
        const int parts = 32 * cores;  // A long call must not wait for a core that is held up.
#pragma omp for schedule(dynamic) nowait
        for (int part = 0; part < parts; part++) work(Part{part, parts});
    });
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

// Integers wrap, as on a GPU.
template <class T> TW_INLINE T sum(T a, T b) {
    if constexpr ((T)0.5 == 0) return (T)((unsigned long long)a + b);
    else return a + b;
}
#define TW_ABS(T, Unsigned) TW_INLINE T abs(T a) { return a < 0 ? (T)-(Unsigned)a : a; }
TW_ABS(int, unsigned)
TW_ABS(long long, unsigned long long)

// Hides where a number or a vector comes from, so that no compiler flag can fuse the operations on
// either side of it. This takes no instruction where one register holds the value.
template <class T> TW_INLINE T opaque(T value) {
    [[maybe_unused]] constexpr bool is_number = __is_same(T, float) || __is_same(T, double);
    if constexpr (!is_number && sizeof value <= 8) __asm__("" : "+r"(value)); else
#if defined(__AVX512VL__)
    if constexpr (is_number || (sizeof value >= 16 && sizeof value <= 64)) __asm__("" : "+v"(value)); else
#elif defined(__AVX__)
    if constexpr (is_number || sizeof value == 16 || sizeof value == 32) __asm__("" : "+x"(value)); else
#elif defined(__x86_64__)
    if constexpr (is_number || sizeof value == 16) __asm__("" : "+x"(value)); else
#elif defined(__aarch64__)
    if constexpr (sizeof value <= 16) __asm__("" : "+w"(value)); else
#endif
    __asm__("" : "+m"(value));
    return value;
}
template <class T> TW_INLINE T add_rn(T a, T b) { return opaque(opaque(a) + opaque(b)); }
template <class T> TW_INLINE T sub_rn(T a, T b) { return opaque(opaque(a) - opaque(b)); }
template <class T> TW_INLINE T mul_rn(T a, T b) { return opaque(opaque(a) * opaque(b)); }
template <class T> TW_INLINE T div_rn(T a, T b) { return opaque(opaque(a) / opaque(b)); }

TW_INLINE float rsqrt(float x) { return 1.0f / __builtin_sqrtf(x); }
TW_INLINE double rsqrt(double x) { return 1.0 / __builtin_sqrt(x); }
TW_INLINE float rsqrt_rn(float x) { return (float)rsqrt((double)x); }

// Half and bfloat16 are held as their bits. These work on one number or on a vector of them, with
// `Float` and `Word` 32 bits wide, and round to the nearest, ties to even.
template <class Float, class Word> TW_INLINE Float half_value(Word bits) {
    const Word size = (bits & 0x7fff) << 13;
    const Word tiny = bitcast<Word>(bitcast<Float>(size + 0x38800000) - 0x1p-14f);
    const Word normal = size >= 0x0f800000 ? size + 0x70000000 : size + 0x38000000;
    return bitcast<Float>((size < 0x00800000 ? tiny : normal) | (bits & 0x8000) << 16);
}
template <class Word, class Float> TW_INLINE Word half_bits(Float value) {
    const Word bits = bitcast<Word>(value), size = bits & 0x7fffffff, none = {};
    const Word tiny = bitcast<Word>(bitcast<Float>(size) + 0.5f) - 0x3f000000;
    const Word normal = (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
    const Word huge = size > 0x7f800000 ? none + 0x7fff : none + 0x7c00;
    return (size < 0x38800000 ? tiny : size < 0x47800000 ? normal : huge) | (bits >> 16 & 0x8000);
}
template <class Word, class Float> TW_INLINE Word bfloat16_bits(Float value) {
    const Word bits = bitcast<Word>(value);
    return value != value ? Word{} + 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
TW_INLINE float from_half(unsigned short bits) { return half_value<float, unsigned>(bits); }
TW_INLINE unsigned short to_half(float value) { return half_bits<unsigned>(value); }
TW_INLINE float from_bfloat16(unsigned short bits) { return bitcast<float>((unsigned)bits << 16); }
TW_INLINE unsigned short to_bfloat16(float value) { return bfloat16_bits<unsigned>(value); }

// Rounds towards zero, and sets the last bit if anything was lost.
TW_INLINE float to_odd_float(double value) {
    const float near = opaque((float)value);  // g++ 12 may take it for `value` again
    return bitcast<float>((bitcast<unsigned>(near) - (__builtin_fabs(near) > __builtin_fabs(value))) | (near != value));
}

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
TW_OPERATION(Add, sum(old, value))
TW_OPERATION(AddHalf, to_half(from_half(old) + from_half(value)))
TW_OPERATION(AddBfloat16, to_bfloat16(from_bfloat16(old) + from_bfloat16(value)))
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
    template <class T> static T apply(T old, T expected, T value) {
        return __builtin_memcmp(&old, &expected, sizeof old) ? old : value;
    }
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
        // A flag that is taken or given back by one of these may guard other data.
        constexpr int order = __is_same(Operation, Cas) || __is_same(Operation, Exchange) ? __ATOMIC_ACQ_REL : __ATOMIC_RELAXED;
        T old, next;
        __atomic_load(place, &old, __ATOMIC_RELAXED);
        do next = Operation::apply(old, (T)values...);
        while (!__atomic_compare_exchange(place, &old, &next, true, order, __ATOMIC_RELAXED));
        return old;
    }
}

}  // namespace
}  // namespace tw
