#include "preload/writer/descriptors.h"

#include "preload/proc_folder.h"
#include "preload/process.h"

#include <fcntl.h>
#include <sched.h>
#include <sqlite3.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

// Linux 5.9, and the same on every architecture. Older headers lack them.
enum { SYSCALL_CLOSE_RANGE = 436, CLOSE_RANGE_UNSHARE_FLAG = 2 };

static void close_listed(int32_t descriptor, void *unused) {
    (void)unused;
    close(descriptor);
}

// Our copies would keep the application's pipes open and its sockets connected.
static bool unshare_and_close_each(void) {
    if (access("/proc/thread-self/fd", R_OK) != 0 || unshare(CLONE_FILES) != 0)
        return false;
    close(STDIN_FILENO); // The listing takes this number, even in a full table, and leaves it out.
    proc_folder_visit("/proc/thread-self/fd", close_listed, NULL);
    return true;
}

static bool writer_shares_table;

int descriptors_shelter(int low) {
    enum { HIGHEST = 16384, SPARE = 16 }; // a higher number would enlarge the kernel's table
    if (low < 0 || !writer_shares_table)
        return low;
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    int high = fcntl(low, F_DUPFD_CLOEXEC,
                     (int)(limit.rlim_cur < HIGHEST ? limit.rlim_cur : HIGHEST) - SPARE);
    if (high < 0)
        return low;
    close(low);
    return high;
}

static int open_high(const char *path, int flags, int mode) {
    return descriptors_shelter(open(path, flags, mode));
}

bool descriptors_unshare(void) {
    // The sanitizer would take two tables for one, and report races between them.
    return !process_has_thread_sanitizer() &&
           (syscall(SYSCALL_CLOSE_RANGE, 0U, ~0U, CLOSE_RANGE_UNSHARE_FLAG) == 0 ||
            unshare_and_close_each());
}

void descriptors_make_private(void) {
    if (descriptors_unshare())
        return;
    writer_shares_table = true;
    sqlite3_vfs *files = sqlite3_vfs_find(NULL);
    if (files)
        files->xSetSystemCall(files, "open", (sqlite3_syscall_ptr)open_high);
}
