// What the parts of the executor share. `abi.py` mirrors Array, Job, Report and Outcome.
//
// A launch runs in forked workers, each with one system thread. So all state is plain globals,
// every launch starts clean, and a fault ends the worker on the spot. A program's launches share
// one worker: see programs.cpp.
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define EXPORT extern "C" __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)
#define CALLERS_FRAME (static_cast<const Frame*>(__builtin_frame_address(0))->caller)
#define EACH_BIT(bit, mask) \
    for (uint32_t rest = (mask), bit; rest && (bit = __builtin_ctz(rest), true); rest &= rest - 1)

constexpr unsigned WARP = 32, MAX_WARPS = 32, MAX_THREADS = WARP * MAX_WARPS;
constexpr uint64_t MAX_SHARED_BYTES = 227 << 10;  // that a program may give a launch

struct Triple {
    uint32_t x, y, z;
};

struct Frame {
    const Frame* caller;
    const void* returns_to;
};

// For plain data. All zeros is an empty list.
template <class T> struct List {
    T* items;
    uint64_t size, capacity;
    T* begin() const { return items; }
    T* end() const { return items + size; }
    T& last() const { return items[size - 1]; }
    T& add() {
        if (size == capacity) {
            capacity = 2 * capacity + 4;
            items = static_cast<T*>(realloc(items, capacity * sizeof(T)));
        }
        return items[size++];
    }
};

enum Mark : uint8_t { WRITTEN = 1, READ_FIRST = 2, ATOMIC = 4 };
enum Access { READ = 1, UPDATE = 2, WRITE = 4 };  // an update is an atomic operation

// Of an array's loads, or of its stores and updates, in sectors of 32 bytes.
struct Counts {
    uint64_t requested;
    uint64_t ideal;  // if the bytes of each request lay together
    uint64_t distinct;
};

struct Array {
    const char* name;
    char* begin;
    uint64_t bytes;
    uint64_t item_bytes;
    uint8_t* marks;  // a Mark set per element, or null for an array that may only be read
    uint8_t* all_marks;  // their union
    Counts* counts;  // two: loads, then stores
    uint64_t* digest;  // unless null, it gets a hash of what the launch has written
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
    uint64_t warp_seed;  // unless 0, it shuffles which warps of each block go first
    uint64_t watched;
    uint64_t counted;  // for a watched launch
    uint64_t work_limit;  // no further block starts past it, once two have run
    uint64_t workers;
    double timeout_seconds;  // of processor time, for one block
    double clock_seconds;  // the limit behind that one
    int64_t garbage;  // unless negative, each byte of an undefined value
    uint64_t garbage_site;  // unless 0, the only instruction that gets `garbage`
    uint8_t* saw_garbage;  // for each block of a watched launch, as they run
    uint64_t is_program;  // `kernel` is a host function, and the time limits are for all of it
    void (*all_threads)(void**);  // unless null, it runs a block's threads until one waits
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
    STORES_IN_BLOCK,
    STORES_BETWEEN_BLOCKS,
    READ_BESIDE_ATOMICS,
    UNWRITTEN_SHARED,
    DIVERGENT_BARRIER,
    MISALIGNED,
    ASSERTION,
    CRASH,
    HANG,
    DEADLOCK,
    OUTSIDE_MASK,
    DIVERGENT_WARP,
    BARRIER_NUMBER,
    BARRIER_THREADS,
    BARRIER_MISMATCH,
    BARRIER_REUSE,
    BARRIER_LEFT,
    COPY_IN_FLIGHT,
    COPY_SPACES,
    FAULT_AT_SITE,  // for these two, the number of a site stands for the instruction
    UNDEFINED_AT_SITE,
    UNWRITTEN_ALLOCATION,
    INVALID_LAUNCH,  // its grid and block stand for the block and the thread
    INVALID_FREE,
    NO_ROOM,
    EXIT,
};

struct Report {
    uint64_t fault;
    int64_t detail;  // the offset in bytes into `array`; else an index, barrier, count or signal
    uint64_t code_offset;  // of the faulty instruction in the kernel's library, or 0
    uint64_t work_before;
    Triple block, thread;
    uint64_t launch_offset;  // in a program, of the call that launched the kernel; 0 on the host
    char array[128];
};

constexpr unsigned MAX_HAZARDS = 1024;

// Lies in memory that the caller and the workers share.
struct Outcome : Report {
    uint64_t blocks_started;
    uint64_t work;  // accesses, and a charge for each start or resumption of a thread
    uint64_t wavefronts, ideal_wavefronts;  // of shared memory, in a counted launch
    uint64_t barriers, named_barriers;  // arrivals of warps
    uint64_t hands_over;  // an atomic has followed a fence, in a watched launch
    uint64_t launches;  // of a program
    Counts of_allocations[2];
    uint64_t hazard_count;
    Report hazards[MAX_HAZARDS];  // the first of each kind at each instruction
};

// processes.cpp
extern const Job* job;
extern Outcome* outcome;
void note_fault(Report& report, Fault fault, const void* address, int64_t detail, const void* code);
[[noreturn]] void fail(Fault fault, const void* address, int64_t detail, const void* code);
void stop_if_faulty();
[[noreturn]] void end_worker();

// programs.cpp
extern bool on_host;
extern uint64_t launch_offset;
[[noreturn]] void run_program();

// scheduler.cpp. Threads are numbered as on a GPU, x fastest.
EXPORT Triple threadIdx, blockIdx, blockDim, gridDim;
EXPORT unsigned thread asm("tw_thread");
extern unsigned warp_count;
extern uint32_t live[MAX_WARPS];  // the lanes that have not exited
void run_blocks();
void wake(unsigned warp, uint32_t lanes);
void wait_until_woken();
void set_thread(unsigned other_thread);

// sync.cpp
extern bool has_passed_barrier;
void reset_barriers();
void release_lanes(unsigned warp);  // after one of its lanes has stopped
bool release_barrier();  // when no thread can run; false if all have exited

// lockstep.cpp
void forget_path();  // as a thread starts
bool has_path();  // false unless the kernel was built for lockstep
uint32_t await_lockstep(const Frame* frame, const void* code);  // gives the lanes that go together
void note_atomic(bool changed);
bool release_lockstep(unsigned warp);  // false if no lane waits for that

// buffers.cpp
struct Shadow;
struct Buffer {
    char* begin;
    uint64_t bytes;
    enum Kind { READ_ONLY, GLOBAL, SHARED, UNWATCHED } kind;
    const char* name;  // null for stacks and the kernel's own constants
    const Array* array;
    Shadow* shadow;  // one per unit
    unsigned unit_shift;
    Buffer* next;
    struct AccessSet* concurrent;  // one per unit
    uint8_t* sectors_seen;
    uint32_t* racers;  // per unit: the epoch of a write that is in no order with the last one
    uint8_t* pieces_written;  // a flag for each PIECE_BYTES, where a digest is wanted
    bool updated;
    uint32_t* later_users;  // per unit, once there are fences: the last in no order with the first
    List<struct Point>* atomics;  // per two bytes: see fences.cpp
    bool is_allocation;  // of a program
};
inline bool holds(const Buffer* buffer, const void* address, uint64_t bytes) {
    uint64_t offset = static_cast<const char*>(address) - buffer->begin;
    return offset < buffer->bytes && offset + bytes <= buffer->bytes;
}
extern char* kernel_image;
char* map_pages(uint64_t bytes, bool accessible);
Buffer* add_buffer(char* begin, uint64_t bytes, Buffer::Kind kind, const char* name);
void add_job_buffers();
char* map_shared_pages(char* place, uint64_t bytes);
Buffer* add_allocation(uint64_t bytes, const char* name);
void remove_allocation(Buffer* buffer);
void resize_dynamic_shared(uint64_t bytes);
void share_kernel_variables();  // with the processes that this one forks
void forget_sectors();
Buffer* buffer_holding(const void* address, uint64_t bytes);
Buffer* array_nearest(const void* address);

// watcher.cpp
extern uint64_t work;
void end_epoch();
void watch_access(const char* address, uint64_t bytes, Access access, const void* code);
void watch_atomic(const void* address, uint64_t bytes, const void* code);
void watch_copy(const char* to, const char* from, uint64_t bytes, const void* code);
void watch_landing(const char* to, uint64_t bytes, bool awaited);

// hazards.cpp
constexpr uint64_t PIECE_BYTES = 4096;
void note_hazard(Fault fault, const void* address, int64_t detail, const void* code);
uint8_t garbage_byte(const void* code, uint8_t usual);
void take_digests();

// copies.cpp
void drop_copies();  // at the end of a block

// traffic.cpp
void count_access(Buffer* buffer, const char* address, unsigned bytes, Access access,
                  const void* code);
void count_copy(Buffer* buffer, const char* address, uint64_t bytes, Access access);
void count_requests(unsigned warp);  // where all its lanes are in step
