// Runs the threads of one block after another.
//
// Threads run back to back on one fiber. Only a thread that waits keeps its fiber, and the next
// thread takes a fresh one. Another kind of wait is another Queue, released in `next_fiber`.
#undef _FORTIFY_SOURCE  // its longjmp refuses to change stacks
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "executor.h"

Triple threadIdx, blockIdx, blockDim, gridDim;

namespace {

constexpr unsigned MAX_THREADS = 1024;
constexpr uint64_t STACK_BYTES = 1 << 20;  // a CUDA thread may have 512 KiB of local memory
constexpr uint64_t STACK_GUARD_BYTES = 1 << 16;

// makecontext starts a fiber. Switches use _longjmp, which makes no system call.
struct Fiber {
    jmp_buf context;
    bool started;
};

struct Queue {
    Fiber* fibers[MAX_THREADS];
    unsigned head, tail;
    bool empty() const { return head == tail; }
    void push(Fiber* fiber) { fibers[tail++ % MAX_THREADS] = fiber; }
    Fiber* pop() { return fibers[head++ % MAX_THREADS]; }
};

Fiber fibers[MAX_THREADS], main_fiber = {{}, true}, *current = &main_fiber;
unsigned fiber_count;
char* stacks;
Queue idle, ready, at_barrier;

Triple thread_order[MAX_THREADS];
unsigned thread_count, threads_started;
int barrier_site, barrier_votes, released_votes;

Fiber* next_fiber() {
    if (threads_started < thread_count) return idle.empty() ? &fibers[fiber_count++] : idle.pop();
    if (ready.empty() && !at_barrier.empty()) {  // threads that have exited count as arrived
        while (!at_barrier.empty()) ready.push(at_barrier.pop());
        released_votes = barrier_votes;
        barrier_votes = 0;
        begin_phase();
    }
    return ready.empty() ? &main_fiber : ready.pop();
}

void run_threads();

void start(Fiber* fiber) {
    uint64_t number = fiber - fibers;
    char* stack = stacks + number * STACK_BYTES + STACK_GUARD_BYTES;
    mprotect(stack, STACK_BYTES - STACK_GUARD_BYTES, PROT_READ | PROT_WRITE);
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = stack;
    // Staggered, so that the tops of the stacks don't share a set of the cache.
    context.uc_stack.ss_size = STACK_BYTES - STACK_GUARD_BYTES - number % 256 * 320;
    makecontext(&context, run_threads, 0);
    fiber->started = true;
    setcontext(&context);
}

void yield() {
    Fiber* next = next_fiber();
    if (next == current || _setjmp(current->context)) return;
    current = next;
    if (!next->started) start(next);
    _longjmp(next->context, 1);
}

void run_threads() {
    for (;;) {
        while (threads_started < thread_count) {
            threadIdx = thread_order[threads_started++];
            if (job->watched) begin_turn();
            job->kernel(job->arguments);
            if (job->watched) end_turn();
        }
        idle.push(current);
        yield();
    }
}

Triple unflatten(uint64_t index, Triple extent) {
    uint64_t row = index / extent.x;
    return {uint32_t(index % extent.x), uint32_t(row % extent.y), uint32_t(row / extent.y)};
}

uint64_t in_order(uint64_t position, uint64_t count) {
    return job->backward ? count - 1 - position : position;
}

}  // namespace

// Returns how many of the block's threads voted yes.
EXPORT int tw_barrier(int site, bool vote) {
    if (job->watched) {
        end_turn();
        if (!at_barrier.empty() && site != barrier_site)
            fail(DIVERGENT_BARRIER, nullptr, 0, __builtin_return_address(0));
    }
    Triple thread = threadIdx;
    barrier_site = site;
    barrier_votes += vote;
    at_barrier.push(current);
    yield();
    threadIdx = thread;
    if (job->watched) begin_turn();
    return released_votes;
}

void run_blocks() {
    gridDim = job->grid;
    blockDim = job->block;
    thread_count = blockDim.x * blockDim.y * blockDim.z;
    for (unsigned i = 0; i < thread_count; i++)
        thread_order[i] = unflatten(in_order(i, thread_count), blockDim);
    stacks = map_pages(thread_count * STACK_BYTES, false);
    add_region(stacks, thread_count * STACK_BYTES, Region::UNWATCHED, nullptr);

    while (work <= job->work_limit || outcome->blocks_started < 2) {
        uint64_t position = __atomic_fetch_add(&outcome->blocks_started, 1, __ATOMIC_RELAXED);
        if (position >= job->block_count) return;
        uint64_t block = job->blocks ? job->blocks[position] : in_order(position, job->block_count);
        blockIdx = unflatten(block, gridDim);
        threads_started = 0;
        begin_block();
        yield();
    }
}
