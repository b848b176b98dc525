#include "preload/off_cpu.h"

#include "trace/clock.h"

#include <sched.h>

// A reading takes about 0.3 µs, so this keeps its cost near a thousandth.
#define READING_INTERVAL_NS (200 * MICROSECOND_NS)

static bool measurable;

// Sandboxes such as gVisor advance the clock in ticks of milliseconds.
bool off_cpu_init(void) {
    measurable = true;
    for (int trial = 0; trial < 2; trial++) {
        int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        for (int64_t until_ns = monotonic_ns() + 5 * MICROSECOND_NS; monotonic_ns() < until_ns;)
            continue;
        measurable &= clock_read_ns(CLOCK_THREAD_CPUTIME_ID) > before_ns;
    }
    return measurable;
}

static bool reading_is_due(const struct thread *thread, int64_t now_ns) {
    return !thread->cpu.at_ns || now_ns - thread->cpu.at_ns >= READING_INTERVAL_NS;
}

// Returns the time off the CPU since the last reading.
static int64_t take_reading(struct thread *thread, int64_t now_ns) {
    struct cpu_reading last = thread->cpu;
    thread->cpu =
        (struct cpu_reading){now_ns, measurable ? clock_read_ns(CLOCK_THREAD_CPUTIME_ID) : 0};
    return measurable && last.at_ns ? now_ns - last.at_ns - (thread->cpu.cpu_ns - last.cpu_ns) : 0;
}

int64_t off_cpu_before_call(struct thread *thread, int64_t entry_ns) {
    if (!reading_is_due(thread, entry_ns))
        return 0;
    int64_t off_ns = take_reading(thread, entry_ns);
    unsigned node = 0;
    thread->numa_node = getcpu(NULL, &node) == 0 ? (int32_t)node : -1;
    int64_t between_ns = entry_ns - thread->last_end_ns;
    if (off_ns < 0)
        return 0;
    return off_ns < between_ns ? off_ns : between_ns;
}

void off_cpu_after_call(struct thread *thread, int64_t end_ns) {
    if (reading_is_due(thread, end_ns))
        take_reading(thread, end_ns);
}
