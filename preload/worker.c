#include "preload/worker.h"

#include "common/clock.h"
#include "common/thread_id.h"
#include "preload/proc_folder.h"

#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { WORKERS_MAX = 3 };

static _Atomic int32_t thread_ids[WORKERS_MAX];
static atomic_int count;

static struct timespec wall_clock_after(int64_t duration_ns) {
    int64_t time_ns = clock_read_ns(CLOCK_REALTIME) + duration_ns;
    return (struct timespec){.tv_sec = time_ns / SECOND_NS, .tv_nsec = time_ns % SECOND_NS};
}

// A thread inherits its creator's CPU affinity. If that is a single CPU, allow all of them:
// otherwise our work would delay the application's thread, and show up as GPU idle time.
static void leave_single_cpu(pthread_t thread) {
    cpu_set_t cpus;
    if (pthread_getaffinity_np(thread, sizeof cpus, &cpus) != 0 || CPU_COUNT(&cpus) > 1)
        return;
    memset(&cpus, 0xff, sizeof cpus); // the kernel keeps to those that the job may use
    pthread_setaffinity_np(thread, sizeof cpus, &cpus);
}

static void *begin(void *context) {
    const struct worker *worker = context;
    thread_ids[count++ % WORKERS_MAX] = current_thread_id();
    return worker->run(NULL);
}

int worker_count(void) {
    return count;
}

static bool is_worker(int32_t id) {
    for (int i = 0; i < WORKERS_MAX; i++)
        if (thread_ids[i] == id)
            return true;
    return false;
}

static void visit_if_other(int32_t id, void *context) {
    void (**visit)(int32_t id) = context;
    if (id != current_thread_id() && !is_worker(id))
        (*visit)(id);
}

void worker_visit_other_threads(void (*visit)(int32_t id)) {
    proc_folder_visit("/proc/self/task", visit_if_other, &visit);
}

bool worker_start(struct worker *worker, const char *name, void *(*run)(void *)) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    worker->run = run;
    pthread_sigmask(SIG_SETMASK, &all, &before);
    worker->running = pthread_create(&worker->thread, NULL, begin, worker) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (worker->running) {
        pthread_setname_np(worker->thread, name);
        leave_single_cpu(worker->thread);
    }
    return worker->running;
}

void worker_post(struct worker_event *event) {
    if (!atomic_exchange(&event->is_posted, 1))
        syscall(SYS_futex, &event->is_posted, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

// Not a semaphore: before glibc 2.30 its waits go by the wall clock, so setting that back by an
// hour would make them an hour longer. Nor can an application's thread be cancelled in this wait.
bool worker_await(struct worker_event *event, int64_t duration_ns) {
    struct timespec duration = {duration_ns / SECOND_NS, duration_ns % SECOND_NS};
    if (duration_ns > 0)
        syscall(SYS_futex, &event->is_posted, FUTEX_WAIT_PRIVATE, 0, &duration, NULL, 0);
    return atomic_exchange(&event->is_posted, 0);
}

bool worker_sleep(struct worker *worker, int64_t duration_ns) {
    if (!worker->stopping)
        worker_await(&worker->wake, duration_ns);
    return !worker->stopping;
}

void worker_wake(struct worker *worker) {
    worker_post(&worker->wake);
}

bool worker_stop(struct worker *worker, int64_t timeout_ns) {
    if (!atomic_exchange(&worker->running, false) || pthread_equal(worker->thread, pthread_self()))
        return true;
    worker->stopping = true;
    worker_wake(worker);
    struct timespec until = wall_clock_after(timeout_ns);
    return pthread_timedjoin_np(worker->thread, NULL, &until) == 0;
}
