#include "preload/writer_thread.h"

#include "preload/descriptors.h"
#include "preload/machine.h"
#include "preload/output.h"
#include "preload/process.h"
#include "preload/queue.h"
#include "preload/store.h"
#include "preload/warn.h"
#include "preload/worker.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Short enough that a tight loop fills only a small part of the pool meanwhile.
#define NAP_NS (20 * MILLISECOND_NS)
// With CUPTI's half second, a killed run lacks well under two seconds.
#define COMMIT_INTERVAL_NS (800 * MILLISECOND_NS)
// How long a reader may hold the last commit up, and how long exit waits for a slow disk.
#define READER_PATIENCE_NS (5 * SECOND_NS)
#define EXIT_PATIENCE_NS (30 * SECOND_NS)
// A process that has sent this much has done more than initialise CUDA, even without a launch.
#define FILL_THAT_STARTS_TRACE 0.25

enum {
    COMMIT_ROWS = 150000, // uncommitted rows stay in memory: about 6 MB
    OUR_THREADS = 2,
};

static struct worker worker;
static atomic_bool wanted, orphaned, whole_run;
static char *wanted_path;
static char *trace_path; // of a trace that holds at least one commit

static bool nap(void) {
    static int64_t next_check_ns;
    if (now_ns() >= next_check_ns) {
        orphaned = machine_only_we_remain(OUR_THREADS);
        next_check_ns = now_ns() + COMMIT_INTERVAL_NS;
    }
    return worker_sleep(&worker, NAP_NS);
}

static enum trace_commit commit_last(struct trace_writer *writer, struct store *store) {
    int64_t give_up_ns = now_ns() + READER_PATIENCE_NS;
    store_drain(store);
    trace_write_meta_number(writer, META_COMPLETE, whole_run);
    enum trace_commit commit = trace_writer_commit(writer);
    if (trace_writer_refused_calls(writer))
        trace_write_note(writer, "Some calls are missing, as CUPTI gave them the same id.");
    do
        commit = trace_writer_commit(writer);
    while (commit == COMMIT_BUSY && now_ns() < give_up_ns);
    return commit;
}

// Returns whether anything was committed.
static bool write_until_stopped(struct trace_writer *writer, struct store *store,
                                const char *path) {
    enum trace_commit commit = COMMIT_DONE;
    bool committed = false;
    int64_t commit_due_ns = 0;
    machine_write_meta(writer);
    do {
        // While a reader holds the commit up, records wait in the pool, which is bounded.
        if (trace_writer_uncommitted_rows(writer) < COMMIT_ROWS)
            store_drain(store);
        if (now_ns() < commit_due_ns && trace_writer_uncommitted_rows(writer) < COMMIT_ROWS)
            continue;
        commit = trace_writer_commit(writer);
        committed |= commit == COMMIT_DONE;
        if (commit == COMMIT_DONE)
            commit_due_ns = now_ns() + COMMIT_INTERVAL_NS;
    } while (commit != COMMIT_FAILED &&
             (queue_fill() > FILL_THAT_STARTS_TRACE && commit == COMMIT_DONE
                  ? worker_sleep(&worker, 0)
                  : nap()));

    if (commit != COMMIT_FAILED)
        commit = commit_last(writer, store);
    if (commit != COMMIT_DONE)
        warn_later("cannot write %s: %s; %s", path,
                   commit == COMMIT_BUSY ? "another program keeps it locked"
                                         : trace_writer_error(writer),
                   committed ? "the rest of the run is not recorded" : "nothing is recorded");
    return committed || commit == COMMIT_DONE;
}

static void write_trace(void) {
    char *path = output_create(wanted_path);
    if (!path) {
        warn_later("cannot create %s: %s; nothing is recorded", wanted_path, strerror(errno));
        return;
    }
    struct trace_writer *writer = trace_writer_create(path);
    struct store *store = writer ? store_create(writer) : NULL;
    if (!store)
        warn_later("out of memory; nothing is recorded");
    bool committed = store && write_until_stopped(writer, store, path);
    store_destroy(store);
    trace_writer_destroy(writer);
    if (committed) {
        trace_path = path;
    } else {
        unlink(path);
        free(path);
    }
}

static void discard(void *context, uint32_t type, const void *record) {
    (void)context;
    (void)type;
    (void)record;
}

static void *run(void *unused) {
    (void)unused;
    descriptors_make_private();
    while (!wanted && nap())
        if (queue_fill() > FILL_THAT_STARTS_TRACE)
            wanted = true;
    if (wanted)
        write_trace();
    while (nap())
        queue_drain(discard, NULL);
    return NULL;
}

bool writer_thread_start(void) {
    wanted_path = output_path();
    return wanted_path && worker_start(&worker, "gapprof-writer", run);
}

void writer_thread_want_trace(void) {
    if (!atomic_load_explicit(&wanted, memory_order_relaxed) && !atomic_exchange(&wanted, true))
        worker_wake(&worker);
}

bool writer_thread_is_orphaned(void) {
    return orphaned;
}

const char *writer_thread_finish(bool whole) {
    whole_run = whole;
    if (worker_stop(&worker, EXIT_PATIENCE_NS))
        return trace_path;
    warn("gave up waiting for the trace to be written; it is cut short");
    return NULL;
}
