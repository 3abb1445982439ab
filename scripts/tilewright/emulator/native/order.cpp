#include "order.h"

#include <string.h>

uint32_t epoch, launch_start = 1, block_start, phase_start;
bool tracks_epochs;
uint16_t* thread_of_epoch;
Clock warp_clocks[MAX_WARPS], lane_clocks[MAX_THREADS];

namespace {

constexpr uint64_t WORK_PER_EPOCH = 8;

struct Record {
    uint32_t older;
    uint16_t warp, use;
    Clock lanes;  // each one's last use
};
List<Record> records;

Clock volatile_clocks[MAX_WARPS];  // a warp's volatile accesses, and what precedes them

Clock join_lanes(unsigned warp, uint32_t lanes, Clock joined) {
    Clock* clocks = lane_clocks + warp * WARP;
    EACH_BIT(lane, lanes) joined.join(clocks[lane]), joined.of[lane] = epoch;
    EACH_BIT(lane, lanes) clocks[lane] = joined;
    return joined;
}

}  // namespace

// The clocks need no reset: what they hold is older than the new phase.
void begin_phase() {
    phase_start = epoch + 1;
    records.size = 0;
}

void begin_launch() { launch_start = epoch + 1; }

void begin_block() {
    begin_phase();
    block_start = phase_start;
    forget_signals();
}

void begin_epoch() {
    if (epoch++ == LAST_EPOCH - 1) fail(HANG, nullptr, 0, nullptr);
    if (tracks_epochs) thread_of_epoch[epoch - phase_start] = thread;
    if (authors) authors[epoch] = thread + 1;
    work += WORK_PER_EPOCH;
}

// The threads that ran before this one have ended their phase, so they precede nothing in it.
void track_epochs() {
    if (tracks_epochs || !job->watched) return;
    tracks_epochs = true;
    thread_of_epoch = reinterpret_cast<uint16_t*>(map_pages(sizeof(uint16_t) * LAST_EPOCH, true));
    memset(thread_of_epoch, 0xff, sizeof(uint16_t) * (epoch - phase_start));
    thread_of_epoch[epoch - phase_start] = thread;
}

void order_lanes(unsigned warp, uint32_t lanes) {
    if (lanes == live[warp]) warp_clocks[warp].of[warp] = epoch;
    else join_lanes(warp, lanes, {});
}

// Other lanes have run ahead of their turn, so only their volatile accesses count.
void order_volatile_access(unsigned warp, uint32_t lanes) {
    volatile_clocks[warp] = join_lanes(warp, lanes, volatile_clocks[warp]);
}

void end_volatile_access() {
    volatile_clocks[thread / WARP].of[thread % WARP] = epoch;
    begin_epoch();
}

void add_access(AccessSet& set, Access access) {
    if (set.phase != phase_start) set = {phase_start, 0, 0};
    set.uses |= access;
    uint32_t number = set.newest;
    for (; number; number = records.items[number - 1].older) {
        const Record& record = records.items[number - 1];
        if (record.warp == thread / WARP && record.use == access) break;
    }
    if (!number) {
        records.add() = {set.newest, uint16_t(thread / WARP), uint16_t(access), {}};
        number = set.newest = records.size;
    }
    records.items[number - 1].lanes.of[thread % WARP] = epoch;
}

bool all_precede(const AccessSet& set, unsigned uses) {
    if (set.phase != phase_start || !(set.uses & uses)) return true;
    for (uint32_t number = set.newest; number; number = records.items[number - 1].older) {
        const Record& record = records.items[number - 1];
        if (!(record.use & uses)) continue;
        const uint32_t known = warp_clocks[thread / WARP].of[record.warp];
        for (uint32_t used : record.lanes.of)
            if (used > known && !precedes(used)) return false;
    }
    return true;
}

AccessSet copy_of(const AccessSet& set) {
    if (set.phase != phase_start) return {};
    AccessSet copy = {phase_start, 0, set.uses};
    for (uint32_t number = set.newest; number; number = records.items[number - 1].older) {
        Record record = records.items[number - 1];
        record.older = copy.newest;
        records.add() = record;
        copy.newest = records.size;
    }
    return copy;
}
