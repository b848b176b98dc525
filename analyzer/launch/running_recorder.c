#include "analyzer/launch/running_recorder.h"

#include "analyzer/base/progress.h"
#include "analyzer/base/text.h"
#include "analyzer/output/text/terminal.h"
#include "common/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#define POLL_NS (10 * MILLISECOND_NS)
// A recorder answers within a tenth of a second, unless it must first make room in its trace or
// wait for the GPU.
#define PATIENCE_NS (60 * SECOND_NS)

static const char MAILBOX_LINK[] = "/memfd:" MAILBOX_STEM;

struct found {
    pid_t pid;
    char link[64]; // in /proc
};

static bool links_to(const char *link, const char *beginning) {
    char target[64] = "";
    return readlink(link, target, sizeof target - 1) > 0 && starts_with(target, beginning);
}

// The mailbox is among the descriptors of the recorder's writer thread, which are its own.
static bool find_mailbox(pid_t pid, struct found *found) {
    char pattern[64];
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*/fd/*", pid);
    glob_t links = {0};
    glob(pattern, GLOB_NOSORT, NULL, &links);
    size_t i = 0;
    while (i < links.gl_pathc && !links_to(links.gl_pathv[i], MAILBOX_LINK))
        i++;
    bool exists = i < links.gl_pathc;
    found->pid = pid;
    snprintf(found->link, sizeof found->link, "%s", exists ? links.gl_pathv[i] : "");
    globfree(&links);
    return exists;
}

struct process_state {
    pid_t parent; // 0 if the process has gone
    bool is_suspended;
};

static struct process_state state_of(pid_t pid) {
    char path[32], line[256] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "re");
    const char *name_end =
        file && fread(line, 1, sizeof line - 1, file) ? strrchr(line, ')') : NULL;
    if (file)
        fclose(file);
    const size_t skipped = strlen(") S "); // the name's end, and the state
    if (!name_end || strlen(name_end) <= skipped)
        return (struct process_state){0};
    return (struct process_state){(pid_t)strtol(name_end + skipped, NULL, 10),
                                  starts_with(name_end, ") T")};
}

static struct found *find_in_descendants(pid_t pid) {
    struct relation {
        pid_t child, parent;
    } *relations = NULL;
    glob_t stats = {0};
    glob("/proc/[0-9]*/stat", GLOB_NOSORT, NULL, &stats);
    for (size_t i = 0; i < stats.gl_pathc; i++) {
        pid_t child = (pid_t)strtol(stats.gl_pathv[i] + strlen("/proc/"), NULL, 10);
        arrput(relations, ((struct relation){child, state_of(child).parent}));
    }
    globfree(&stats);
    struct found *all = NULL, one;
    pid_t *family = NULL;
    arrput(family, pid);
    for (size_t i = 0; i < arrlenu(family); i++) {
        if (i && find_mailbox(family[i], &one))
            arrput(all, one);
        FOR_EACH (relation, relations)
            if (relation->parent == family[i]) {
                arrput(family, relation->child);
                relation->parent = 0;
            }
    }
    arrfree(family);
    arrfree(relations);
    return all;
}

static bool refuse_several(pid_t pid, const struct found *all, struct error *error) {
    enum { LISTED = 16 };
    struct arena arena = {0};
    const char *list = "";
    for (size_t i = 0; i < arrlenu(all) && i < LISTED; i++)
        list = arena_printf(&arena, "%s %d", list, all[i].pid);
    error_set(error, STATUS_BAD_INPUT, "process %d started %td that are recorded; name one of%s%s",
              pid, arrlen(all), list, arrlen(all) > LISTED ? " …" : "");
    arena_release(&arena);
    return false;
}

static bool find_recorder(pid_t pid, struct found *found, struct error *error) {
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%d/fd", pid);
    if (access(folder, R_OK) != 0)
        return error_set(error, STATUS_BAD_INPUT,
                         errno == ENOENT ? "there is no process %d on this machine"
                                         : "process %d is not yours, and only its owner can ask it",
                         pid);
    if (find_mailbox(pid, found))
        return true;
    struct found *all = find_in_descendants(pid);
    bool is_one = arrlen(all) == 1;
    if (is_one)
        *found = *all;
    else if (all)
        refuse_several(pid, all, error);
    else
        error_set(
            error, STATUS_BAD_INPUT,
            "process %d has no recorder, or has not used CUDA yet. Start it with: gapprof run "
            "--capture demand COMMAND",
            pid);
    arrfree(all);
    return is_one;
}

// Keeps the request alive until the counter reaches it. Returns false if the process ends or does
// not answer.
static bool await(const struct found *found, struct mailbox *mailbox, _Atomic uint32_t *counter,
                  int64_t duration_ns) {
    struct progress progress =
        progress_begin(duration_ns ? "Recording" : "Waiting for the recorder");
    int64_t start_ns = monotonic_ns(), waited_ns = 0;
    while (*counter != mailbox->asked && links_to(found->link, MAILBOX_LINK) &&
           (waited_ns = monotonic_ns() - start_ns) - PATIENCE_NS < duration_ns) {
        mailbox->heartbeat++;
        progress_show(&progress, waited_ns < duration_ns ? (double)waited_ns / (double)duration_ns
                                                         : duration_ns != 0);
        sleep_for_ns(POLL_NS);
    }
    progress_end(&progress);
    return *counter == mailbox->asked;
}

static bool ask(const struct found *found, struct mailbox *mailbox, int64_t duration_ns,
                struct captured_burst *burst, struct error *error) {
    mailbox->duration_ns = duration_ns;
    mailbox->asked++;
    bool has_begun = await(found, mailbox, &mailbox->begun, 0);
    if (has_begun && mailbox->outcome == OUTCOME_NO_ROOM)
        return error_set(
            error, STATUS_BAD_INPUT,
            "process %d has stopped recording, as its trace or disk is full, or cannot be written",
            found->pid);
    if (has_begun && mailbox->outcome == OUTCOME_UNSAFE_CUPTI)
        return error_set(
            error, STATUS_BAD_INPUT,
            "process %d uses the CUPTI of CUDA 13.0.0, which can deadlock when a burst ends",
            found->pid);
    int64_t begun_ns = monotonic_ns();
    bool is_written =
        has_begun && await(found, mailbox, &mailbox->written, mailbox->end_ns - mailbox->start_ns);
    if (!is_written && links_to(found->link, MAILBOX_LINK))
        return error_set(error, STATUS_BAD_INPUT,
                         "process %d does not answer: it may be suspended, or its trace locked",
                         found->pid);
    if (!is_written)
        terminal_say("process %d has ended", found->pid);
    if (!has_begun)
        return error_set(error, STATUS_NO_ACTIVITY, "nothing was recorded");
    int64_t end_ns = is_written ? mailbox->end_ns
                                : min_i64(mailbox->end_ns,
                                          mailbox->start_ns + POLL_NS + monotonic_ns() - begun_ns);
    *burst = (struct captured_burst){found->pid, mailbox->start_ns, end_ns,
                                     mailbox->outcome == OUTCOME_CUT_SHORT, ""};
    memcpy(burst->trace_path, mailbox->trace_path, sizeof burst->trace_path - 1);
    return true;
}

bool running_recorder_capture(pid_t pid, int64_t duration_ns, struct captured_burst *burst,
                              struct error *error) {
    struct found found = {0};
    if (!find_recorder(pid, &found, error))
        return false;
    if (state_of(found.pid).is_suspended)
        return error_set(error, STATUS_BAD_INPUT, "process %d is suspended; resume it first",
                         found.pid);
    if (!links_to(found.link, "/memfd:" MAILBOX_NAME " "))
        return error_set(error, STATUS_BAD_INPUT,
                         "process %d runs another release of gapprof; use that release's command",
                         found.pid);
    int file = open(found.link, O_RDWR | O_CLOEXEC);
    struct mailbox *mailbox =
        file < 0 || flock(file, LOCK_EX | LOCK_NB) != 0
            ? MAP_FAILED
            : mmap(NULL, sizeof *mailbox, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    bool ok = mailbox != MAP_FAILED
                  ? ask(&found, mailbox, duration_ns, burst, error)
                  : error_set(error, STATUS_BAD_INPUT, "cannot ask process %d: %s", found.pid,
                              errno == EWOULDBLOCK ? "another `gapprof capture` is doing so"
                                                   : strerror(errno));
    if (mailbox != MAP_FAILED)
        munmap(mailbox, sizeof *mailbox);
    if (file >= 0)
        close(file);
    return ok;
}
