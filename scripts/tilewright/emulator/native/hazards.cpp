// Notes what may or may not be a fault, and helps the further launches of hazards.py to tell.
#include <string.h>

#include "executor.h"

namespace {

constexpr unsigned KINDS = 64;  // more than there are

uint64_t offset_of(const void* code) { return static_cast<const char*>(code) - 1 - kernel_image; }

const void* code_for(int site) { return kernel_image + 1 + site; }

bool is_new(Fault fault, uint64_t code_offset) {
    static uint64_t recent[4096];
    const uint64_t key = code_offset * KINDS + fault;
    uint64_t& slot = recent[code_offset % 4096];
    if (slot == key) return false;
    slot = key;
    bool is_first_of_kind = true;
    for (uint64_t i = 0; i < outcome->hazard_count; i++) {
        if (outcome->hazards[i].fault != fault) continue;
        if (outcome->hazards[i].code_offset == code_offset) return false;
        is_first_of_kind = false;
    }
    return is_first_of_kind || outcome->hazard_count < MAX_HAZARDS - KINDS;
}

}  // namespace

void note_hazard(Fault fault, const void* address, int64_t detail, const void* code) {
    if (is_new(fault, offset_of(code)))
        note_fault(outcome->hazards[outcome->hazard_count++], fault, address, detail, code);
}

uint8_t garbage_byte(const void* code, uint8_t usual) {
    job->saw_garbage[job->is_program ? 0 : outcome->blocks_started - 1] = true;
    bool chosen = job->garbage >= 0 && (!job->garbage_site || job->garbage_site == offset_of(code));
    return chosen ? job->garbage : usual;
}

EXPORT void tw_fail_at(int site, long long detail) {
    fail(FAULT_AT_SITE, nullptr, detail, code_for(site));
}

EXPORT uint8_t tw_garbage_at(int site, long long detail) {
    note_hazard(UNDEFINED_AT_SITE, nullptr, detail, code_for(site));
    return garbage_byte(code_for(site), 0);
}

// Only the worker sees its writes to a repeating array, and such an array is too long to read.
void take_digests() {
    for (const Array* array = job->arrays; array < job->arrays + job->array_count; array++) {
        const Buffer* buffer = buffer_holding(array->begin, 1);
        if (!buffer || !buffer->pieces_written) continue;
        for (uint64_t at = 0; at < array->bytes; at += sizeof at) {
            if (!buffer->pieces_written[at / PIECE_BYTES]) {
                at += PIECE_BYTES - sizeof at;
                continue;
            }
            uint64_t word = 0, left = array->bytes - at;
            memcpy(&word, array->begin + at, left < sizeof word ? left : sizeof word);
            uint64_t mixed = ((*array->digest + at) ^ word) * 0x9e3779b97f4a7c15;
            *array->digest = mixed ^ mixed >> 32;
        }
    }
}
