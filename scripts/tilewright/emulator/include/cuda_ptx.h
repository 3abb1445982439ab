// The routines that emitted kernels get from emit/cuda_routines.cuh on a GPU.
#pragma once

extern "C" {
void tw_start_copy(void* to, const void* from, unsigned bytes);
void tw_commit_copies();
void tw_await_copies(unsigned pending);
}

namespace tw {
TW_INLINED void barrier_sync(unsigned number, unsigned threads) {
    tw_named_barrier(TW_NAMED_SYNC, number, threads);
}
TW_INLINED void barrier_arrive(unsigned number, unsigned threads) {
    tw_named_barrier(TW_NAMED_ARRIVE, number, threads);
}

template <class Words> TW_INLINED void copy(void* to, const void* from, bool valid = true) {
    typedef unsigned Whole __attribute__((vector_size(sizeof(Words))));
    Whole whole = {};
    if (valid) whole = *static_cast<const volatile Whole*>(from);
    *static_cast<volatile Whole*>(to) = whole;
}
template <class Words> TW_INLINED void copy_async(void* to, const void* from, bool valid = true) {
    tw_start_copy(to, valid ? from : nullptr, sizeof(Words));
}
TW_INLINED void commit_copies() { tw_commit_copies(); }
template <int pending> TW_INLINED void await_copies() { tw_await_copies(pending); }

inline float from_half(unsigned short bits) { return tw_host::Half::value(bits); }
inline unsigned short to_half(float value) { return tw_host::Half::nearest(value); }
inline float from_bfloat16(unsigned short bits) { return tw_host::Bfloat16::value(bits); }
inline unsigned short to_bfloat16(float value) { return tw_host::Bfloat16::nearest(value); }
inline float to_odd_float(double value) {
    float cut = value;
    if (fabs(double(cut)) > fabs(value)) cut = nextafterf(cut, 0);
    return __uint_as_float(__float_as_uint(cut) | (cut != value));
}

template <class Word, class T, class Change> TW_INLINED T update(T* place, Change change) {
    return tw_host::update(place, change);
}
}  // namespace tw
