#include "preload/sampler/children.h"

#include "common/thread_id.h"
#include "preload/proc_folder.h"
#include "preload/process.h"
#include "preload/sampler/proc_files.h"
#include "preload/sampler/waits.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A child may be some other program, or be about to become Python. The pause between two searches
// for its interpreter doubles from the first to the last of these.
#define FIRST_PAUSE_NS (5 * MILLISECOND_NS)
#define LAST_PAUSE_NS (5 * SECOND_NS)

// Of those given out between two rounds, on the whole machine.
enum { NEWEST_IDS_MAX = 256 };

static struct child children[CHILDREN_MAX];

// For 0, a free entry.
static struct child *child_with_id(int32_t id) {
    for (struct child *child = children; child < children + CHILDREN_MAX; child++)
        if (child->id == id)
            return child;
    return NULL;
}

// The text is "ID (NAME) STATE PARENT GROUP SESSION TERMINAL TERMINAL_GROUP FLAGS …", and the name
// may hold anything.
bool is_living_descendant(int32_t id) {
    enum { PARENT, FLAGS = 5, NUMBERS, EXITING_FLAG = 4 };
    char text[256];
    proc_read(id, "stat", text, sizeof text);
    char *rest = strrchr(text, ')');
    if (!rest || strlen(rest) < strlen(") S"))
        return false;
    rest += strlen(") S");
    long numbers[NUMBERS];
    for (int i = 0; i < NUMBERS; i++)
        numbers[i] = strtol(rest, &rest, 10);
    int32_t parent = (int32_t)numbers[PARENT];
    return !(numbers[FLAGS] & EXITING_FLAG) &&
           (parent == getpid() || (parent && child_with_id(parent)));
}

static void add_child(int32_t id) {
    struct child *child = child_with_id(0);
    int file = child ? wait_open(id) : -1;
    if (child && (file >= 0 || errno == EACCES || errno == EPERM))
        *child = (struct child){.id = id, .file = file, .search_pause_ns = FIRST_PAUSE_NS};
}

// Asking for the session is much quicker than reading a file, and rules out most of a busy
// machine's processes. A thread's id has a session too, but no process clock.
static void add_if_new_child(int32_t id, void *session) {
    clockid_t clock = 0;
    if (id > 0 && getsid(id) == *(const pid_t *)session && !child_with_id(id) &&
        clock_getcpuclockid(id, &clock) == 0 && is_living_descendant(id))
        add_child(id);
}

// Not every kernel lists a thread's children.
void children_find_all(void) {
    pid_t session = getsid(0);
    proc_folder_visit("/proc", add_if_new_child, &session);
}

// The text is "LOAD LOAD LOAD RUNNING/ALL ID". Returns 0 on failure.
static int32_t last_id_given_out(void) {
    char text[128];
    proc_read(PROC_MACHINE, "loadavg", text, sizeof text);
    const char *id = strrchr(text, ' ');
    return id ? (int32_t)strtol(id, NULL, 10) : 0;
}

// Linux gives ids out in rising order, until it starts again from a low one. Each is tried in two
// calls, as it is given out a moment before its process can be seen.
void children_find_newest(void) {
    static int32_t tried_once, tried_twice;
    int32_t last = last_id_given_out();
    int32_t count = last - tried_twice;
    if (count < 0 || count > NEWEST_IDS_MAX)
        count = NEWEST_IDS_MAX;
    pid_t session = getsid(0);
    for (int32_t id = last - count + 1; id <= last; id++)
        add_if_new_child(id, &session);
    tried_twice = tried_once;
    tried_once = last;
}

struct child *children_next(struct child *previous) {
    for (struct child *child = previous ? previous + 1 : children; child < children + CHILDREN_MAX;
         child++)
        if (child->id)
            return child;
    return NULL;
}

void children_remove(struct child *child) {
    if (child->file >= 0)
        close(child->file);
    child->id = 0;
}

// A byte of a file, and where a process has it among its variables.
struct mapped_byte {
    uintptr_t address, offset, inode;
};

// Fills in the file's part from the address, or else the address from the file's part. A line of
// `maps` is "START-END rw-p OFFSET DEVICE INODE PATH".
static bool complete_mapped_byte(const char *line, void *context) {
    struct mapped_byte *byte = context;
    char *rest = NULL;
    uintptr_t start = strtoul(line, &rest, 16);
    uintptr_t size_bytes = *rest == '-' ? strtoul(rest + 1, &rest, 16) - start : 0;
    if (strncmp(rest, " rw-p ", strlen(" rw-p ")) != 0)
        return false;
    uintptr_t offset = strtoul(rest + strlen(" rw-p "), &rest, 16);
    rest += strspn(rest, " ");
    uintptr_t inode = strtoul(rest + strcspn(rest, " "), NULL, 10);
    if (byte->address && byte->address - start < size_bytes)
        *byte = (struct mapped_byte){byte->address, offset + byte->address - start, inode};
    else if (!byte->address && inode == byte->inode && byte->offset - offset < size_bytes)
        byte->address = start + byte->offset - offset;
    return byte->address && byte->inode;
}

bool child_find_interpreter(struct child *child, struct memory_reader *memory) {
    static struct mapped_byte ours;
    if (python_is_at(memory, child->python.shift))
        return true;
    int64_t time_ns = now_ns();
    if (time_ns < child->search_due_ns)
        return false;
    child->search_due_ns = time_ns + child->search_pause_ns;
    if (child->search_pause_ns < LAST_PAUSE_NS)
        child->search_pause_ns *= 2;

    ours.address = (uintptr_t)python.code_type;
    if (!ours.inode && !proc_find_line(current_thread_id(), "maps", complete_mapped_byte, &ours))
        return false;
    struct mapped_byte theirs = {0, ours.offset, ours.inode};
    if (!proc_find_line(child->id, "maps", complete_mapped_byte, &theirs))
        return false;
    child->python.shift = theirs.address - ours.address;
    return python_is_at(memory, child->python.shift);
}
