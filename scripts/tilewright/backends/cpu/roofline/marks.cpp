// Two maps with a byte for each cache line, which instrumented code sets as it loads and stores.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

extern "C" {

__attribute__((visibility("hidden"))) unsigned char *tw_loaded, *tw_stored;

// Lines that are 256 GiB apart share a byte. Only the pages that get a mark take memory.
static const size_t LINES = size_t(1) << 32;

static unsigned line_of(size_t address) { return address >> 6; }

static void mark(unsigned char* map, const void* start, size_t bytes) {
  const size_t first = size_t(start);
  for (size_t at = first & ~size_t(63); bytes && at < first + bytes; at += 64) map[line_of(at)] = 1;
}

// The maps stay for as long as the code, which also runs when it is loaded and after a fork.
__attribute__((constructor(101))) static void open_maps() {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  tw_loaded = (unsigned char*)mmap(nullptr, 2 * LINES, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (tw_loaded == MAP_FAILED) perror("counting needs 8 GiB of address space"), _exit(1);
  tw_stored = tw_loaded + LINES;
}

void tw_clear_maps() { madvise(tw_loaded, 2 * LINES, MADV_DONTNEED); }

// Adds the array's bytes in lines that were only loaded, only stored, and both, to `totals`.
void tw_add_marked(size_t first, size_t bytes, size_t* totals) {
  for (size_t at = first, end = first + bytes, next; at < end; at = next) {
    next = (at | 63) + 1 < end ? (at | 63) + 1 : end;
    if (int kind = tw_loaded[line_of(at)] + 2 * tw_stored[line_of(at)]) totals[kind - 1] += next - at;
  }
}

void* tw_marking_memmove(void* to, const void* from, size_t bytes) {
  mark(tw_loaded, from, bytes);
  mark(tw_stored, to, bytes);
  return memmove(to, from, bytes);
}

void* tw_marking_memcpy(void* to, const void* from, size_t bytes) {
  return tw_marking_memmove(to, from, bytes);
}

void* tw_marking_memset(void* to, int value, size_t bytes) {
  mark(tw_stored, to, bytes);
  return memset(to, value, bytes);
}
}
