// Counts what a GPU's memory system would do.
//
// Lanes run one after another here. The n-th accesses that a warp's lanes make from one instruction,
// since they were last in step, are taken as one request.
#include "executor.h"

namespace {

constexpr unsigned SECTOR = 32, BANKS = 32, BANK_BYTES = 4;

struct Request {
    uint32_t lanes;
    uint64_t offsets[WARP];
};

struct Site {
    const void* code;
    Buffer* buffer;
    uint32_t bytes, stores;
    Site* next;
    struct Log {
        List<Request> requests;
        uint32_t made[WARP];
    } logs[MAX_WARPS];
};

Site* sites[1 << 14];  // by their code
List<Site*> used_by[MAX_WARPS];

Site* site_of(const void* code, Buffer* buffer, uint32_t bytes, uint32_t stores) {
    Site*& first = sites[reinterpret_cast<uintptr_t>(code) % (sizeof sites / sizeof *sites)];
    for (Site* site = first; site; site = site->next)
        if (site->code == code && site->buffer == buffer && site->bytes == bytes &&
            site->stores == stores)
            return site;
    Site* site = static_cast<Site*>(calloc(1, sizeof(Site)));
    site->code = code, site->buffer = buffer, site->bytes = bytes, site->stores = stores;
    site->next = first;
    return first = site;
}

// The pieces of `unit` bytes in which these lanes' accesses start, each once.
unsigned distinct(const Request& request, uint32_t lanes, unsigned unit, uint64_t* found) {
    unsigned count = 0, shift = __builtin_ctz(unit);
    uint64_t highest = 0;
    EACH_BIT(lane, lanes) {
        uint64_t piece = request.offsets[lane] >> shift;
        unsigned place = piece > highest ? 0 : count;
        while (place && found[place - 1] != piece) place--;
        if (!place) found[count++] = piece;
        if (piece > highest) highest = piece;
    }
    return count;
}

void count_sectors(const Site& site, const Request& request) {
    Buffer& buffer = *site.buffer;
    Counts& counts = buffer.array->counts[site.stores];
    uint64_t pieces[WARP];
    unsigned bytes = distinct(request, request.lanes, site.bytes, pieces) * site.bytes;
    counts.ideal += (bytes + SECTOR - 1) / SECTOR;
    unsigned count = distinct(request, request.lanes, SECTOR, pieces);
    counts.requested += count;
    if (!buffer.sectors_seen)
        buffer.sectors_seen = reinterpret_cast<uint8_t*>(map_pages(buffer.bytes / SECTOR + 1, true));
    for (unsigned i = 0; i < count; i++) {
        counts.distinct += !(buffer.sectors_seen[pieces[i]] >> site.stores & 1);
        buffer.sectors_seen[pieces[i]] |= 1 << site.stores;
    }
}

bool pairs_agree(const Request& request, unsigned distance) {
    EACH_BIT(lane, request.lanes) {
        unsigned other = lane ^ distance;
        if (request.lanes >> other & 1 && request.offsets[lane] != request.offsets[other])
            return false;
    }
    return true;
}

// Accesses of 8 bytes are served half a warp at a time, and those of 16 a quarter. Twice as many
// lanes go together where neighbours, or next neighbours, all load the same address.
void count_wavefronts(const Site& site, const Request& request) {
    unsigned unit = site.bytes < BANK_BYTES ? BANK_BYTES : site.bytes;
    unsigned columns = BANKS * BANK_BYTES / unit, together = columns;
    if (together < WARP && !site.stores && (pairs_agree(request, 1) || pairs_agree(request, 2)))
        together *= 2;
    for (unsigned first = 0; first < WARP; first += together) {
        uint32_t lanes = request.lanes & ~0u >> (WARP - together) << first;
        uint64_t pieces[WARP];
        uint8_t depths[BANKS] = {}, deepest = 0;
        for (unsigned i = distinct(request, lanes, unit, pieces); i--;)
            if (uint8_t depth = ++depths[pieces[i] & (columns - 1)]; depth > deepest) deepest = depth;
        outcome->wavefronts += deepest;
        outcome->ideal_wavefronts += lanes != 0;
    }
}

void log(Site* site, uint64_t offset) {
    unsigned warp = thread / WARP, lane = thread % WARP;
    Site::Log& log = site->logs[warp];
    if (!log.requests.size) used_by[warp].add() = site;
    if (log.made[lane] == log.requests.size) log.requests.add().lanes = 0;
    Request& request = log.requests.items[log.made[lane]++];
    request.lanes |= 1u << lane;
    request.offsets[lane] = offset;
}

}  // namespace

// A struct is moved in the widest pieces that its size allows.
void count_access(Buffer* buffer, const char* address, unsigned bytes, Access access,
                  const void* code) {
    unsigned piece = 1u << __builtin_ctz(bytes | 16);
    for (unsigned done = 0; done < bytes; done += piece) {
        const char* instruction = static_cast<const char*>(code) + (uint64_t(done) << 48);
        log(site_of(instruction, buffer, piece, access != READ), address + done - buffer->begin);
    }
}

void count_copy(Buffer* buffer, const char* address, uint64_t bytes, Access access) {
    const uint64_t offset = address - buffer->begin;
    const uint64_t sectors = (offset + bytes - 1) / SECTOR - offset / SECTOR + 1;
    Counts& counts = buffer->array->counts[access != READ];
    counts.requested += sectors, counts.ideal += sectors, counts.distinct += sectors;
}

void count_requests(unsigned warp) {
    for (Site* site : used_by[warp]) {
        Site::Log& log = site->logs[warp];
        for (const Request& request : log.requests)
            (site->buffer->array ? count_sectors : count_wavefronts)(*site, request);
        log = {{log.requests.items, 0, log.requests.capacity}, {}};
        if (!live[warp] && log.requests.capacity > 256) free(log.requests.items), log = {};
    }
    used_by[warp].size = 0;
}
