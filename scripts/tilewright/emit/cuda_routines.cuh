// What CUDA C++ can say only in PTX or with a header. An emitted kernel gets the paragraphs that it
// uses. The emulator has its own form of each, in emulator/include/cuda_ptx.h.

static __device__ __forceinline__ void barrier_sync(unsigned number, unsigned threads) {
    asm volatile("barrier.sync %0, %1;" ::"r"(number), "r"(threads) : "memory");
}

static __device__ __forceinline__ void barrier_arrive(unsigned number, unsigned threads) {
    asm volatile("barrier.arrive %0, %1;" ::"r"(number), "r"(threads) : "memory");
}

template <class Words>
static __device__ __forceinline__ void copy(void* to, const void* from, bool valid = true) {
    Words words = {};
    if (valid) words = *(const Words*)from;
    *(Words*)to = words;
}

template <class Words>
static __device__ __forceinline__ void copy_async(void* to, const void* from, bool valid = true) {
#if __CUDA_ARCH__ >= 800
    const unsigned shared = (unsigned)__cvta_generic_to_shared(to);
    const unsigned long long global = __cvta_generic_to_global(from);
    const unsigned bytes = valid ? sizeof(Words) : 0;
    if (sizeof(Words) == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                     ::"r"(shared), "l"(global), "r"(bytes) : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;"
                     ::"r"(shared), "l"(global), "n"(sizeof(Words)), "r"(bytes) : "memory");
#else
    *(Words*)to = valid ? *(const Words*)from : Words{};
#endif
}

static __device__ __forceinline__ void commit_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

template <int pending>
static __device__ __forceinline__ void await_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory");
#endif
}

static __device__ __forceinline__ float from_half(unsigned short bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

static __device__ __forceinline__ unsigned short to_half(float value) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

static __device__ __forceinline__ float from_bfloat16(unsigned short bits) {
    return __uint_as_float((unsigned)bits << 16);
}

static __device__ __forceinline__ unsigned short to_bfloat16(float value) {
#if __CUDA_ARCH__ >= 800
    unsigned short bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    const unsigned bits = __float_as_uint(value);
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
}

static __device__ __forceinline__ float to_odd_float(double value) {
    const float cut = __double2float_rz(value);
    return __uint_as_float(__float_as_uint(cut) | (cut != value));
}

template <class Word, class T, class Change>
static __device__ __forceinline__ T update(T* place, Change change) {
    union Both { Word word; T value; } seen, old, next;
    seen.value = *(volatile T*)place;
    do {
        old = seen;
        next.value = change(old.value);
        seen.word = atomicCAS((Word*)place, old.word, next.word);
    } while (seen.word != old.word);
    return old.value;
}

static __device__ __forceinline__ void fail(const char* condition, const char* file, unsigned line,
                                            const char* kernel) {
#ifdef __CUDACC_RTC__
    __assertfail(condition, file, line, kernel, sizeof(char));
#else
    __assert_fail(condition, file, line, kernel);
#endif
}
