// Forks the workers of a launch, and turns their crashes and hangs into faults.
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "executor.h"

const Job* job;
Outcome* outcome;

void note_fault(Report& report, Fault fault, const void* address, int64_t detail, const void* code) {
    const Buffer* buffer = address ? array_nearest(address) : nullptr;
    snprintf(report.array, sizeof report.array, "%s", buffer ? buffer->name : "");
    report.detail = buffer ? static_cast<const char*>(address) - buffer->begin : detail;
    report.code_offset = code ? static_cast<const char*>(code) - 1 - kernel_image : 0;
    report.work_before = work;
    report.launch_offset = launch_offset;
    report.block = blockIdx;
    report.thread = threadIdx;
    report.fault = fault;
}

void fail(Fault fault, const void* address, int64_t detail, const void* code) {
    note_fault(*outcome, fault, address, detail, code);
    _exit(0);
}

void stop_if_faulty() {
    if (outcome->fault) _exit(0);
}

void end_worker() {
    take_digests();
    outcome->work = work;
    _exit(0);
}

EXPORT void tw_assertion_failed() { fail(ASSERTION, nullptr, 0, CALLER); }

namespace {

void on_crash(int number, siginfo_t* info, void*) {
    stop_if_faulty();
    if (number == SIGSEGV && array_nearest(info->si_addr))
        fail(ACCESS_OUTSIDE, info->si_addr, 0, nullptr);
    fail(CRASH, nullptr, number, nullptr);
}

void catch_crashes() {
    static char spare_stack[1 << 18];  // for when the crash is a stack overflow
    stack_t stack = {spare_stack, 0, sizeof spare_stack};
    sigaltstack(&stack, nullptr);
    struct sigaction action = {};
    action.sa_sigaction = on_crash;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
    for (int number : crashes) sigaction(number, &action, nullptr);
}

[[noreturn]] void be_worker(pid_t parent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(0);
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    catch_crashes();
    add_job_buffers();
    if (job->is_program) run_program();
    run_blocks();
    end_worker();
}

double processor_seconds(pid_t process) {
    clockid_t clock;
    timespec used = {};
    if (clock_getcpuclockid(process, &clock) == 0) clock_gettime(clock, &used);
    return used.tv_sec + used.tv_nsec * 1e-9;
}

// The limit behind that on processor time counts naps, so a suspended job is not taken for a hang.
void await(pid_t worker, Outcome* shared, const Job* given) {
    const timespec nap = {0, 1000000};
    const double seconds_to_name = 1;
    uint64_t progress = 0, idle_naps = 0;
    double used_at_progress = 0, used_while_sound = 0;
    int status = 0;
    while (waitpid(worker, &status, WNOHANG) == 0) {
        double used = processor_seconds(worker);
        uint64_t started = __atomic_load_n(&shared->blocks_started, __ATOMIC_RELAXED);
        if (started != progress && !given->is_program) used_at_progress = used, idle_naps = 0;
        progress = started;
        bool hangs = used - used_at_progress > given->timeout_seconds ||
                     ++idle_naps > given->clock_seconds * 1000;
        if (!shared->fault) used_while_sound = used;
        if (!shared->fault && hangs) shared->fault = HANG;
        // A thread goes on after a bad index, and may yet name the array.
        bool may_name = shared->fault == INDEX_OUTSIDE && used - used_while_sound < seconds_to_name;
        if (shared->fault && (hangs || !may_name)) kill(worker, SIGKILL);
        nanosleep(&nap, nullptr);
    }
    if (WIFSIGNALED(status) && !shared->fault) {
        shared->detail = WTERMSIG(status);
        shared->fault = CRASH;
    }
}

}  // namespace

// Returns false if no worker could be started.
EXPORT bool tw_launch(const Job* given, Outcome* shared) {
    pid_t parent = getpid(), workers[256];
    uint64_t count = 0;
    const uint64_t wanted = given->is_program ? 1 : given->workers;
    while (count < wanted && count < sizeof workers / sizeof *workers) {
        pid_t worker = fork();
        if (worker < 0) break;
        if (worker == 0) {
            job = given;
            outcome = shared;
            be_worker(parent);
        }
        workers[count++] = worker;
    }
    for (uint64_t i = 0; i < count; i++) await(workers[i], shared, given);
    return count > 0;
}
