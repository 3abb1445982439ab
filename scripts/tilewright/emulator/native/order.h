// Which accesses happen before which.
//
// A phase lies between barriers of the whole block, and an epoch is a thread's run from one wait
// to the next. Epochs are numbered as they run, so one number says where an earlier access lies:
//
//     0 | earlier launches | launch_start: other blocks | block_start: before a barrier
//       | phase_start: this phase | epoch
//
// Within a phase, vector clocks say what named barriers and `__syncwarp` have put in order,
// and volatile accesses too. fences.cpp adds what fences and atomics have, also between blocks.
#pragma once
#include "executor.h"

constexpr uint32_t LAST_EPOCH = (1 << 30) - 1;

// For each warp of a block, or each lane of a warp: its last epoch that is known to be over.
struct Clock {
    uint32_t of[WARP];
    void join(const Clock& other) {
        for (unsigned i = 0; i < WARP; i++) of[i] = of[i] < other.of[i] ? other.of[i] : of[i];
    }
};

extern uint32_t epoch, launch_start, block_start, phase_start;
extern bool tracks_epochs;  // some thread has had two epochs in one phase
extern uint16_t* thread_of_epoch;  // from `phase_start`, once `tracks_epochs` is set
extern Clock warp_clocks[MAX_WARPS], lane_clocks[MAX_THREADS];

void begin_launch();
void begin_block();
void begin_phase();
void begin_epoch();
void track_epochs();
void order_lanes(unsigned warp, uint32_t lanes);
void order_volatile_access(unsigned warp, uint32_t lanes);  // before they make it
void end_volatile_access();  // of this thread

// fences.cpp
extern uint16_t* authors;  // from the first fence on: 1 more than the thread of each epoch
extern bool has_signals;  // an atomic of this block may have put something in order
void forget_signals();
bool begin_signal(Buffer* buffer, const char* address);  // true if the atomic gets its own epoch
bool is_handed_over(uint32_t earlier);

// For an epoch of this phase.
inline bool is_synchronised(uint32_t earlier) {
    if (earlier == epoch) return true;
    if (!tracks_epochs) return false;
    unsigned other = thread_of_epoch[earlier - phase_start];
    if (other >= MAX_THREADS) return false;
    if (other == thread || earlier <= warp_clocks[thread / WARP].of[other / WARP]) return true;
    return other / WARP == thread / WARP && earlier <= lane_clocks[thread].of[other % WARP];
}

// For an epoch of this phase, or of another block.
inline bool precedes(uint32_t earlier) {
    if (earlier >= phase_start && is_synchronised(earlier)) return true;
    return has_signals && is_handed_over(earlier);
}

// The users of a unit of memory, in this phase, that are in no order with its first user.
struct AccessSet {
    uint32_t phase;
    uint32_t newest : 30;  // of its records, each for one warp, counted from 1
    uint32_t uses : 2;
};
void add_access(AccessSet& set, Access access);
bool all_precede(const AccessSet& set, unsigned uses);  // its members with any of these uses
AccessSet copy_of(const AccessSet& set);
