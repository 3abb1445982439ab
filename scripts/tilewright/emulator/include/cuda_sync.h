// How a kernel waits for other threads. The executor implements these.
#pragma once

enum tw_sync_kind {
    TW_SHUFFLE, TW_BALLOT, TW_MATCH, TW_ACTIVE, TW_SYNC, TW_NAMED_SYNC, TW_NAMED_ARRIVE
};

#pragma GCC visibility push(default)
extern "C" {
int tw_barrier(int site, bool vote);
unsigned tw_lane();
// A shuffle gives an undefined value from a `source` that takes no part.
unsigned long long tw_collective(tw_sync_kind kind, int site, unsigned mask,
                                 unsigned long long value, unsigned source);
void tw_named_barrier(tw_sync_kind kind, unsigned number, unsigned threads);
void tw_fence(bool leaves_block);
}
#pragma GCC visibility pop
