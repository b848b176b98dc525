#include "analyzer/calibration/probes.h"

#include "analyzer/base/statistics.h"

#include <dlfcn.h>
#include <math.h>
#include <time.h>

#define KB INT64_C(1024)
#define MB (KB * KB)

enum {
    ROUNDS = 3,           // passes over all probes, so that a bad moment spoils one reading of each
    TRACING_ROUNDS = 9,   // more, as the result is a small difference
    READING_NS = 1500000, // for one reading; the whole takes a few seconds
    MAX_SAMPLES = 256,
    QUEUED_OPS = 48,     // well within the driver's queue
    BLOCKER_NS = 400000, // a running kernel, for a call to wait for
};

static const int64_t copy_sizes[] = {
    16,       KB, 4 * KB, 16 * KB, 32 * KB, 64 * KB, 64 * KB + 256, 128 * KB, 256 * KB,
    512 * KB, MB, 2 * MB, 4 * MB,  16 * MB, 64 * MB, RIG_BYTES,     -1};
static const int64_t device_sizes[] = {16, 4 * KB, 64 * KB, MB, 16 * MB, 128 * MB, -1};
static const int64_t mapped_sizes[] = {256, 4 * KB, 64 * KB, MB, -1};
static const int64_t block_sizes[] = {4 * KB, 256 * KB, 4 * MB, 32 * MB, RIG_BYTES, -1};
static const int64_t row_widths[] = {4, 16, 64, 256, KB, 4 * KB, -1};
static const int64_t parameter_sizes[] = {0, 4 * KB, -1};
static const int64_t node_counts[] = {2, 4, 8, 20, 100, -1};
static const int64_t no_size[] = {0, -1};

static const struct probe {
    const int64_t *sizes; // end with -1
    int64_t queued_up_to; // the largest size to time in a queue, or -1
    int64_t traced_size;  // the size at which to measure tracing's cost, or -1
    enum subject subject;
    bool may_wait;
} probes[] = {
    {copy_sizes, -1, KB, SUBJECT_UP_PAGEABLE, true},
    {copy_sizes, 64 * KB, KB, SUBJECT_UP_PAGEABLE_ASYNC, true},
    {copy_sizes, -1, KB, SUBJECT_UP_PINNED, true},
    {copy_sizes, RIG_BYTES, KB, SUBJECT_UP_PINNED_ASYNC, false},
    {copy_sizes, -1, KB, SUBJECT_DOWN_PAGEABLE, false},
    {copy_sizes, -1, KB, SUBJECT_DOWN_PAGEABLE_ASYNC, false},
    {copy_sizes, -1, KB, SUBJECT_DOWN_PINNED, false},
    {copy_sizes, RIG_BYTES, KB, SUBJECT_DOWN_PINNED_ASYNC, false},
    {device_sizes, RIG_BYTES, 4 * KB, SUBJECT_ON_DEVICE, false},
    {device_sizes, RIG_BYTES, 4 * KB, SUBJECT_MEMSET, false},
    {row_widths, -1, -1, SUBJECT_UP_ROWS, false},
    {row_widths, -1, -1, SUBJECT_DOWN_ROWS, false},
    {parameter_sizes, 4 * KB, 0, SUBJECT_KERNEL, false},
    {mapped_sizes, -1, -1, SUBJECT_DEVICE_WRITE, false},
    {mapped_sizes, -1, -1, SUBJECT_MAPPED_WRITE, false},
    {node_counts, 100, 20, SUBJECT_GRAPH, false},
    {node_counts, 20, -1, SUBJECT_GRAPH_MIXED, false},
    {no_size, -1, 0, SUBJECT_WAIT, false},
    {no_size, -1, 0, SUBJECT_EVENT, false},
    {block_sizes, -1, -1, SUBJECT_ALLOCATE, false},
    {block_sizes, -1, -1, SUBJECT_REGISTER, false},
    {block_sizes, -1, -1, SUBJECT_HOST_COPY, false},
};

// One probe at one size, with a reading of each measure from each round.
struct trial {
    const struct probe *probe;
    int64_t size;
    double readings[MEASURE_WAITS + 1][TRACING_ROUNDS];
};

static double now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void time_alone(struct rig *rig, struct trial *trial, void *stream, int round) {
    double calls[MAX_SAMPLES];
    double totals[MAX_SAMPLES];
    size_t count = 0;
    double until = now_ns() + READING_NS;
    for (double end = 0; end < until && count < MAX_SAMPLES; count++) {
        double start = now_ns();
        rig_issue(rig, trial->probe->subject, trial->size);
        calls[count] = now_ns() - start;
        rig_wait(rig, stream);
        end = now_ns();
        totals[count] = end - start;
    }
    trial->readings[MEASURE_CALL][round] = statistics_typical(calls, count);
    trial->readings[MEASURE_TOTAL][round] = statistics_typical(totals, count);
}

// Queues the work behind a kernel that outlasts the queueing, so that only the device is timed.
static double time_queued(struct rig *rig, const struct trial *trial, int round, bool with_kernel) {
    int count = (int)fmax(1, fmin(QUEUED_OPS, READING_NS / trial->readings[MEASURE_TOTAL][round]));
    double queueing_ns = count * (2 * trial->readings[MEASURE_CALL][round] + 10000 * with_kernel);
    rig_spin(rig, rig->stream, (uint64_t)queueing_ns + BLOCKER_NS / 4);
    DRIVER(&rig->driver, cuEventRecord, rig->timers[0], rig->stream);
    for (int i = 0; i < count; i++) {
        rig_issue(rig, trial->probe->subject, trial->size);
        if (with_kernel)
            rig_issue(rig, SUBJECT_KERNEL, 0);
    }
    DRIVER(&rig->driver, cuEventRecord, rig->timers[1], rig->stream);
    rig_wait(rig, rig->stream);
    float elapsed_ms = 0;
    DRIVER(&rig->driver, cuEventElapsedTime, &elapsed_ms, rig->timers[0], rig->timers[1]);
    return elapsed_ms * 1e6 / count;
}

static bool waits_for_kernel(struct rig *rig, const struct trial *trial, void *stream, int round) {
    double alone_ns = trial->readings[MEASURE_CALL][round];
    // So long a call is held by its own transfer, which cannot start before the kernel ends.
    if (alone_ns > 2 * BLOCKER_NS)
        return true;
    rig_spin(rig, stream, UINT64_C(4) * BLOCKER_NS);
    double start = now_ns();
    rig_issue(rig, trial->probe->subject, trial->size);
    bool waited = now_ns() - start > 3.5 * BLOCKER_NS;
    rig_wait(rig, stream);
    return waited;
}

static void take_readings(struct rig *rig, struct trial *trial, int round) {
    void *stream = rig_prepare(rig, trial->probe->subject, trial->size);
    // Warm the caches, except for sizes that no cache holds.
    if (trial->size < 64 * MB) {
        rig_issue(rig, trial->probe->subject, trial->size);
        rig_wait(rig, stream);
    }
    time_alone(rig, trial, stream, round);
    bool queued = trial->size <= trial->probe->queued_up_to;
    trial->readings[MEASURE_DEVICE][round] = queued ? time_queued(rig, trial, round, false) : NAN;
    trial->readings[MEASURE_PAIR][round] =
        queued && trial->size <= MB ? time_queued(rig, trial, round, true) : NAN;
    trial->readings[MEASURE_WAITS][round] =
        trial->probe->may_wait ? (double)waits_for_kernel(rig, trial, stream, round) : NAN;
}

static void run_rounds(struct rig *rig, struct trial *trials, int rounds) {
    for (int round = 0; round < rounds; round++)
        FOR_EACH (trial, trials)
            take_readings(rig, trial, round);
}

static double result(struct trial *trial, enum measure measure, int rounds) {
    double *readings = trial->readings[measure];
    return isnan(readings[0]) ? NAN : statistics_median(readings, (size_t)rounds);
}

static double time_directions(struct rig *rig, bool up, bool down) {
    enum { COPIES = 8 };
    const size_t size_bytes = 16 * MB;
    double start = now_ns();
    for (int i = 0; i < COPIES; i++) {
        if (up)
            rig_issue(rig, SUBJECT_UP_PINNED_ASYNC, (int64_t)size_bytes);
        if (down)
            DRIVER(&rig->driver, cuMemcpyDtoHAsync, rig->pinned + size_bytes,
                   rig->device + size_bytes, size_bytes, rig->other_stream);
    }
    rig_wait(rig, rig->stream);
    rig_wait(rig, rig->other_stream);
    return now_ns() - start;
}

static double measure_duplex(struct rig *rig) {
    double slowdowns[TRACING_ROUNDS];
    for (int round = 0; round < TRACING_ROUNDS; round++) {
        double alone_ns =
            (time_directions(rig, true, false) + time_directions(rig, false, true)) / 2;
        slowdowns[round] = time_directions(rig, true, true) / alone_ns;
    }
    return statistics_median(slowdowns, TRACING_ROUNDS);
}

void probes_measure_costs(struct rig *rig, struct calibration *calibration) {
    struct trial *trials = NULL;
    for (const struct probe *probe = probes; probe < probes + COUNT_OF(probes); probe++)
        for (const int64_t *size = probe->sizes; *size >= 0; size++)
            arrput(trials, ((struct trial){.probe = probe, .size = *size}));
    run_rounds(rig, trials, ROUNDS);
    FOR_EACH (trial, trials)
        for (enum measure measure = 0; measure <= MEASURE_WAITS; measure++)
            calibration_set(calibration, trial->probe->subject, measure, trial->size,
                            result(trial, measure, ROUNDS));
    arrfree(trials);
    calibration_set(calibration, SUBJECT_DUPLEX, MEASURE_VALUE, 0, measure_duplex(rig));
}

static bool start_recorder(const char *library) {
    void *recorder = dlopen(library, RTLD_NOW);
    int (*start)(void) = NULL;
    *(void **)&start = recorder ? dlsym(recorder, "InitializeInjection") : NULL;
    return start && start();
}

void probes_measure_tracing(struct rig *rig, const char *library, struct calibration *calibration) {
    struct trial *plain = NULL;
    struct trial *traced = NULL;
    for (const struct probe *probe = probes; probe < probes + COUNT_OF(probes); probe++) {
        if (probe->traced_size < 0)
            continue;
        struct trial trial = {.probe = probe, .size = probe->traced_size};
        arrput(plain, trial);
        arrput(traced, trial);
    }
    run_rounds(rig, plain, TRACING_ROUNDS);
    if (start_recorder(library)) {
        run_rounds(rig, traced, TRACING_ROUNDS);
        for (ptrdiff_t i = 0; i < arrlen(plain); i++)
            for (enum measure measure = MEASURE_CALL; measure <= MEASURE_DEVICE; measure++) {
                double added_ns = result(&traced[i], measure, TRACING_ROUNDS) -
                                  result(&plain[i], measure, TRACING_ROUNDS);
                calibration_set(calibration, plain[i].probe->subject,
                                MEASURE_TRACING_CALL + measure, plain[i].size,
                                added_ns < 0 ? 0 : added_ns);
            }
    }
    arrfree(plain);
    arrfree(traced);
}
