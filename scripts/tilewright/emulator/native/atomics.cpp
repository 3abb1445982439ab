// The two steps from which cuda_atomics.h makes every atomic operation.
#include "executor.h"

EXPORT uint64_t tw_atomic_begin(void* address, unsigned bytes) {
    if (job->watched) watch_atomic(address, bytes, CALLER);
    if (bytes == 8) return __atomic_load_n(static_cast<uint64_t*>(address), __ATOMIC_RELAXED);
    if (bytes == 2) return __atomic_load_n(static_cast<uint16_t*>(address), __ATOMIC_RELAXED);
    return __atomic_load_n(static_cast<uint32_t*>(address), __ATOMIC_RELAXED);
}

// Stores `after` if the place still holds `before`. Returns what it held.
EXPORT uint64_t tw_atomic_commit(void* address, unsigned bytes, uint64_t before, uint64_t after) {
    auto swap = [=](auto* place) { return __sync_val_compare_and_swap(place, before, after); };
    const uint64_t held = bytes == 8   ? swap(static_cast<uint64_t*>(address))
                          : bytes == 2 ? swap(static_cast<uint16_t*>(address))
                                       : swap(static_cast<uint32_t*>(address));
    note_atomic(before != after);
    return held;
}
