// The memory that a kernel may touch: its arrays, its shared arrays, stacks and its own constants.
#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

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

Buffer* add_buffer(char* begin, uint64_t bytes, Buffer::Kind kind, const char* name) {
    Buffer* buffer = static_cast<Buffer*>(malloc(sizeof(Buffer)));
    *buffer = {begin, bytes, kind, name, nullptr, nullptr, 2, buffers};
    return buffers = buffer;
}

void add_job_buffers() {
    if (job->shared_bytes < dynamic_shared->bytes) dynamic_shared->bytes = job->shared_bytes;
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
