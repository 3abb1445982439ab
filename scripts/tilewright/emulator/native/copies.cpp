// Asynchronous copies to shared memory. Each lands as late as it may: at the wait that covers it.
#include <string.h>

#include "executor.h"

namespace {

struct Copy {
    char* to;
    char data[16];
    uint32_t bytes, group;
};
List<Copy> in_flight[MAX_THREADS];
uint32_t groups[MAX_THREADS];  // committed so far
bool any_started;

}  // namespace

// Without `from`, it writes zeros.
EXPORT void tw_start_copy(char* to, const char* from, unsigned bytes) {
    if (job->watched) watch_copy(to, from, bytes, CALLER);
    Copy& copy = in_flight[thread].add() = {to, {}, bytes, groups[thread]};
    if (from) memcpy(copy.data, from, bytes);
    any_started = true;
}

EXPORT void tw_commit_copies() { groups[thread]++; }

EXPORT void tw_await_copies(unsigned pending) {
    List<Copy>& copies = in_flight[thread];
    uint64_t kept = 0;
    for (const Copy& copy : copies) {
        if (groups[thread] - copy.group <= pending) {
            copies.items[kept++] = copy;
            continue;
        }
        if (job->watched) watch_landing(copy.to, copy.bytes, true);
        memcpy(copy.to, copy.data, copy.bytes);
    }
    copies.size = kept;
}

void drop_copies() {
    if (!any_started) return;
    for (List<Copy>& copies : in_flight) {
        for (const Copy& copy : copies)
            if (job->watched) watch_landing(copy.to, copy.bytes, false);
        copies.size = 0;
    }
    any_started = false;
}
