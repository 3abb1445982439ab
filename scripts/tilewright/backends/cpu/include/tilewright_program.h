// Runs a program in one parallel region. One thread runs the host function, and all run its launches.
#pragma once
#include "tilewright_scalar.h"

#ifdef __linux__
extern "C" int tilewright_madvise(void*, __SIZE_TYPE__, int) __asm__("madvise");
#endif

// A check sets this, so that what an earlier call left in an allocation can't pass for a result.
extern "C" {
__attribute__((weak, visibility("default"))) int tw_poison_allocations = 0;
}

namespace tw {
inline namespace {

using Bytes = long long;
constexpr Bytes ALIGNMENT = 256, PAGE = 4096;

template <class T> TW_INLINE void copy(T* to, const T* from, long long count) {
    if (count > 0) __builtin_memmove(to, from, count * sizeof(T));
}
template <class T, class Value> TW_INLINE void fill(T* to, Value value, long long count) {
    for (long long i = 0; i < count; i++) to[i] = value;
}

struct Allocation {
    Allocation* next;
    char* data;
    Bytes room, bytes;
    bool is_taken, was_taken;  // now, and in this call
    bool is_released;          // by the host function, although queued launches may still use it
    bool may_fold, is_fresh;
};

// Fresh pages cost more than most kernels, so one call's allocations are kept for the next.
class Memory {
  public:
    Memory() : first(__atomic_exchange_n(&kept.list, nullptr, __ATOMIC_ACQUIRE)) {}
    Memory(const Memory&) = delete;
    ~Memory() {
        Allocation* used = nullptr;
        for (Allocation *it = first, *next; it; it = next) {
            next = it->next;
            if (!it->was_taken) __builtin_free(it);
            else it->is_taken = it->was_taken = false, it->next = used, used = it;
        }
        free_all(__atomic_exchange_n(&kept.list, used, __ATOMIC_ACQ_REL));
    }

    static void release_kept() { free_all(__atomic_exchange_n(&kept.list, nullptr, __ATOMIC_ACQUIRE)); }

    // Null if there is no room.
    Allocation* take(Bytes bytes) {
        Allocation* best = nullptr;
        for (Allocation* it = first; it; it = it->next)
            if (!it->is_taken && bytes <= it->room && it->room / 2 <= bytes && (!best || it->room < best->room)) best = it;
        if (!best && !(best = fresh(bytes))) return nullptr;
        *best = {best->next, best->data, best->room, bytes, true, true, false, false, true};
        return best;
    }

    Allocation* at(const void* data) const {
        for (Allocation* it = first; it; it = it->next)
            if (it->is_taken && it->data == data) return it;
        return nullptr;
    }

    void release_all() {
        for (Allocation* it = first; it; it = it->next) it->is_released = true;
    }

    // Once nothing is queued.
    void take_back_released() {
        for (Allocation* it = first; it; it = it->next) it->is_taken &= !it->is_released;
    }

    // Anything may touch them next.
    void expose() {
        for (Allocation* it = first; it; it = it->next) it->is_fresh = false;
    }

  private:
    Allocation* fresh(Bytes bytes) {
        char* memory = (char*)__builtin_malloc(bytes + 3 * PAGE);
        if (!memory) return nullptr;
        char* page = memory + sizeof(Allocation);
        page += -(__UINTPTR_TYPE__)page % PAGE;
#ifdef __linux__
        if (bytes >= 4 << 20) tilewright_madvise(page, bytes, 14);  // MADV_HUGEPAGE
#endif
        // Arrays that start alike within a page would compete for the same sets of a cache.
        *(Allocation*)memory = {first, page + 3 * ALIGNMENT * ++made % PAGE, bytes};
        return first = (Allocation*)memory;
    }

    static void free_all(Allocation* it) {
        for (Allocation* next; it; it = next) next = it->next, __builtin_free(it);
    }

    struct Kept {
        Allocation* list;
        ~Kept() { release_kept(); }
    };
    static inline Kept kept;
    Allocation* first;
    int made = 0;
};

static inline void barrier() {
#pragma omp barrier
}

class Program {
  public:
    template <class Host> void run(Host host) {
        on_all_cores([&] {
            if (omp_get_thread_num()) return serve();
            host();
            memory.release_all();
            finish();
            work = nullptr;
            barrier();
        });
    }

    // Runs a whole launch, whose blocks the kernel shares among the cores itself.
    template <class Kernel> void launch(const unsigned (&numbers)[7], Kernel kernel) {
        finish();
        on_the_team([&] { kernel(numbers); });
    }

    template <class T> T* allocate(long long count, bool may_fold = false) {
        const Bytes bytes = count > 0 && count < (1LL << 56) ? count * sizeof(T) : 0;
        Allocation* found = memory.take(bytes);
        if (!found) tw_stop("a program could not allocate its memory");
        if (tw_poison_allocations) __builtin_memset(found->data, 0xff, bytes);
        found->may_fold = may_fold;
        return (T*)found->data;
    }

    void release(const void* data) {
        if (Allocation* found = memory.at(data)) found->is_released = true;
        if (!is_busy()) memory.take_back_released();
    }

    // Waits for every launch so far.
    void finish() {
        run_queued();
        memory.take_back_released();
        memory.expose();
    }

    template <class T> T* finished(T* array) {
        finish();
        return array;
    }

  protected:
    virtual bool is_busy() const { return false; }
    virtual void run_queued() {}

    template <class Work> void on_the_team(Work each) {
        state = &each, work = [](void* own) { (*(Work*)own)(); };
        barrier();
        each();
        barrier();
    }

    Memory memory;

  private:
    void serve() {
        for (barrier(); work; barrier()) work(state), barrier();
    }

    void (*work)(void*) = nullptr;
    void* state = nullptr;
};

}  // namespace
}  // namespace tw

// For a process that loads many variants.
extern "C" __attribute__((weak, visibility("default"))) void tw_release_allocations() { tw::Memory::release_kept(); }
