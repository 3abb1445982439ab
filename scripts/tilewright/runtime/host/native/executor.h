// What the parts of the executor share. `abi.py` mirrors Array, Job and Outcome.
//
// A launch runs in forked workers, each with one system thread. So all state is plain globals,
// every launch starts clean, and a fault ends the worker on the spot.
#pragma once
#include <stddef.h>
#include <stdint.h>

#define EXPORT extern "C" __attribute__((visibility("default")))

struct Triple {
    uint32_t x, y, z;
};

enum Mark : uint8_t { WRITTEN = 1, READ_FIRST = 2, ATOMIC = 4 };

struct Array {
    const char* name;
    char* begin;
    uint64_t bytes;
    uint64_t item_bytes;
    uint8_t* marks;  // a Mark set per element, or null for an array that may only be read
    uint8_t* all_marks;  // their union
};

struct Job {
    void (*kernel)(void**);
    void** arguments;
    Array* arrays;
    uint64_t array_count;
    Triple grid, block;
    uint64_t shared_bytes;
    const uint64_t* blocks;  // the blocks to run, or null for the whole grid
    uint64_t block_count;
    uint64_t backward;  // run threads, and a whole grid's blocks, from last to first
    uint64_t watched;
    uint64_t work_limit;  // no further block starts past it, once two have run
    uint64_t workers;
    double patience_seconds;  // for one block
};

enum Fault : uint64_t {
    NONE,
    READ_OUTSIDE,
    WRITE_OUTSIDE,
    ACCESS_OUTSIDE,
    INDEX_OUTSIDE,
    WRITE_TO_READ_ONLY,
    RACE_IN_BLOCK,
    RACE_BETWEEN_BLOCKS,
    UNWRITTEN_SHARED,
    DIVERGENT_BARRIER,
    MISALIGNED,
    ASSERTION,
    CRASH,
    HANG,
};

// Lies in memory that the caller and the workers share.
struct Outcome {
    uint64_t blocks_started;
    uint64_t work;  // accesses, and a charge for each start or resumption of a thread
    uint64_t fault;
    int64_t detail;  // the offset in bytes into `array`; else an index, alignment or signal
    uint64_t code_offset;  // of the faulty instruction in the kernel's library, or 0
    Triple block, thread;
    char array[128];
};

// processes.cpp
extern const Job* job;
extern Outcome* outcome;
void note_fault(Fault fault, const void* address, int64_t detail, const void* code);
[[noreturn]] void fail(Fault fault, const void* address, int64_t detail, const void* code);
void stop_if_faulty();

// scheduler.cpp
EXPORT Triple threadIdx, blockIdx, blockDim, gridDim;
void run_blocks();

// regions.cpp
struct Shadow;
struct Region {
    char* begin;
    uint64_t bytes;
    enum Kind { READ_ONLY, GLOBAL, SHARED, UNWATCHED } kind;
    const char* name;  // null for stacks and the kernel's own constants
    const Array* array;
    Shadow* shadow;  // one per unit
    unsigned unit_shift;
    Region* next;
};
extern char* kernel_image;
char* map_pages(uint64_t bytes, bool accessible);
Region* add_region(char* begin, uint64_t bytes, Region::Kind kind, const char* name);
void add_job_regions();
Region* region_holding(const void* address, uint64_t bytes);
Region* array_nearest(const void* address);

// watcher.cpp. A phase lies between barriers, and a turn is one thread's part of a phase.
extern uint64_t work;
void begin_block();
void begin_phase();
void begin_turn();
void end_turn();
void watch_atomic(const void* address, uint64_t bytes, const void* code);
