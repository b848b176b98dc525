// `stacks SHAPE` calls CUDA from stacks that are easily taken for one another. After each call it
// prints its own callers, as libgcc's unwinder finds them.
#include "tests/recorder/programs/scenario.h"

#include <alloca.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#define FRAME __attribute__((noinline)) static void
// Keeps memory that is never written, and keeps the call before it from becoming a jump.
#define KEEP(memory) __asm__ volatile("" : : "r"(memory) : "memory")

enum { ROUNDS = 3, MAX_DEPTH = 256, STEP_BYTES = 16, SPAN_BYTES = 512, STACK_BYTES = 128 << 10 };

static void *device;

FRAME probe(void) {
    static void *callers[MAX_DEPTH];
    CHECK(cudaMemset(device, 0, 1));
    int depth = backtrace(callers, MAX_DEPTH);
    Dl_info program;
    Dl_info module;
    CHECK(!dladdr(&device, &program));
    for (int i = 1; i < depth; i++)
        if (dladdr(callers[i], &module) && module.dli_fbase == program.dli_fbase)
            printf("%td ", (char *)callers[i] - (char *)program.dli_fbase);
    putchar('\n');
}

FRAME from_two_lines(void (*callee)(void)) {
    callee();
    callee();
    KEEP(callee);
}

FRAME siblings(void) {
    from_two_lines(probe);
    from_two_lines(probe);
    KEEP(device);
}

// Each of the 32 paths ends at the same depth.
FRAME descend(int levels) { // NOLINT(misc-no-recursion): `levels` deep
    if (levels == 0) {
        probe();
    } else {
        descend(levels - 1);
        descend(levels - 1);
    }
    KEEP(device);
}

FRAME recursion(void) {
    descend(5);
}

FRAME below_array(size_t size_bytes) {
    char *array = alloca(size_bytes);
    probe();
    KEEP(array);
}

FRAME with_large_frame(size_t size_bytes) {
    char locals[SPAN_BYTES / 2];
    below_array(size_bytes);
    KEEP(locals);
}

FRAME with_small_frame(size_t size_bytes) {
    below_array(size_bytes);
    KEEP(device);
}

// At one size the array makes up for the smaller frame, and covers the other's return address.
FRAME one_array(void) {
    static void (*volatile const callers[])(size_t) = {with_large_frame, with_small_frame};
    for (volatile size_t i = 2; i < 2 * SPAN_BYTES / STEP_BYTES; i++)
        callers[i % 2](i % 2 ? i / 2 * STEP_BYTES : STEP_BYTES);
}

FRAME between_arrays(size_t outer_bytes) {
    char *array = alloca(outer_bytes);
    below_array(SPAN_BYTES - outer_bytes);
    below_array(SPAN_BYTES - outer_bytes);
    KEEP(array);
}

// The depth stays the same, while the return address between the arrays moves down and then up.
FRAME two_arrays(void) {
    for (size_t size_bytes = STEP_BYTES; size_bytes < SPAN_BYTES; size_bytes += STEP_BYTES)
        between_arrays(size_bytes);
    for (size_t size_bytes = SPAN_BYTES - STEP_BYTES; size_bytes; size_bytes -= STEP_BYTES)
        between_arrays(size_bytes);
}

// As a logger might, this leaves a whole chain of return addresses among its locals.
FRAME log_once(void) {
    static int calls;
    void *callers[MAX_DEPTH];
    if (calls++ == 0)
        backtrace(callers, MAX_DEPTH);
    probe();
    KEEP(callers);
}

FRAME old_backtrace(void) {
    from_two_lines(log_once);
}

// The signal is raised from a known place, so the handler may call anything.
static void on_signal(int signal) {
    probe();
    KEEP(signal);
}

FRAME interrupt(void) {
    CHECK(raise(SIGUSR1));
    KEEP(device);
}

FRAME signals(void) {
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK},
                    NULL));
    from_two_lines(interrupt);
}

static char *map_stacks(size_t count) {
    char *stacks =
        mmap(NULL, count * STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(stacks == MAP_FAILED);
    return stacks;
}

FRAME run_and_free(char *stack, void (*body)(void)) {
    ucontext_t scheduler;
    ucontext_t coroutine;
    CHECK(getcontext(&coroutine));
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, body, 0);
    CHECK(swapcontext(&scheduler, &coroutine));
    CHECK(munmap(stack, STACK_BYTES));
}

FRAME coroutines(void) {
    run_and_free(map_stacks(1), siblings);
    run_and_free(map_stacks(1), recursion);
}

// The handler's stack stays, while the stacks of its callers, just above it, come and go.
FRAME signals_in_coroutines(void) {
    char *stacks = map_stacks(3);
    CHECK(sigaltstack(&(stack_t){.ss_sp = stacks, .ss_size = STACK_BYTES}, NULL));
    run_and_free(stacks + STACK_BYTES, signals);
    run_and_free(stacks + 2 * STACK_BYTES, signals);
}

static const struct {
    const char *name;
    void (*run)(void);
} shapes[] = {
    {"siblings", siblings},           {"recursion", recursion},
    {"one-array", one_array},         {"two-arrays", two_arrays},
    {"old-backtrace", old_backtrace}, {"signals", signals},
    {"coroutines", coroutines},       {"signals-in-coroutines", signals_in_coroutines},
};

int main(int argc, char **argv) {
    CHECK(cudaMalloc(&device, 1));
    for (size_t i = 0; argc > 1 && i < sizeof shapes / sizeof *shapes; i++)
        for (volatile int round = 0; round < ROUNDS && !strcmp(shapes[i].name, argv[1]); round++)
            shapes[i].run();
    return cudaFree(device);
}
