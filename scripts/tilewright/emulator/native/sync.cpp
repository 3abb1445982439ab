// Where threads wait for each other: the block's barrier, named barriers and warp operations.
//
// A thread notes what it waits for and stops. Once no lane of its warp can run, `release_lanes`
// frees those whose rendezvous is complete.
#include "../include/cuda_sync.h"
#include "order.h"

bool has_passed_barrier;

namespace {

constexpr unsigned NAMED_BARRIERS = 16;

struct Wait {
    tw_sync_kind kind;
    int site;
    uint32_t mask;  // or a named barrier's number
    uint32_t source;  // or a named barrier's threads
    uint64_t value, result;
    const void* code;
};
Wait waits[MAX_THREADS];
// Lanes by what they wait for: the block, other lanes, or other warps at a named barrier.
uint32_t at_barrier[MAX_WARPS], in_warp[MAX_WARPS], at_named[MAX_WARPS];
int barrier_site, barrier_votes, released_votes;
bool barrier_in_use, names_in_use;

struct Named {
    uint32_t threads, arrived, waiting;  // the last two are sets of warps
    Clock known;  // to the warps that have arrived
    Clock arrivals, last_arrivals;  // of this use, and of the one before
    const void* code;
    unsigned latest_thread;
};
Named named[NAMED_BARRIERS];

[[noreturn]] void fail_in(unsigned culprit, Fault fault, int64_t detail) {
    set_thread(culprit);
    fail(fault, nullptr, detail, waits[culprit].code);
}

// Unless a warp knows that the last use is complete, it might arrive in time to be a part of it.
void require_last_use_over(unsigned number, unsigned culprit) {
    unsigned warp = culprit / WARP;
    for (unsigned other = 0; other < warp_count; other++) {
        uint32_t arrival = named[number].last_arrivals.of[other];
        if (other != warp && arrival >= phase_start && arrival > warp_clocks[warp].of[other])
            fail_in(culprit, BARRIER_REUSE, number);
    }
}

void complete(Named& barrier) {
    EACH_BIT(warp, barrier.waiting) {
        warp_clocks[warp].join(barrier.known);
        wake(warp, at_named[warp]);
        at_named[warp] = 0;
    }
    Clock arrivals = barrier.arrivals;
    barrier = {};
    barrier.last_arrivals = arrivals;
}

void arrive(unsigned warp, unsigned first) {
    const Wait& wait = waits[first];
    Named& barrier = named[wait.mask];
    if ((barrier.arrived && barrier.threads != wait.source) || (!wait.mask && barrier_in_use))
        fail_in(first, BARRIER_MISMATCH, wait.mask);
    if (barrier.arrived >> warp & 1) fail_in(first, BARRIER_REUSE, wait.mask);
    if (job->watched) require_last_use_over(wait.mask, first), outcome->named_barriers++;
    names_in_use = true;
    barrier.threads = wait.source;
    barrier.code = wait.code;
    barrier.latest_thread = first;
    barrier.arrived |= 1u << warp;
    barrier.known.join(warp_clocks[warp]);
    barrier.known.of[warp] = barrier.arrivals.of[warp] = epoch;
    if (wait.kind == TW_NAMED_SYNC) barrier.waiting |= 1u << warp, at_named[warp] = live[warp];
    else wake(warp, live[warp]);
    if (__builtin_popcount(barrier.arrived) * WARP == barrier.threads) complete(barrier);
}

void exchange(Wait* lanes, uint32_t group, tw_sync_kind kind) {
    uint32_t ballot = 0;
    EACH_BIT(lane, group) ballot |= uint32_t(lanes[lane].value != 0) << lane;
    EACH_BIT(lane, group) {
        Wait& own = lanes[lane];
        own.result = kind == TW_BALLOT ? ballot : kind == TW_ACTIVE ? group : 0;
        if (kind == TW_SHUFFLE && group >> own.source & 1) own.result = lanes[own.source].value;
        if (kind == TW_MATCH)
            EACH_BIT(other, group) own.result |= uint32_t(lanes[other].value == own.value) << other;
    }
}

bool is_named(const Wait& wait) { return wait.kind >= TW_NAMED_SYNC; }

// The lanes that wait for the same thing as `own`, though perhaps at another place.
uint32_t matching_lanes(unsigned warp, const Wait& own) {
    uint32_t found = 0;
    EACH_BIT(lane, in_warp[warp]) {
        const Wait& other = waits[warp * WARP + lane];
        bool alike = other.kind == own.kind && other.mask == own.mask;
        if (is_named(own)) alike &= other.source == own.source;
        if (own.kind == TW_ACTIVE) alike &= other.site == own.site;
        found |= uint32_t(alike) << lane;
    }
    return found;
}

void release(unsigned warp, uint32_t group) {
    unsigned first = warp * WARP + __builtin_ctz(group);
    const Wait& wait = waits[first];
    EACH_BIT(lane, group)
        if (job->watched && waits[warp * WARP + lane].site != wait.site)
            fail_in(warp * WARP + lane, DIVERGENT_WARP, 0);
    in_warp[warp] &= ~group;
    if (job->counted && group == live[warp]) count_requests(warp);
    if (is_named(wait)) return arrive(warp, first);
    if (wait.kind == TW_SYNC) order_lanes(warp, group);
    else exchange(waits + warp * WARP, group, wait.kind);
    wake(warp, group);
}

uint64_t rendezvous(const Wait& wait) {
    track_epochs();
    waits[thread] = wait;
    in_warp[thread / WARP] |= 1u << thread % WARP;
    wait_until_woken();
    return waits[thread].result;
}

}  // namespace

void reset_barriers() {
    has_passed_barrier = false;
    if (!names_in_use) return;
    for (Named& barrier : named) barrier = {};
    names_in_use = false;
}

void release_lanes(unsigned warp) {
    if (job->counted && !in_warp[warp]) count_requests(warp);
    bool released = false;
    const Wait* earliest_active = nullptr;
    for (uint32_t left = in_warp[warp]; left;) {
        const Wait& wait = waits[warp * WARP + __builtin_ctz(left)];
        uint32_t group = matching_lanes(warp, wait);
        left &= ~group;
        if (wait.kind == TW_ACTIVE) {
            if (!earliest_active || wait.site < earliest_active->site) earliest_active = &wait;
        } else if (group == (live[warp] & (is_named(wait) ? ~0u : wait.mask))) {
            release(warp, group);
            released = true;
        }
    }
    if (released || release_lockstep(warp)) return;
    // Lanes further up in the text go first, and may yet catch up with the others.
    if (earliest_active) release(warp, matching_lanes(warp, *earliest_active));
}

bool release_barrier() {
    for (unsigned warp = 0; warp < warp_count; warp++)
        if (uint32_t stuck = in_warp[warp] | at_named[warp])
            fail_in(warp * WARP + __builtin_ctz(stuck), DEADLOCK, 0);
    if (!barrier_in_use) {
        for (unsigned number = 0; names_in_use && number < NAMED_BARRIERS; number++) {
            if (!named[number].arrived) continue;
            set_thread(named[number].latest_thread);
            fail(BARRIER_LEFT, nullptr, number, named[number].code);
        }
        return false;
    }
    for (unsigned warp = 0; warp < warp_count; warp++) {  // threads that have exited count as arrived
        if (job->watched && at_barrier[warp]) outcome->barriers++;
        wake(warp, at_barrier[warp]);
        at_barrier[warp] = 0;
    }
    released_votes = barrier_votes;
    barrier_votes = 0;
    barrier_in_use = false;
    has_passed_barrier = true;
    begin_phase();
    return true;
}

// Returns how many of the block's threads voted yes.
EXPORT int tw_barrier(int site, bool vote) {
    if (job->watched) {
        end_epoch();
        if (barrier_in_use && site != barrier_site) fail(DIVERGENT_BARRIER, nullptr, 0, CALLER);
    }
    if (names_in_use) {  // this barrier is number 0
        waits[thread].code = CALLER;
        if (named[0].arrived) fail_in(thread, BARRIER_MISMATCH, 0);
        if (job->watched) require_last_use_over(0, thread);
    }
    barrier_in_use = true;
    barrier_site = site;
    barrier_votes += vote;
    at_barrier[thread / WARP] |= 1u << thread % WARP;
    wait_until_woken();
    return released_votes;
}

EXPORT unsigned tw_lane() { return thread % WARP; }

EXPORT unsigned long long tw_collective(tw_sync_kind kind, int site, unsigned mask,
                                        unsigned long long value, unsigned source) {
    if (!(mask >> thread % WARP & 1)) fail(OUTSIDE_MASK, nullptr, mask, CALLER);
    if (kind == TW_ACTIVE && has_path()) return await_lockstep(CALLERS_FRAME, CALLER);
    return rendezvous({kind, site, mask, source, value, 0, CALLER});
}

EXPORT void tw_named_barrier(tw_sync_kind kind, unsigned number, unsigned threads) {
    if (number >= NAMED_BARRIERS) fail(BARRIER_NUMBER, nullptr, int32_t(number), CALLER);
    if (!threads || threads % WARP || threads > warp_count * WARP)
        fail(BARRIER_THREADS, nullptr, int32_t(threads), CALLER);
    rendezvous({kind, 0, number, threads, 0, 0, CALLER});
}
