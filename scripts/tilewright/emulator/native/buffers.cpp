// The memory that a kernel may touch: its arrays, its shared arrays, stacks and its own constants.
#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "executor.h"

char* kernel_image;

namespace {

constexpr uint64_t GAP_BYTES = 64 << 20;  // on each side of an array, as in memory.py
constexpr uint64_t MAX_DYNAMIC_BYTES = 16 << 20;

Buffer *buffers, *dynamic_shared;

// A shared array is aligned as declared and no better, so that a wider access shows.
Buffer* add_shared(const char* name, uint64_t bytes, uint64_t alignment) {
    char* pages = map_pages(2 * GAP_BYTES + alignment + bytes, false) + GAP_BYTES;
    mprotect(pages, alignment + bytes, PROT_READ | PROT_WRITE);
    return add_buffer(pages + alignment, bytes, Buffer::SHARED, name);
}

void remove_buffer(Buffer* buffer) {
    Buffer** link = &buffers;
    while (*link != buffer) link = &(*link)->next;
    *link = buffer->next;
    buffer->bytes = 0;  // The watcher may still have it at hand.
}

int share_if_kernel_image(dl_phdr_info* library, size_t, void*) {
    if (reinterpret_cast<char*>(library->dlpi_addr) != kernel_image) return 0;
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const auto& segment = library->dlpi_phdr[i];
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_W)) continue;
        const uint64_t before = segment.p_vaddr % sysconf(_SC_PAGESIZE);
        const uint64_t bytes = before + segment.p_memsz;
        char* start = kernel_image + segment.p_vaddr - before;
        void* kept = memcpy(malloc(bytes), start, bytes);
        memcpy(map_shared_pages(start, bytes), kept, bytes);
        free(kept);
    }
    return 1;
}

int add_if_kernel_image(dl_phdr_info* library, size_t, void*) {
    uint64_t bytes = 0;
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const auto& segment = library->dlpi_phdr[i];
        if (segment.p_type == PT_LOAD) bytes = segment.p_vaddr + segment.p_memsz;
    }
    if (reinterpret_cast<uintptr_t>(job->kernel) - library->dlpi_addr >= bytes) return 0;
    kernel_image = reinterpret_cast<char*>(library->dlpi_addr);
    add_buffer(kernel_image, bytes, Buffer::UNWATCHED, nullptr);
    return 1;
}

uint64_t distance(const Buffer* buffer, const char* address) {
    if (address < buffer->begin) return buffer->begin - address;
    uint64_t offset = address - buffer->begin;
    return offset < buffer->bytes ? 0 : offset - buffer->bytes;
}

// Made when the executor is loaded, because a declaration at file scope asks before any launch.
__attribute__((constructor)) void add_dynamic_shared() {
    dynamic_shared = add_shared("dynamic shared memory", MAX_DYNAMIC_BYTES, 16);
}

}  // namespace

EXPORT void* tw_static_shared(const char* name, uint64_t bytes, uint64_t alignment) {
    return memset(add_shared(name, bytes, alignment)->begin, 0xff, bytes);
}

EXPORT void* tw_dynamic_shared(const char* name) {
    if (job) dynamic_shared->name = name;
    return dynamic_shared->begin;
}

char* map_pages(uint64_t bytes, bool accessible) {
    int access = accessible ? PROT_READ | PROT_WRITE : PROT_NONE;
    void* pages = mmap(nullptr, bytes, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) abort();
    return static_cast<char*>(pages);
}

char* map_shared_pages(char* place, uint64_t bytes) {
    const int flags = MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE | (place ? MAP_FIXED : 0);
    void* pages = mmap(place, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (pages == MAP_FAILED) abort();
    return static_cast<char*>(pages);
}

Buffer* add_buffer(char* begin, uint64_t bytes, Buffer::Kind kind, const char* name) {
    Buffer* buffer = static_cast<Buffer*>(malloc(sizeof(Buffer)));
    *buffer = {begin, bytes, kind, name, nullptr, nullptr, 2, buffers};
    return buffers = buffer;
}

void add_job_buffers() {
    const uint64_t shared_bytes = job->is_program ? MAX_SHARED_BYTES : job->shared_bytes;
    if (shared_bytes < dynamic_shared->bytes) dynamic_shared->bytes = shared_bytes;
    memset(dynamic_shared->begin, 0xff, dynamic_shared->bytes);
    dl_iterate_phdr(add_if_kernel_image, nullptr);
    Triple* const indices[] = {&threadIdx, &blockIdx, &blockDim, &gridDim};
    for (Triple* index : indices)
        add_buffer(reinterpret_cast<char*>(index), sizeof *index, Buffer::UNWATCHED, nullptr);
    for (const Array* array = job->arrays; array < job->arrays + job->array_count; array++) {
        Buffer::Kind kind = array->marks ? Buffer::GLOBAL : Buffer::READ_ONLY;
        Buffer* buffer = add_buffer(array->begin, array->bytes, kind, array->name);
        buffer->array = array;
        buffer->unit_shift = __builtin_ctzll(array->item_bytes);
        if (char* flags = array->digest ? map_pages(array->bytes / PIECE_BYTES + 1, true) : nullptr)
            buffer->pieces_written = reinterpret_cast<uint8_t*>(flags);
    }
}

Buffer* add_allocation(uint64_t bytes, const char* name) {
    char* begin = map_pages(2 * GAP_BYTES + bytes, false) + GAP_BYTES;
    if (bytes) memset(map_shared_pages(begin, bytes), 0xff, bytes);
    static uint8_t all_marks;
    uint8_t* marks = static_cast<uint8_t*>(calloc(bytes / 4 + 1, 1));
    Array* array = static_cast<Array*>(malloc(sizeof(Array)));
    *array = {name, begin, bytes, 4, marks, &all_marks, outcome->of_allocations, nullptr};
    Buffer* buffer = add_buffer(begin, bytes, Buffer::GLOBAL, name);
    buffer->array = array;
    buffer->is_allocation = true;
    return buffer;
}

void remove_allocation(Buffer* buffer) {
    munmap(buffer->begin - GAP_BYTES, 2 * GAP_BYTES + buffer->bytes);
    if (buffer->shadow) munmap(buffer->shadow, (buffer->bytes >> buffer->unit_shift) * 8);
    free(buffer->array->marks);
    remove_buffer(buffer);
}

// Its shadows have the length that it had, so it starts anew.
void resize_dynamic_shared(uint64_t bytes) {
    if (bytes == dynamic_shared->bytes) return;
    remove_buffer(dynamic_shared);
    dynamic_shared = add_buffer(dynamic_shared->begin, bytes, Buffer::SHARED, dynamic_shared->name);
}

void share_kernel_variables() { dl_iterate_phdr(share_if_kernel_image, nullptr); }

void forget_sectors() {
    for (Buffer* buffer = buffers; buffer; buffer = buffer->next)
        if (buffer->sectors_seen) memset(buffer->sectors_seen, 0, buffer->bytes / 32 + 1);
}

Buffer* buffer_holding(const void* address, uint64_t bytes) {
    for (Buffer* buffer = buffers; buffer; buffer = buffer->next)
        if (holds(buffer, address, bytes)) return buffer;
    return nullptr;
}

Buffer* array_nearest(const void* address) {
    Buffer* nearest = nullptr;
    uint64_t least = GAP_BYTES;
    for (Buffer* buffer = buffers; buffer; buffer = buffer->next) {
        uint64_t apart = distance(buffer, static_cast<const char*>(address));
        if (buffer->name && apart < least) nearest = buffer, least = apart;
    }
    return nearest;
}
