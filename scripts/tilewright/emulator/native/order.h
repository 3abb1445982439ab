// Which accesses happen before which.
//
// A phase lies between barriers of the whole block, and a turn is a thread's run from one wait to
// the next. Turns are numbered as they run, so one number says where an earlier access lies:
//
//     0 | other blocks | block_start: before a barrier | phase_start: this phase | turn
//
// Within a phase, vector clocks say what named barriers and `__syncwarp` have put in order.
#pragma once
#include "executor.h"

constexpr uint32_t LAST_TURN = (1 << 30) - 1;

// For each warp of a block, or each lane of a warp: its last turn that is known to be over.
struct Clock {
    uint32_t of[WARP];
    void join(const Clock& other) {
        for (unsigned i = 0; i < WARP; i++) of[i] = of[i] < other.of[i] ? other.of[i] : of[i];
    }
};

extern uint32_t turn, block_start, phase_start;
extern bool phases_have_parts;  // some thread has had two turns in one phase
extern uint16_t* thread_of_turn;  // from `phase_start`, once phases have parts
extern Clock warp_clocks[MAX_WARPS], lane_clocks[MAX_THREADS];

void begin_block();
void begin_phase();
void begin_turn();
void give_phases_parts();
void order_lanes(unsigned warp, uint32_t lanes);

// For a turn of this phase.
inline bool precedes(uint32_t earlier) {
    if (earlier == turn) return true;
    if (!phases_have_parts) return false;
    unsigned other = thread_of_turn[earlier - phase_start];
    if (other >= MAX_THREADS) return false;
    if (other == thread || earlier <= warp_clocks[thread / WARP].of[other / WARP]) return true;
    return other / WARP == thread / WARP && earlier <= lane_clocks[thread].of[other % WARP];
}

// The users of a unit of memory, in this phase, that are in no order with its first user.
struct Crowd {
    uint32_t phase;
    uint32_t newest : 30;  // of its records, each for one warp, counted from 1
    uint32_t uses : 2;
};
void join_crowd(Crowd& crowd, Access access);
bool crowd_precedes(const Crowd& crowd, unsigned uses);  // its members with any of these uses
Crowd copy_of(const Crowd& crowd);
