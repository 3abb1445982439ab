// Runs the threads of one block after another.
//
// The first warp that can run always does, so each gets as far ahead as its barriers let it.
// Threads run back to back on one fiber. Only a thread that waits keeps its fiber.
#include "fibers.h"

#include <sys/mman.h>

#include "order.h"

Triple threadIdx, blockIdx, blockDim, gridDim;
unsigned thread, warp_count;
uint32_t live[MAX_WARPS];
EXPORT bool tw_runs_straight;  // `Job::all_threads` is running, and no thread has waited yet
bool tw_runs_straight;

namespace {

constexpr uint64_t STACK_BYTES = 1 << 20;  // a CUDA thread may have 512 KiB of local memory
constexpr uint64_t STACK_GUARD_BYTES = 1 << 16;

Fiber fibers[MAX_THREADS], main_fiber = {{}, true}, *current = &main_fiber;
Fiber *fiber_of[MAX_THREADS], *idle[MAX_THREADS];  // `fiber_of` is null unless the thread waits
unsigned fiber_count, idle_count, thread_count;
char* stacks;

Triple index_of[MAX_THREADS];
unsigned warp_at[MAX_WARPS], rank_of[MAX_WARPS];
uint32_t ready[MAX_WARPS], ready_ranks;

// Makes the next thread the running one. False if all have exited.
inline bool pick_thread() {
    if (!ready_ranks && !release_barrier()) return false;
    unsigned warp = warp_at[__builtin_ctz(ready_ranks)];
    unsigned lane = job->backward ? 31 - __builtin_clz(ready[warp]) : __builtin_ctz(ready[warp]);
    if (!(ready[warp] ^= 1u << lane)) ready_ranks &= ready_ranks - 1;
    set_thread(warp * WARP + lane);
    if (job->watched) begin_epoch();
    return true;
}

void run_threads();

void switch_to(Fiber* next) {
    if (next == current) return;
    Fiber* const last = current;
    current = next;
    if (next->started) return resume(last, next);
    const uint64_t number = next - fibers;
    char* stack = stacks + number * STACK_BYTES + STACK_GUARD_BYTES;
    mprotect(stack, STACK_BYTES - STACK_GUARD_BYTES, PROT_READ | PROT_WRITE);
    next->started = true;
    // Staggered, so that the tops of the stacks don't share a set of the cache.
    start(last, stack, STACK_BYTES - STACK_GUARD_BYTES - number % 256 * 320, run_threads);
}

void switch_to_thread() {
    if (Fiber* own = fiber_of[thread]) return switch_to(own);
    switch_to(idle_count ? idle[--idle_count] : &fibers[fiber_count++]);
}

// The threads before this one have exited, and it has started.
void end_straight_run() {
    tw_runs_straight = false;
    const unsigned own_warp = thread / WARP;
    for (unsigned warp = 0; warp < own_warp; warp++) live[warp] = ready[warp] = 0;
    live[own_warp] &= ~0u << thread % WARP;
    ready[own_warp] = live[own_warp] ^ 1u << thread % WARP;
    ready_ranks = 0;
    for (unsigned warp = own_warp; warp < warp_count; warp++) wake(warp, ready[warp]);
}

void run_threads() {
    for (;;) {
        forget_path();
        (tw_runs_straight ? job->all_threads : job->kernel)(job->arguments);
        if (tw_runs_straight) end_straight_run();
        if (job->watched) end_epoch();
        unsigned warp = thread / WARP;
        live[warp] ^= 1u << thread % WARP;
        if (!ready[warp]) release_lanes(warp);
        bool more = pick_thread();
        if (more && !fiber_of[thread]) continue;
        idle[idle_count++] = current;
        switch_to(more ? fiber_of[thread] : &main_fiber);
    }
}

Triple unflatten(uint64_t index, Triple extent) {
    uint64_t row = index / extent.x;
    return {uint32_t(index % extent.x), uint32_t(row % extent.y), uint32_t(row / extent.y)};
}

uint64_t in_order(uint64_t position, uint64_t count) {
    return job->backward ? count - 1 - position : position;
}

void rank_warps(uint64_t block) {
    uint64_t state = job->warp_seed * 0x9e3779b97f4a7c15 + block;
    for (unsigned rank = 0; rank < warp_count; rank++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        unsigned other = job->warp_seed ? (state >> 33) % (rank + 1) : rank;
        warp_at[rank] = warp_at[other];
        warp_at[other] = in_order(rank, warp_count);
    }
    for (unsigned rank = 0; rank < warp_count; rank++) rank_of[warp_at[rank]] = rank;
}

void run_block(uint64_t block) {
    blockIdx = unflatten(block, gridDim);
    rank_warps(block);
    for (unsigned warp = 0; warp < warp_count; warp++) {
        unsigned lanes = thread_count - warp * WARP;
        wake(warp, live[warp] = lanes < WARP ? (1u << lanes) - 1 : ~0u);
    }
    begin_block();
    reset_barriers();
    tw_runs_straight = job->all_threads;
    if (pick_thread()) switch_to_thread();
    drop_copies();
}

}  // namespace

void set_thread(unsigned other_thread) { threadIdx = index_of[thread = other_thread]; }

void wake(unsigned warp, uint32_t lanes) {
    ready[warp] |= lanes;
    if (lanes) ready_ranks |= 1u << rank_of[warp];
}

void wait_until_woken() {
    if (tw_runs_straight) end_straight_run();
    if (job->watched) end_epoch();
    fiber_of[thread] = current;
    if (!ready[thread / WARP]) release_lanes(thread / WARP);
    pick_thread();
    switch_to_thread();
    fiber_of[thread] = nullptr;
}

void run_blocks() {
    gridDim = job->grid;
    blockDim = job->block;
    thread_count = blockDim.x * blockDim.y * blockDim.z;
    warp_count = (thread_count + WARP - 1) / WARP;
    for (unsigned i = 0; i < thread_count; i++) index_of[i] = unflatten(i, blockDim);
    if (!stacks) {
        const uint64_t bytes = (job->is_program ? MAX_THREADS : thread_count) * STACK_BYTES;
        stacks = add_buffer(map_pages(bytes, false), bytes, Buffer::UNWATCHED, nullptr)->begin;
    }

    // Neighbouring blocks share cache lines, so a worker that can takes many in a row.
    const uint64_t batch = 1 + (job->all_threads ? job->block_count / job->workers / 16 : 0);
    while (work <= job->work_limit || outcome->blocks_started < 2) {
        const uint64_t first = __atomic_fetch_add(&outcome->blocks_started, batch, __ATOMIC_RELAXED);
        for (uint64_t position = first; position < first + batch; position++) {
            if (position >= job->block_count) return;
            run_block(job->blocks ? job->blocks[position] : in_order(position, job->block_count));
        }
    }
}
