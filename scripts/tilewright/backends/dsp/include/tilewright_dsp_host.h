/* tilewright_dsp.h on the host. A transfer moves its data only when it is waited for, and a broken
 * rule is printed and aborts. Each thread has a machine of its own. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TW_FILLING = 1, TW_DRAINING = 2, TW_UNALLOCATED = 4, TW_UNIT = 64 };

typedef struct {
    char *to, *from;
    long long size, rows, columns, to_row, to_column, from_row, from_column; /* in bytes */
    bool fills;
    size_t first, end; /* its span in the scratchpads */
} tw_transfer;

static _Thread_local struct {
    char* pads;           /* the vector scratchpad, then the scalar one */
    unsigned char* state; /* of each of their bytes */
    size_t bytes, vector_bytes, next[3], end[3];
    tw_transfer* transfers;
    size_t pending;
    void** owned;
    size_t owned_count;
} tw_host;

static _Noreturn void tw_fail(const char* rule) {
    fprintf(stderr, "dsp error: %s\n", rule);
    abort();
}

#define tw_print printf
#define tw_flush() fflush(stdout)
#define tw_stop(message) (tw_flush(), tw_fail(message))

static inline void* tw_resized(void* old, size_t bytes) {
    void* memory = realloc(old, bytes + 1);
    if (!memory) tw_fail("the host is out of memory");
    return memory;
}

static inline size_t tw_offset(const void* place) { return (uintptr_t)place - (uintptr_t)tw_host.pads; }
static inline size_t tw_whole_units(size_t bytes) { return (bytes + TW_UNIT - 1) / TW_UNIT * TW_UNIT; }

static inline void tw_open(size_t vector_scratchpad_bytes, size_t scalar_scratchpad_bytes) {
    memset(&tw_host, 0, sizeof tw_host);
    tw_host.vector_bytes = tw_host.end[TW_VECTOR_SCRATCHPAD] = vector_scratchpad_bytes;
    tw_host.next[TW_SCALAR_SCRATCHPAD] = tw_whole_units(vector_scratchpad_bytes);
    tw_host.bytes = tw_host.next[TW_SCALAR_SCRATCHPAD] + scalar_scratchpad_bytes;
    tw_host.end[TW_SCALAR_SCRATCHPAD] = tw_host.bytes;
    tw_host.pads = memset(tw_resized(NULL, tw_host.bytes), 0xFF, tw_host.bytes);
    tw_host.state = memset(tw_resized(NULL, tw_host.bytes), TW_UNALLOCATED, tw_host.bytes);
}

static inline void tw_close(void) {
    if (tw_host.pending) tw_fail("the kernel ends before a transfer's wait");
    while (tw_host.owned_count) free(tw_host.owned[--tw_host.owned_count]);
    free(tw_host.owned), free(tw_host.transfers), free(tw_host.state), free(tw_host.pads);
}

static inline void* tw_allocate(tw_memory memory, size_t bytes) {
    if (memory == TW_MAIN_MEMORY) {
        tw_host.owned = tw_resized(tw_host.owned, (tw_host.owned_count + 1) * sizeof(void*));
        return tw_host.owned[tw_host.owned_count++] = tw_resized(NULL, bytes);
    }
    const size_t start = tw_host.next[memory];
    if ((tw_host.next[memory] += tw_whole_units(bytes)) > tw_host.end[memory])
        tw_fail(memory == TW_VECTOR_SCRATCHPAD ? "the vector scratchpad overflows" : "the scalar scratchpad overflows");
    memset(tw_host.state + start, 0, bytes);
    return tw_host.pads + start;
}

static _Noreturn void tw_refuse(size_t offset, bool writes) {
    if (tw_host.state[offset] & TW_UNALLOCATED) tw_fail("an access overflows the buffers of a scratchpad");
    tw_fail(writes ? "a buffer is overwritten before its wait" : "a buffer is read before its wait");
}

/* A buffer that is being copied out may still be read. */
static inline void* tw_checked(const void* place, bool by_vector_unit, bool writes) {
    const size_t offset = tw_offset(place);
    if (by_vector_unit && offset >= tw_host.vector_bytes) tw_fail("a vector access is outside the vector scratchpad");
    if (offset < tw_host.bytes && tw_host.state[offset] & (writes ? ~0 : ~TW_DRAINING)) tw_refuse(offset, writes);
    return (void*)place;
}

#define TW_READ(T, place) (*(const T*)tw_checked(place, false, false))
#define TW_WRITE(T, place) (*(T*)tw_checked(place, false, true))
#define TW_VECTOR_READ(T, place) (*(const T*)tw_checked(place, true, false))
#define TW_VECTOR_WRITE(T, place) (*(T*)tw_checked(place, true, true))
#define TW_ALL_LANES(l) for (int l = 0; l < TW_LANES; l++)
#ifdef __GNUC__
#define TW_ROUTINE static __attribute__((noinline)) /* inlined checks take long to compile */
#else
#define TW_ROUTINE static
#endif

/* Marks the scratchpad's side of a transfer, or moves the data and clears the marks. */
static void tw_walk(tw_transfer* t, bool ends) {
    for (long long row = 0; row < t->rows; row++)
        for (long long column = 0; column < t->columns; column++) {
            char* to = t->to + row * t->to_row + column * t->to_column;
            char* from = t->from + row * t->from_row + column * t->from_column;
            const size_t offset = tw_offset(t->fills ? to : from);
            if (ends) {
                memcpy(to, from, t->size);
                memset(tw_host.state + offset, 0, t->size);
                continue;
            }
            if (offset >= tw_host.bytes) tw_fail("a transfer overflows a scratchpad");
            tw_checked(tw_host.pads + offset, false, t->fills);
            memset(tw_host.state + offset, t->fills ? TW_FILLING : TW_DRAINING, t->size);
            if (offset < t->first) t->first = offset;
            if (offset + t->size > t->end) t->end = offset + t->size;
        }
}

static inline void tw_dma_start(void* to, const void* from, size_t element_bytes, long long rows,
                                long long columns, long long to_row, long long to_column,
                                long long from_row, long long from_column) {
    const long long size = (long long)element_bytes;
    const bool fills = tw_offset(to) < tw_host.bytes;
    if (fills == (tw_offset(from) < tw_host.bytes)) tw_fail("a transfer is not between main memory and a scratchpad");
    tw_transfer transfer = {to, (char*)from, size, rows, columns, to_row * size, to_column * size,
                            from_row * size, from_column * size, fills, SIZE_MAX, 0};
    tw_walk(&transfer, false);
    tw_host.transfers = tw_resized(tw_host.transfers, (tw_host.pending + 1) * sizeof transfer);
    tw_host.transfers[tw_host.pending++] = transfer;
}

static inline void tw_dma_wait(const void* buffer, size_t bytes) {
    const size_t first = tw_offset(buffer);
    size_t kept = 0;
    for (size_t n = 0; n < tw_host.pending; n++) {
        tw_transfer* transfer = &tw_host.transfers[n];
        if (transfer->first < first + bytes && first < transfer->end) tw_walk(transfer, true);
        else tw_host.transfers[kept++] = *transfer;
    }
    tw_host.pending = kept;
}
