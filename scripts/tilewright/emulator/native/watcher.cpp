// Judges every memory access of a watched kernel.
//
// The kernel is built with the compiler's sanitizer flags, and the hooks that those call are ours.
#include <string.h>

#include "order.h"

struct Shadow {
    uint32_t writer;  // the turn of the last plain write, or IN_FLIGHT
    uint32_t user : 30;  // the oldest read or update that no barrier has put behind us
    uint32_t uses : 2;  // READ and UPDATE, since `user`
};

uint64_t work;

namespace {

constexpr uint32_t IN_FLIGHT = ~0u;

// Two writes in no order may be harmless if they agree, which shows only once the second is done.
struct Suspect {
    const char* address;
    uint64_t before;
    unsigned bytes;
    Fault fault;
    const void* code;
};
List<Suspect> suspects;

void suspect(const char* address, unsigned bytes, Fault race, const void* code) {
    Fault fault = race == RACE_IN_BLOCK ? STORES_IN_BLOCK : STORES_BETWEEN_BLOCKS;
    Suspect& added = suspects.add() = {address, 0, bytes, fault, code};
    memcpy(&added.before, address, bytes);
}

inline void judge_suspects() {
    for (const Suspect& write : suspects) {
        if (memcmp(write.address, &write.before, write.bytes))
            fail(write.fault, write.address, 0, write.code);
        note_doubt(write.fault, write.address, 0, write.code);
    }
    suspects.size = 0;
}

inline Fault conflict(const Region* region, uint32_t earlier) {
    if (earlier == IN_FLIGHT) return COPY_IN_FLIGHT;
    if (earlier >= phase_start) return precedes(earlier) ? NONE : RACE_IN_BLOCK;
    bool other_block = earlier && earlier < block_start && region->kind == Region::GLOBAL;
    return other_block ? RACE_BETWEEN_BLOCKS : NONE;
}

template <class T> T* per_unit(const Region* region, unsigned unit_shift) {
    return reinterpret_cast<T*>(map_pages(((region->bytes >> unit_shift) + 1) * sizeof(T), true));
}

inline bool crowd_conflicts(const Region* region, const Shadow& shadow, unsigned uses) {
    return region->crowds && !crowd_precedes(region->crowds[&shadow - region->shadow], uses);
}

inline uint32_t rival_of(const Region* region, const Shadow& shadow) {
    return region->rivals ? region->rivals[&shadow - region->shadow] : 0;
}

// Of the writes that a unit has had, the oldest that a write now may be in no order with.
inline uint32_t first_writer(const Region* region, const Shadow& shadow) {
    uint32_t rival = rival_of(region, shadow);
    return shadow.writer != IN_FLIGHT && conflict(region, rival) ? rival : shadow.writer;
}

inline Fault conflict_with_users(const Region* region, const Shadow& shadow) {
    if (Fault fault = conflict(region, shadow.user)) return fault;
    return crowd_conflicts(region, shadow, READ | UPDATE) ? RACE_IN_BLOCK : NONE;
}

inline void mark(const Region* region, const char* address, uint8_t marks) {
    if (const Array* array = region->array) {
        uint64_t offset = address - array->begin;
        array->marks[offset >> __builtin_ctzll(array->item_bytes)] |= marks;
        *array->all_marks |= marks;
        if (region->pieces_written && marks & WRITTEN)
            region->pieces_written[offset / PIECE_BYTES] = 1;
    }
}

inline void record_write(Region* region, Shadow& shadow, const char* address, const void* code) {
    if (shadow.writer == turn && !region->rivals) return;
    const uint32_t first = first_writer(region, shadow);
    const Fault with_writer = conflict(region, first);
    if (with_writer == COPY_IN_FLIGHT) fail(with_writer, address, 0, code);
    // Whatever is written, it races with a use, unless that only read what a rival has stored.
    if (Fault with_user = conflict_with_users(region, shadow))
        if (!with_writer || shadow.user <= first || shadow.uses & UPDATE)
            fail(with_user, address, 0, code);
    if (with_writer) {
        suspect(address, 1 << region->unit_shift, with_writer, code);
        if (!region->rivals) region->rivals = per_unit<uint32_t>(region, region->unit_shift);
        region->rivals[&shadow - region->shadow] = first;
    }
    // A write to a part of an element leaves the rest of its input in the result.
    bool partial = region->array && region->array->item_bytes >> region->unit_shift > 1;
    if (!shadow.writer) mark(region, address, partial ? WRITTEN | READ_FIRST : WRITTEN);
    shadow.writer = turn;
}

void supply_garbage(Region* region, const Shadow& shadow, const char* address, Access access,
                    const void* code) {
    bool may_hold_update = region->updated && shadow.user >= block_start;
    region->updated |= access == UPDATE;
    if (may_hold_update) return;
    note_doubt(UNWRITTEN_SHARED, address, 0, code);
    memset(const_cast<char*>(address), garbage_byte(code, 0xff), 1 << region->unit_shift);
}

inline void record_use(Region* region, Shadow& shadow, const char* address, Access access,
                       const void* code) {
    if (access == READ && shadow.writer == turn) return;  // what races with it races with the write
    uint32_t writer = access == READ ? shadow.writer : first_writer(region, shadow);
    if (Fault fault = conflict(region, writer)) fail(fault, address, 0, code);
    if (region->kind == Region::SHARED && shadow.writer < block_start)
        supply_garbage(region, shadow, address, access, code);
    if (!shadow.writer && !shadow.user) mark(region, address, READ_FIRST);
    if (access == UPDATE) mark(region, address, WRITTEN | ATOMIC);
    // A look at a value before an atomic on it is a common idiom, and a forgotten barrier too.
    if (crowd_conflicts(region, shadow, ~access)) note_doubt(READ_BESIDE_ATOMICS, address, 0, code);
    if (Fault fault = conflict(region, shadow.user)) {
        if (shadow.uses != access) note_doubt(READ_BESIDE_ATOMICS, address, 0, code);
        if (fault == RACE_IN_BLOCK && phases_have_parts) {
            if (!region->crowds) region->crowds = per_unit<Crowd>(region, region->unit_shift);
            join_crowd(region->crowds[&shadow - region->shadow], access);
        }
    } else if (shadow.user != turn) {
        // A thread that follows this one follows the last user too, so it can be forgotten.
        shadow.user = turn;
        shadow.uses = 0;
    }
    shadow.uses |= access;
}

// An access to a part of a unit makes the region's units smaller.
void split_units(Region* region, unsigned unit_shift) {
    Shadow* finer = per_unit<Shadow>(region, unit_shift);
    Crowd* crowds = region->crowds ? per_unit<Crowd>(region, unit_shift) : nullptr;
    uint32_t* rivals = region->rivals ? per_unit<uint32_t>(region, unit_shift) : nullptr;
    for (uint64_t unit = 0; unit < region->bytes >> unit_shift; unit++) {
        uint64_t whole = unit >> (region->unit_shift - unit_shift);
        const Shadow& coarse = region->shadow[whole];
        if (coarse.writer || coarse.user) finer[unit] = coarse;
        if (crowds && coarse.user) crowds[unit] = copy_of(region->crowds[whole]);
        if (rivals && coarse.writer) rivals[unit] = region->rivals[whole];
    }
    region->shadow = finer;
    region->crowds = crowds;
    region->rivals = rivals;
    region->unit_shift = unit_shift;
}

inline Shadow* shadow_of(Region* region, const char* address, uint64_t bytes) {
    uint64_t offset = address - region->begin;
    unsigned shift = __builtin_ctzll(offset | bytes);
    if (shift < region->unit_shift) split_units(region, shift);
    return region->shadow + (offset >> region->unit_shift);
}

Region nowhere;
Region* recent[4096];  // by bits of the address; arrays lie far enough apart to differ in them

inline Region*& recent_region(const char* address) {
    return recent[(reinterpret_cast<uintptr_t>(address) >> 24) % 4096];
}

__attribute__((noinline)) Region* look_up(const char* address, uint64_t bytes, Access access,
                                          const void* code) {
    Region* region = region_holding(address, bytes);
    if (!region) {
        const Region* start = region_holding(address, 1);
        const char* outside = start ? start->begin + start->bytes : address;
        fail(access == READ ? READ_OUTSIDE : WRITE_OUTSIDE, outside, 0, code);
    }
    if (!region->shadow && (region->kind == Region::GLOBAL || region->kind == Region::SHARED))
        region->shadow = per_unit<Shadow>(region, region->unit_shift);
    return recent_region(address) = region;
}

inline Region* region_of(const char* address, uint64_t bytes, Access access, const void* code) {
    Region* region = recent_region(address);
    return holds(region, address, bytes) ? region : look_up(address, bytes, access, code);
}

template <Access access>
__attribute__((noinline)) void record(const char* address, uint64_t bytes, const void* code) {
    Region* region = region_of(address, bytes, access, code);
    if (access != READ && region->kind == Region::READ_ONLY)
        fail(WRITE_TO_READ_ONLY, address, 0, code);
    if (job->counted && region->name) count_access(region, address, bytes, access, code);
    if (!region->shadow) return;
    if (access != READ) judge_suspects();
    Shadow* shadow = shadow_of(region, address, bytes);
    for (const char* end = address + bytes; address < end; address += 1 << region->unit_shift) {
        if (access == WRITE) record_write(region, *shadow++, address, code);
        else record_use(region, *shadow++, address, access, code);
    }
}

// Most accesses read an array that nothing writes, or a thread's own, and need only its bounds.
template <Access access>
inline void watch(const char* address, uint64_t bytes, const void* code) {
    if (!job) return;  // the library is being loaded
    work++;
    const Region* region = recent_region(address);
    bool plain = !region->name || (access == READ && !region->shadow && !job->counted);
    if (!plain || !holds(region, address, bytes)) record<access>(address, bytes, code);
}

__attribute__((constructor)) void forget_regions() {
    for (Region*& region : recent) region = &nowhere;
}

}  // namespace

void end_turn() {
    judge_suspects();
    stop_if_faulty();
}

void watch_atomic(const void* address, uint64_t bytes, const void* code) {
    watch<UPDATE>(static_cast<const char*>(address), bytes, code);
}

void watch_copy(const char* to, const char* from, uint64_t bytes, const void* code) {
    if (from) watch<READ>(from, bytes, code);
    const char* const ends[] = {from, to};
    for (const char* end : ends)
        if (reinterpret_cast<uintptr_t>(end) % bytes) fail(MISALIGNED, end, 0, code);
    Region* region = region_of(to, bytes, WRITE, code);
    if (region->kind != Region::SHARED || (from && !region_of(from, bytes, READ, code)->array))
        fail(COPY_SPACES, nullptr, 0, code);
    if (job->counted) count_access(region, to, bytes, WRITE, code);
    Shadow* shadow = shadow_of(region, to, bytes);
    for (uint64_t done = 0; done < bytes; done += 1 << region->unit_shift, shadow++) {
        if (Fault fault = conflict(region, first_writer(region, *shadow)))
            fail(fault, to + done, 0, code);
        if (Fault fault = conflict_with_users(region, *shadow)) fail(fault, to + done, 0, code);
        shadow->writer = IN_FLIGHT;
    }
}

void watch_landing(const char* to, uint64_t bytes, bool awaited) {
    Region* region = region_of(to, bytes, WRITE, nullptr);
    Shadow* shadow = shadow_of(region, to, bytes);
    for (uint64_t unit = 0; unit < bytes >> region->unit_shift; unit++)
        shadow[unit].writer = awaited ? turn : 0;
}

#define HOOKS(prefix, bytes)                                                          \
    EXPORT void prefix##read##bytes(const char* at) { watch<READ>(at, bytes, CALLER); } \
    EXPORT void prefix##write##bytes(const char* at) { watch<WRITE>(at, bytes, CALLER); }
#define HOOKS_OF_SIZE(bytes) HOOKS(__tsan_, bytes) HOOKS(__tsan_unaligned_, bytes)
HOOKS_OF_SIZE(1) HOOKS_OF_SIZE(2) HOOKS_OF_SIZE(4) HOOKS_OF_SIZE(8) HOOKS_OF_SIZE(16)

EXPORT void __tsan_read_range(const char* at, size_t bytes) { watch<READ>(at, bytes, CALLER); }
EXPORT void __tsan_write_range(const char* at, size_t bytes) { watch<WRITE>(at, bytes, CALLER); }
EXPORT void __tsan_init() {}
EXPORT void __tsan_func_entry(void*) {}
EXPORT void __tsan_func_exit() {}

// Clang copies and clears structs through these.
EXPORT void* __tsan_memmove(char* to, const char* from, size_t bytes) {
    watch<READ>(from, bytes, CALLER);
    watch<WRITE>(to, bytes, CALLER);
    return memmove(to, from, bytes);
}
EXPORT void* __tsan_memcpy(char*, const char*, size_t) __attribute__((alias("__tsan_memmove")));
EXPORT void* __tsan_memset(char* to, int value, size_t bytes) {
    watch<WRITE>(to, bytes, CALLER);
    return memset(to, value, bytes);
}

EXPORT void __ubsan_handle_type_mismatch_v1(void*, const char* address) {
    fail(MISALIGNED, address, 0, CALLER);
}

// The thread goes on: if the array is a shared one, the access itself will be reported by name.
EXPORT void __ubsan_handle_out_of_bounds(void*, uintptr_t index) {
    if (!outcome->fault) note_fault(*outcome, INDEX_OUTSIDE, nullptr, int32_t(index), CALLER);
}
