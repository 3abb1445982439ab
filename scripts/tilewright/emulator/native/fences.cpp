// The order that a fence and an atomic give, between any two threads:
//
//     access, fence, atomic on a place   |   later atomic on that place, access
//
// Each comma stands for the order of one thread, or for what barriers add to that.
#include "../include/cuda_sync.h"
#include "order.h"

uint16_t* authors;
bool has_signals;

// A fence or an atomic, which ends an epoch, with what its thread then knew to be over.
struct Point {
    uint32_t epoch, block_start, phase_start, known_in_warp;
    uint32_t own_fence;  // of an atomic: its thread's last, counted from 1
    uint16_t thread;
    bool leaves_block;  // of a fence

    bool follows(uint32_t earlier) const {
        if (earlier < block_start || earlier > epoch) return false;
        if (earlier < phase_start) return true;
        const unsigned other = authors[earlier] - 1;
        return other == thread || (other / WARP == thread / WARP && earlier <= known_in_warp);
    }
};

namespace {

constexpr uint64_t MOST_SIGNALS_TRIED = 4 * MAX_THREADS, MOST_FENCES_IN_BLOCK = 1 << 22;

// An atomic of this block, with all those on its place since one of them followed a fence.
struct Signal {
    uint32_t epoch;
    const List<Point>* atomics;
};
List<Signal> signals;
List<Point> fences;
uint32_t last_fence_of[MAX_THREADS], fences_before_block;

Point here() {
    const uint32_t known = warp_clocks[thread / WARP].of[thread / WARP];
    return {epoch, block_start, phase_start, known, last_fence_of[thread], uint16_t(thread), false};
}

const Point* first_from(const List<Point>& points, uint32_t earliest) {
    const Point *low = points.begin(), *high = points.end();
    while (low < high) {
        const Point* middle = low + (high - low) / 2;
        if (middle->epoch < earliest) low = middle + 1;
        else high = middle;
    }
    return low;
}

bool publishes(const Point& fence, uint32_t earlier) {
    return fence.follows(earlier) && (fence.leaves_block || earlier >= block_start);
}

const Point* first_to_publish(uint32_t earlier) {
    const Point* fence = first_from(fences, earlier);
    for (; fence < fences.end() && fence->block_start <= earlier; fence++)
        if (publishes(*fence, earlier)) return fence;
    return nullptr;
}

bool carries(const Signal& signal, uint32_t earlier, const Point* fence) {
    const Point* atomic = first_from(*signal.atomics, earlier);
    for (; atomic < signal.atomics->end() && atomic->epoch < signal.epoch; atomic++) {
        if (atomic->epoch == earlier) return true;  // Atomics on one place are in order.
        if (!fence || atomic->block_start > earlier) return false;
        if (atomic->follows(fence->epoch)) return true;
        if (atomic->own_fence && publishes(fences.items[atomic->own_fence - 1], earlier)) return true;
    }
    return false;
}

bool may_follow_fence(const Point& point) {
    if (fences.size == fences_before_block) return false;
    const uint32_t first = fences.items[fences_before_block].epoch;
    return point.own_fence > fences_before_block || first < phase_start || first <= point.known_in_warp;
}

// An atomic adds nothing to its thread's last, if nothing has come between, as when it spins.
bool repeats(const Point& last) {
    return last.epoch + 1 == epoch && last.thread == thread && last.epoch >= phase_start;
}

}  // namespace

void forget_signals() {
    signals.size = has_signals = 0;
    fences_before_block = fences.size;
}

bool begin_signal(Buffer* buffer, const char* address) {
    const bool may_release = may_follow_fence(here());
    if (!buffer->atomics && !may_release) return false;
    if (!buffer->atomics) {
        char* pages = map_pages((buffer->bytes / 2 + 1) * sizeof(List<Point>), true);
        buffer->atomics = reinterpret_cast<List<Point>*>(pages);
    }
    List<Point>& atomics = buffer->atomics[(address - buffer->begin) / 2];
    if (buffer->kind == Buffer::SHARED && atomics.size && atomics.last().epoch < block_start)
        atomics.size = 0;
    if (atomics.size ? repeats(atomics.last()) : !may_release) return false;
    begin_epoch();
    atomics.add() = here();
    signals.add() = {epoch, &atomics};
    outcome->hands_over = has_signals = true;
    return true;
}

bool is_handed_over(uint32_t earlier) {
    const Point* fence = first_to_publish(earlier);
    const List<Point>* tried = nullptr;
    for (uint64_t age = 1; age <= signals.size && age <= MOST_SIGNALS_TRIED; age++) {
        const Signal& signal = signals.items[signals.size - age];
        if (signal.epoch < earlier) break;
        if (signal.atomics == tried) continue;
        if (signal.epoch >= phase_start && !is_synchronised(signal.epoch)) continue;
        if (carries(signal, earlier, fence)) return true;
        tried = signal.atomics;
    }
    return false;
}

EXPORT void tw_fence(bool leaves_block) {
    if (!job->watched) return __atomic_thread_fence(__ATOMIC_SEQ_CST);
    track_epochs();
    if (!authors) {
        authors = reinterpret_cast<uint16_t*>(map_pages(sizeof(uint16_t) * LAST_EPOCH, true));
        for (uint32_t each = phase_start; each <= epoch; each++)
            authors[each] = thread_of_epoch[each - phase_start] + 1;
    }
    // A loop may fence for ever. That must end as a hang, and not for want of memory.
    if (fences.size - fences_before_block > MOST_FENCES_IN_BLOCK) return;
    (fences.add() = here()).leaves_block = leaves_block;
    last_fence_of[thread] = fences.size;
    begin_epoch();
}
