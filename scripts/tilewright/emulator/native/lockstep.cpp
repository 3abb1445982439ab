// Runs the lanes of a warp in lockstep wherever they make volatile accesses, or ask who is active.
//
// A lane stops before each such step. Once none can run, those that are least far on go together.
// lockstep.py builds the kernel so that addresses follow the source and each basic block calls a
// hook. So a lane's path says how far on it is: the calls and loops around it, outermost first.
#include "order.h"

namespace {

constexpr unsigned SPINS_PER_TURN = 1024;

// Where a lane is in one call. With `trips`, it is the end of a loop around the next such place.
struct Place {
    const Frame* frame;
    const void *called_from, *at;
    uint64_t trips;
};
List<Place> paths[MAX_THREADS];

uint32_t stepping[MAX_WARPS], accessing[MAX_WARPS], spinning[MAX_WARPS], released[MAX_THREADS];

void move_to(const Frame* frame, const void* at, bool starts_block) {
    List<Place>& path = paths[thread];
    auto has_returned = [&](const Place& place) {
        if (place.frame == frame) return place.called_from != frame->returns_to;
        return place.frame < frame->caller;
    };
    while (path.size && has_returned(path.last())) path.size--;
    if (path.size && path.last().frame == frame) {
        const Place before = path.items[--path.size];
        const bool jumps_back = starts_block && at <= before.at;
        const void* passed = jumps_back ? before.at : at;
        while (path.size && path.last().frame == frame && path.last().at < passed) path.size--;
        if (jumps_back) {
            if (!path.size || path.last().frame != frame || path.last().at != before.at)
                path.add() = before;
            path.last().trips++;
        }
    } else if (path.size) {
        path.last().at = frame->returns_to;
    }
    path.add() = {frame, frame->returns_to, at, 0};
}

// Negative if the first is less far on.
int compare(const List<Place>& one, const List<Place>& other) {
    for (uint64_t i = 0; i < one.size && i < other.size; i++) {
        const Place &a = one.items[i], &b = other.items[i];
        if (a.at != b.at) return a.at < b.at ? -1 : 1;
        if (a.trips != b.trips) return a.trips < b.trips ? -1 : 1;
    }
    return 0;
}

uint32_t least_far_on(unsigned warp) {
    const List<Place>* own = paths + warp * WARP;
    uint32_t group = 0;
    EACH_BIT(lane, stepping[warp]) {
        int order = group ? compare(own[lane], own[__builtin_ctz(group)]) : 0;
        if (order <= 0) group = (order ? 0 : group) | 1u << lane;
    }
    return group;
}

void wait_among(uint32_t* lanes) {
    track_epochs();
    lanes[thread / WARP] |= 1u << thread % WARP;
    wait_until_woken();
}

// As in frontend/ordering/lockstep.py, an argument needs a barrier to have passed.
bool is_shared_by_warp(const char* address) {
    const Buffer* buffer = buffer_holding(address, 1);
    return buffer && (buffer->kind == Buffer::SHARED || (buffer->array && has_passed_barrier));
}

void access(const char* address, unsigned bytes, Access kind, const Frame* frame, const void* code) {
    if (!job) return;
    if (!is_shared_by_warp(address)) return watch_access(address, bytes, kind, code);
    accessing[thread / WARP] |= 1u << thread % WARP;
    await_lockstep(frame, code);
    watch_access(address, bytes, kind, code);
    if (job->watched) end_volatile_access();
}

}  // namespace

void forget_path() { paths[thread].size = 0; }

bool has_path() { return paths[thread].size; }

uint32_t await_lockstep(const Frame* frame, const void* code) {
    if (has_path()) move_to(frame, code, false);
    wait_among(stepping);
    return released[thread];
}

// The lock that this lane wants may be held by one that waits for its turn.
void note_atomic(bool changed) {
    static unsigned spins, spinner;
    spins = changed || spinner != thread ? 0 : spins + 1;
    spinner = thread;
    if (spins < SPINS_PER_TURN) return;
    spins = 0;
    if (stepping[thread / WARP] | spinning[thread / WARP]) wait_among(spinning);
}

bool release_lockstep(unsigned warp) {
    uint32_t group = least_far_on(warp);
    if (!group) {
        group = spinning[warp];
        spinning[warp] = 0;
    }
    if (job->watched && group & accessing[warp]) order_volatile_access(warp, group);
    EACH_BIT(lane, group) released[warp * WARP + lane] = group;
    stepping[warp] &= ~group;
    accessing[warp] &= ~group;
    wake(warp, group);
    return group;
}

EXPORT void __sanitizer_cov_trace_pc() {
    if (job) move_to(CALLERS_FRAME, CALLER, true);
}

#define HOOK(name, bytes, kind) \
    EXPORT void name##bytes(const char* at) { access(at, bytes, kind, CALLERS_FRAME, CALLER); }
#define BOTH_HOOKS(prefix, bytes) HOOK(prefix##read, bytes, READ) HOOK(prefix##write, bytes, WRITE)
#define VOLATILE_HOOKS(bytes) BOTH_HOOKS(__tsan_volatile_, bytes) BOTH_HOOKS(__tsan_unaligned_volatile_, bytes)
VOLATILE_HOOKS(1) VOLATILE_HOOKS(2) VOLATILE_HOOKS(4) VOLATILE_HOOKS(8) VOLATILE_HOOKS(16)
