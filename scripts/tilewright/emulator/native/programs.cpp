// Runs a program: its host function, and the launches, allocations and copies that it asks for.
//
// One worker runs it all, so shadows and marks last from launch to launch. To the watcher, the host
// is a launch of one thread between each two others. Helpers join in large unwatched launches.
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "order.h"

bool on_host;
uint64_t launch_offset;

namespace {

constexpr uint64_t MAX_CALL_BYTES = 1 << 15;
constexpr uint64_t THREADS_WORTH_HELP = 1 << 15, MAX_HELPERS = 255;

// Lies in memory that the helpers share.
struct Mailbox {
    Job launch;
    uint64_t launch_offset;
    sem_t posted, finished;
    alignas(64) char call[MAX_CALL_BYTES];  // the kernel's arguments
}* mailbox;

const Job* program;
pid_t helpers[MAX_HELPERS];
uint64_t helper_count;

void wait_for(sem_t* semaphore) {
    while (sem_wait(semaphore)) continue;
}

[[noreturn]] void be_helper(pid_t parent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(0);
    for (;;) {
        wait_for(&mailbox->posted);
        launch_offset = mailbox->launch_offset;
        run_blocks();
        sem_post(&mailbox->finished);
    }
}

void hire_helpers() {
    const pid_t parent = getpid();
    while (helper_count + 1 < program->workers && helper_count < MAX_HELPERS) {
        const pid_t helper = fork();
        if (helper < 0) return;
        if (helper == 0) be_helper(parent);
        helpers[helper_count++] = helper;
    }
}

// They see only the allocations that there were when they started.
void dismiss_helpers() {
    for (uint64_t i = 0; i < helper_count; i++) kill(helpers[i], SIGKILL);
    while (helper_count) waitpid(helpers[--helper_count], nullptr, 0);
}

void return_to_host() {
    job = program;
    on_host = true;
    launch_offset = 0;
    reset_barriers();
    begin_launch();
    if (job->watched) begin_block(), begin_epoch();
}

[[noreturn]] void finish() {
    dismiss_helpers();
    outcome->blocks_started = 1;
    end_worker();
}

bool is_valid(Triple grid, Triple block, uint64_t shared_bytes) {
    const bool axes_fit = block.x <= MAX_THREADS && block.y <= MAX_THREADS && block.z <= 64;
    const uint64_t threads = uint64_t(block.x) * block.y * block.z;
    return axes_fit && threads && threads <= MAX_THREADS && shared_bytes <= MAX_SHARED_BYTES &&
           grid.x >> 31 == 0 && grid.y >> 16 == 0 && grid.z >> 16 == 0;
}

// Host memory is no array's, and passes.
void copy_touches(const char* address, uint64_t bytes, Access access, const void* code) {
    if (!bytes) return;
    Buffer* buffer = array_nearest(address);
    if (!buffer || !buffer->array) return;
    if (!holds(buffer, address, bytes)) {
        const char* outside = holds(buffer, address, 1) ? buffer->begin + buffer->bytes : address;
        fail(access == READ ? READ_OUTSIDE : WRITE_OUTSIDE, outside, 0, code);
    }
    watch_access(address, bytes, access, code);
    if (job->counted) count_copy(buffer, address, bytes, access);
}

}  // namespace

void run_program() {
    program = job;
    mailbox = reinterpret_cast<Mailbox*>(map_shared_pages(nullptr, sizeof(Mailbox)));
    sem_init(&mailbox->posted, true, 0);
    sem_init(&mailbox->finished, true, 0);
    add_buffer(mailbox->call, MAX_CALL_BYTES, Buffer::UNWATCHED, nullptr);
    if (program->workers > 1) share_kernel_variables();
    return_to_host();
    program->kernel(program->arguments);
    finish();
}

EXPORT void tw_launch_kernel(void (*one_thread)(void**), void (*all_threads)(void**),
                             const void* call, uint64_t call_bytes, const uint32_t* numbers,
                             uint64_t shared_bytes) {
    const Triple grid = {numbers[0], numbers[1], numbers[2]};
    const Triple block = {numbers[3], numbers[4], numbers[5]};
    if (!grid.x || !grid.y || !grid.z) return;
    if (!is_valid(grid, block, shared_bytes) || call_bytes > MAX_CALL_BYTES) {
        blockIdx = grid, threadIdx = block;
        fail(INVALID_LAUNCH, nullptr, shared_bytes, CALLER);
    }
    Job& launch = mailbox->launch = *program;
    launch.kernel = one_thread;
    launch.all_threads = launch.backward || launch.warp_seed ? nullptr : all_threads;
    launch.arguments = static_cast<void**>(memcpy(mailbox->call, call, call_bytes));
    launch.grid = grid, launch.block = block, launch.shared_bytes = shared_bytes;
    launch.blocks = nullptr, launch.block_count = uint64_t(grid.x) * grid.y * grid.z;
    job = &launch;
    on_host = false;
    outcome->launches++;
    mailbox->launch_offset = launch_offset = static_cast<const char*>(CALLER) - 1 - kernel_image;
    outcome->blocks_started = 0;
    if (launch.watched) resize_dynamic_shared(shared_bytes), forget_sectors();
    begin_launch();

    const uint64_t threads = launch.block_count * block.x * block.y * block.z;
    const bool wants_help = launch.block_count > 1 && threads >= THREADS_WORTH_HELP;
    if (wants_help) hire_helpers();
    for (uint64_t i = 0; wants_help && i < helper_count; i++) sem_post(&mailbox->posted);
    run_blocks();
    for (uint64_t i = 0; wants_help && i < helper_count; i++) wait_for(&mailbox->finished);
    stop_if_faulty();
    return_to_host();
    if (work > program->work_limit) finish();
}

// `name` has the text of the pointer's address, as in `(void**)&spare`.
EXPORT void* tw_allocate(uint64_t bytes, const char* name) {
    dismiss_helpers();
    if (bytes > uint64_t(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE))
        fail(NO_ROOM, nullptr, bytes, CALLER);
    return add_allocation(bytes, name)->begin;
}

EXPORT void tw_free(void* address) {
    if (!address) return;
    Buffer* buffer = array_nearest(address);
    if (!buffer || !buffer->is_allocation || buffer->begin != address)
        fail(INVALID_FREE, nullptr, 0, CALLER);
    dismiss_helpers();
    remove_allocation(buffer);
}

EXPORT void tw_copy_bytes(void* to, const void* from, uint64_t bytes) {
    copy_touches(static_cast<const char*>(from), bytes, READ, CALLER);
    copy_touches(static_cast<char*>(to), bytes, WRITE, CALLER);
    memmove(to, from, bytes);
}

EXPORT void tw_set_bytes(void* to, int value, uint64_t bytes) {
    copy_touches(static_cast<char*>(to), bytes, WRITE, CALLER);
    memset(to, value, bytes);
}

EXPORT void tw_exit(int status) { fail(EXIT, nullptr, status, CALLER); }
