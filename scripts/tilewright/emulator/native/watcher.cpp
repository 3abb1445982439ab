// Judges every memory access of a watched kernel.
//
// The kernel is built with the compiler's sanitizer flags, and the hooks that those call are ours.
#include <string.h>

#include "order.h"

struct Shadow {
    uint32_t writer;  // the epoch of the last plain write, or IN_FLIGHT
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
        note_hazard(write.fault, write.address, 0, write.code);
    }
    suspects.size = 0;
}

inline Fault conflict(const Buffer* buffer, uint32_t earlier) {
    if (earlier == IN_FLIGHT) return COPY_IN_FLIGHT;
    if (earlier >= phase_start) return precedes(earlier) ? NONE : RACE_IN_BLOCK;
    bool other_block = earlier >= launch_start && earlier < block_start;
    other_block &= buffer->kind == Buffer::GLOBAL;
    return other_block && !precedes(earlier) ? RACE_BETWEEN_BLOCKS : NONE;
}

template <class T> T* per_unit(const Buffer* buffer, unsigned unit_shift) {
    return reinterpret_cast<T*>(map_pages(((buffer->bytes >> unit_shift) + 1) * sizeof(T), true));
}

inline bool concurrent_conflicts(const Buffer* buffer, const Shadow& shadow, unsigned uses) {
    return buffer->concurrent && !all_precede(buffer->concurrent[&shadow - buffer->shadow], uses);
}

inline uint32_t racer_of(const Buffer* buffer, const Shadow& shadow) {
    return buffer->racers ? buffer->racers[&shadow - buffer->shadow] : 0;
}

// Of the writes that a unit has had, the oldest that a write now may be in no order with.
inline uint32_t first_writer(const Buffer* buffer, const Shadow& shadow) {
    uint32_t racer = racer_of(buffer, shadow);
    return shadow.writer != IN_FLIGHT && conflict(buffer, racer) ? racer : shadow.writer;
}

inline Fault conflict_with_users(const Buffer* buffer, const Shadow& shadow) {
    if (Fault fault = conflict(buffer, shadow.user)) return fault;
    return concurrent_conflicts(buffer, shadow, READ | UPDATE) ? RACE_IN_BLOCK : NONE;
}

inline void mark(const Buffer* buffer, const char* address, uint8_t marks) {
    if (const Array* array = buffer->array) {
        uint64_t offset = address - array->begin;
        array->marks[offset >> __builtin_ctzll(array->item_bytes)] |= marks;
        *array->all_marks |= marks;
        if (buffer->pieces_written && marks & WRITTEN)
            buffer->pieces_written[offset / PIECE_BYTES] = 1;
    }
}

inline void record_write(Buffer* buffer, Shadow& shadow, const char* address, const void* code) {
    if (shadow.writer == epoch && !buffer->racers) return;
    const uint32_t first = first_writer(buffer, shadow);
    const Fault with_writer = conflict(buffer, first);
    if (with_writer == COPY_IN_FLIGHT) fail(with_writer, address, 0, code);
    // Whatever is written, it races with a use, unless that only read what a racer has stored.
    if (Fault with_user = conflict_with_users(buffer, shadow))
        if (!with_writer || shadow.user <= first || shadow.uses & UPDATE)
            fail(with_user, address, 0, code);
    if (with_writer) {
        suspect(address, 1 << buffer->unit_shift, with_writer, code);
        if (!buffer->racers) buffer->racers = per_unit<uint32_t>(buffer, buffer->unit_shift);
        buffer->racers[&shadow - buffer->shadow] = first;
    }
    // A write to a part of an element leaves the rest of its input in the result.
    bool partial = buffer->array && buffer->array->item_bytes >> buffer->unit_shift > 1;
    if (!shadow.writer) mark(buffer, address, partial ? WRITTEN | READ_FIRST : WRITTEN);
    shadow.writer = epoch;
}

void fill_with_garbage(const Buffer* buffer, Fault hazard, const char* address, const void* code) {
    note_hazard(hazard, address, 0, code);
    memset(const_cast<char*>(address), garbage_byte(code, 0xff), 1 << buffer->unit_shift);
}

void supply_garbage(Buffer* buffer, const Shadow& shadow, const char* address, Access access,
                    const void* code) {
    bool may_hold_update = buffer->updated && shadow.user >= block_start;
    buffer->updated |= access == UPDATE;
    if (!may_hold_update) fill_with_garbage(buffer, UNWRITTEN_SHARED, address, code);
}

inline void record_use(Buffer* buffer, Shadow& shadow, const char* address, Access access,
                       const void* code) {
    if (access == READ && shadow.writer == epoch) return;  // a race with it is one with the write
    uint32_t writer = access == READ ? shadow.writer : first_writer(buffer, shadow);
    if (Fault fault = conflict(buffer, writer)) fail(fault, address, 0, code);
    if (buffer->kind == Buffer::SHARED && shadow.writer < block_start)
        supply_garbage(buffer, shadow, address, access, code);
    if (!shadow.writer && !shadow.user) {
        mark(buffer, address, READ_FIRST);
        if (buffer->is_allocation) fill_with_garbage(buffer, UNWRITTEN_ALLOCATION, address, code);
    }
    if (access == UPDATE) mark(buffer, address, WRITTEN | ATOMIC);
    // A look at a value before an atomic on it is a common idiom, and a forgotten barrier too.
    if (concurrent_conflicts(buffer, shadow, ~access))
        note_hazard(READ_BESIDE_ATOMICS, address, 0, code);
    if (Fault fault = conflict(buffer, shadow.user)) {
        if (shadow.uses != access) note_hazard(READ_BESIDE_ATOMICS, address, 0, code);
        if (fault == RACE_IN_BLOCK && tracks_epochs) {
            if (!buffer->concurrent)
                buffer->concurrent = per_unit<AccessSet>(buffer, buffer->unit_shift);
            add_access(buffer->concurrent[&shadow - buffer->shadow], access);
        }
        if (authors && buffer->kind == Buffer::GLOBAL) {
            if (!buffer->later_users)
                buffer->later_users = per_unit<uint32_t>(buffer, buffer->unit_shift);
            buffer->later_users[&shadow - buffer->shadow] = epoch;
        }
    } else if (shadow.user != epoch) {
        // A thread that follows this one follows the last user too, so it can be forgotten.
        shadow.user = epoch;
        shadow.uses = 0;
    }
    shadow.uses |= access;
}

// A fence may have put the oldest user behind us, and not those after it.
void recall_later_user(const Buffer* buffer, Shadow& shadow) {
    const uint32_t later = buffer->later_users[&shadow - buffer->shadow];
    if (later > shadow.user && !conflict(buffer, shadow.user) && conflict(buffer, later))
        shadow.user = later;
}

// An access to a part of a unit makes the buffer's units smaller.
void split_units(Buffer* buffer, unsigned unit_shift) {
    Shadow* finer = per_unit<Shadow>(buffer, unit_shift);
    auto* concurrent = buffer->concurrent ? per_unit<AccessSet>(buffer, unit_shift) : nullptr;
    uint32_t* racers = buffer->racers ? per_unit<uint32_t>(buffer, unit_shift) : nullptr;
    uint32_t* later_users = buffer->later_users ? per_unit<uint32_t>(buffer, unit_shift) : nullptr;
    for (uint64_t unit = 0; unit < buffer->bytes >> unit_shift; unit++) {
        uint64_t whole = unit >> (buffer->unit_shift - unit_shift);
        const Shadow& coarse = buffer->shadow[whole];
        if (coarse.writer || coarse.user) finer[unit] = coarse;
        if (concurrent && coarse.user) concurrent[unit] = copy_of(buffer->concurrent[whole]);
        if (racers && coarse.writer) racers[unit] = buffer->racers[whole];
        if (later_users && coarse.user) later_users[unit] = buffer->later_users[whole];
    }
    buffer->shadow = finer;
    buffer->concurrent = concurrent;
    buffer->racers = racers;
    buffer->later_users = later_users;
    buffer->unit_shift = unit_shift;
}

inline Shadow* shadow_of(Buffer* buffer, const char* address, uint64_t bytes) {
    uint64_t offset = address - buffer->begin;
    unsigned shift = __builtin_ctzll(offset | bytes);
    if (shift < buffer->unit_shift) split_units(buffer, shift);
    return buffer->shadow + (offset >> buffer->unit_shift);
}

Buffer nowhere = {nullptr, 0, Buffer::UNWATCHED};  // also stands for the memory of a program's host
Buffer* recent[4096];  // by bits of the address; arrays lie far enough apart to differ in them

inline Buffer*& recent_buffer(const char* address) {
    return recent[(reinterpret_cast<uintptr_t>(address) >> 24) % 4096];
}

__attribute__((noinline)) Buffer* look_up(const char* address, uint64_t bytes, Access access,
                                          const void* code) {
    Buffer* buffer = buffer_holding(address, bytes);
    if (!buffer && on_host && !array_nearest(address)) return &nowhere;
    if (!buffer) {
        const Buffer* start = buffer_holding(address, 1);
        const char* outside = start ? start->begin + start->bytes : address;
        fail(access == READ ? READ_OUTSIDE : WRITE_OUTSIDE, outside, 0, code);
    }
    if (!buffer->shadow && (buffer->kind == Buffer::GLOBAL || buffer->kind == Buffer::SHARED))
        buffer->shadow = per_unit<Shadow>(buffer, buffer->unit_shift);
    return recent_buffer(address) = buffer;
}

inline Buffer* buffer_of(const char* address, uint64_t bytes, Access access, const void* code) {
    Buffer* buffer = recent_buffer(address);
    return holds(buffer, address, bytes) ? buffer : look_up(address, bytes, access, code);
}

template <Access access>
__attribute__((noinline)) void record(const char* address, uint64_t bytes, const void* code) {
    Buffer* buffer = buffer_of(address, bytes, access, code);
    if (access != READ && buffer->kind == Buffer::READ_ONLY)
        fail(WRITE_TO_READ_ONLY, address, 0, code);
    if (job->counted && buffer->name && !on_host) count_access(buffer, address, bytes, access, code);
    if (!buffer->shadow) return;
    if (access != READ) judge_suspects();
    Shadow* shadow = shadow_of(buffer, address, bytes);
    for (const char* end = address + bytes; address < end; address += 1 << buffer->unit_shift) {
        if (has_signals && buffer->later_users) recall_later_user(buffer, *shadow);
        if (access == WRITE) record_write(buffer, *shadow++, address, code);
        else record_use(buffer, *shadow++, address, access, code);
    }
}

// Most accesses read an array that nothing writes, or a thread's own, and need only its bounds.
template <Access access>
inline void watch(const char* address, uint64_t bytes, const void* code) {
    if (!job || !job->watched) return;  // being loaded, or built with hooks only for lockstep
    work++;
    const Buffer* buffer = recent_buffer(address);
    bool plain = !buffer->name || (access == READ && !buffer->shadow && !job->counted);
    if (!plain || !holds(buffer, address, bytes)) record<access>(address, bytes, code);
}

__attribute__((constructor)) void forget_buffers() {
    for (Buffer*& buffer : recent) buffer = &nowhere;
}

}  // namespace

void end_epoch() {
    judge_suspects();
    stop_if_faulty();
}

void watch_access(const char* address, uint64_t bytes, Access access, const void* code) {
    if (access == READ) watch<READ>(address, bytes, code);
    else watch<WRITE>(address, bytes, code);
}

void watch_atomic(const void* place, uint64_t bytes, const void* code) {
    const char* address = static_cast<const char*>(place);
    const bool signals = authors && begin_signal(buffer_of(address, bytes, UPDATE, code), address);
    watch<UPDATE>(address, bytes, code);
    if (signals) begin_epoch();
}

void watch_copy(const char* to, const char* from, uint64_t bytes, const void* code) {
    if (from) watch<READ>(from, bytes, code);
    const char* const ends[] = {from, to};
    for (const char* end : ends)
        if (reinterpret_cast<uintptr_t>(end) % bytes) fail(MISALIGNED, end, 0, code);
    Buffer* buffer = buffer_of(to, bytes, WRITE, code);
    if (buffer->kind != Buffer::SHARED || (from && !buffer_of(from, bytes, READ, code)->array))
        fail(COPY_SPACES, nullptr, 0, code);
    if (job->counted) count_access(buffer, to, bytes, WRITE, code);
    Shadow* shadow = shadow_of(buffer, to, bytes);
    for (uint64_t done = 0; done < bytes; done += 1 << buffer->unit_shift, shadow++) {
        if (Fault fault = conflict(buffer, first_writer(buffer, *shadow)))
            fail(fault, to + done, 0, code);
        if (Fault fault = conflict_with_users(buffer, *shadow)) fail(fault, to + done, 0, code);
        shadow->writer = IN_FLIGHT;
    }
}

void watch_landing(const char* to, uint64_t bytes, bool awaited) {
    Buffer* buffer = buffer_of(to, bytes, WRITE, nullptr);
    Shadow* shadow = shadow_of(buffer, to, bytes);
    for (uint64_t unit = 0; unit < bytes >> buffer->unit_shift; unit++)
        shadow[unit].writer = awaited ? epoch : 0;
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
