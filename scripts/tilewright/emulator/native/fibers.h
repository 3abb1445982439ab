// Leaves one stack for another, with no system call. Include it first.
#pragma once
#undef _FORTIFY_SOURCE  // its longjmp refuses to change stacks
#include <setjmp.h>
#include <stdint.h>
#include <ucontext.h>

#ifdef __x86_64__

// Unlike `_longjmp`, this leaves calls and returns in pairs, so the processor predicts the returns.
struct Fiber {
    struct {
        void *code, *stack, *frame;
    } context;
    bool started;
};

inline void resume(Fiber* last, Fiber* next) {
    asm volatile(
        "lea 1f(%%rip), %%rax; mov %%rax, (%0); mov %%rsp, 8(%0); mov %%rbp, 16(%0)\n"
        "mov 8(%1), %%rsp; mov 16(%1), %%rbp; jmp *(%1)\n"
        "1:"
        : "+D"(last), "+S"(next)
        :
        : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0",
          "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
          "xmm12", "xmm13", "xmm14", "xmm15", "cc", "memory");
}

// `function` never returns, but expects the stack as a call leaves it.
inline void start(Fiber* last, char* stack, uint64_t bytes, void (*function)()) {
    Fiber first = {{reinterpret_cast<void*>(function), stack + bytes - sizeof(void*), nullptr}};
    resume(last, &first);
}

#else

struct Fiber {
    jmp_buf context;
    bool started;
};

inline void resume(Fiber* last, Fiber* next) {
    if (!_setjmp(last->context)) _longjmp(next->context, 1);
}

inline void start(Fiber* last, char* stack, uint64_t bytes, void (*function)()) {
    if (_setjmp(last->context)) return;
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = stack;
    context.uc_stack.ss_size = bytes;
    makecontext(&context, function, 0);
    setcontext(&context);
}

#endif
