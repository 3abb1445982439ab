#include "order.h"

#include <string.h>

uint32_t turn, block_start, phase_start;
bool phases_have_parts;
uint16_t* thread_of_turn;
Clock warp_clocks[MAX_WARPS], lane_clocks[MAX_THREADS];

namespace {

constexpr uint64_t WORK_PER_TURN = 8;

struct Record {
    uint32_t older;
    uint16_t warp, use;
    Clock lanes;  // each one's last use
};
List<Record> records;

}  // namespace

// The clocks need no reset: what they hold is older than the new phase.
void begin_phase() {
    phase_start = turn + 1;
    records.size = 0;
}

void begin_block() {
    begin_phase();
    block_start = phase_start;
}

void begin_turn() {
    if (turn++ == LAST_TURN - 1) fail(HANG, nullptr, 0, nullptr);
    if (phases_have_parts) thread_of_turn[turn - phase_start] = thread;
    work += WORK_PER_TURN;
}

// The threads that ran before this one have ended their phase, so they precede nothing in it.
void give_phases_parts() {
    if (phases_have_parts || !job->watched) return;
    phases_have_parts = true;
    thread_of_turn = reinterpret_cast<uint16_t*>(map_pages(sizeof(uint16_t) * LAST_TURN, true));
    memset(thread_of_turn, 0xff, sizeof(uint16_t) * (turn - phase_start));
    thread_of_turn[turn - phase_start] = thread;
}

void order_lanes(unsigned warp, uint32_t lanes) {
    if (lanes == live[warp]) {
        warp_clocks[warp].of[warp] = turn;
        return;
    }
    Clock* clocks = lane_clocks + warp * WARP;
    Clock joined = {};
    EACH_BIT(lane, lanes) joined.join(clocks[lane]), joined.of[lane] = turn;
    EACH_BIT(lane, lanes) clocks[lane] = joined;
}

void join_crowd(Crowd& crowd, Access access) {
    if (crowd.phase != phase_start) crowd = {phase_start, 0, 0};
    crowd.uses |= access;
    uint32_t number = crowd.newest;
    for (; number; number = records.items[number - 1].older) {
        const Record& record = records.items[number - 1];
        if (record.warp == thread / WARP && record.use == access) break;
    }
    if (!number) {
        records.add() = {crowd.newest, uint16_t(thread / WARP), uint16_t(access), {}};
        number = crowd.newest = records.size;
    }
    records.items[number - 1].lanes.of[thread % WARP] = turn;
}

bool crowd_precedes(const Crowd& crowd, unsigned uses) {
    if (crowd.phase != phase_start || !(crowd.uses & uses)) return true;
    for (uint32_t number = crowd.newest; number; number = records.items[number - 1].older) {
        const Record& record = records.items[number - 1];
        if (!(record.use & uses)) continue;
        const uint32_t known = warp_clocks[thread / WARP].of[record.warp];
        for (uint32_t used : record.lanes.of)
            if (used > known && !precedes(used)) return false;
    }
    return true;
}

Crowd copy_of(const Crowd& crowd) {
    if (crowd.phase != phase_start) return {};
    Crowd copy = {phase_start, 0, crowd.uses};
    for (uint32_t number = crowd.newest; number; number = records.items[number - 1].older) {
        Record record = records.items[number - 1];
        record.older = copy.newest;
        records.add() = record;
        copy.newest = records.size;
    }
    return copy;
}
