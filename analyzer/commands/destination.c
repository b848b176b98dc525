#include "analyzer/commands/destination.h"

#include "analyzer/commands/inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *volatile open_draft_path;

static void discard_draft_and_end(int signal_number) {
    if (open_draft_path)
        unlink(open_draft_path);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void discard_on_signals(const char *draft_path) {
    static const int endings[] = {SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
    open_draft_path = draft_path;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (signal(endings[i], discard_draft_and_end) == SIG_IGN)
            signal(endings[i], SIG_IGN);
}

static bool cannot_write(const char *path, struct error *error) {
    return error_set(error, STATUS_BAD_INPUT, "cannot write %s: %s", path, strerror(errno));
}

static bool may_replace(const char *path, const char **inputs, struct error *error) {
    enum file_kind kind = file_kind_of(path);
    if (kind != FILE_OTHER)
        return error_set(error, STATUS_BAD_INPUT, "%s is a %s, and will not be overwritten", path,
                         kind == FILE_TRACE ? "trace" : "database");
    FOR_EACH (input, inputs)
        if (file_is_same(path, *input))
            return error_set(error, STATUS_BAD_INPUT, "%s is an input, and will not be overwritten",
                             path);
    return access(path, W_OK) == 0 || cannot_write(path, error);
}

static mode_t mode_of_new_files(void) {
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

// The draft is in the file's own folder, as only there can it be renamed.
static bool open_draft(struct destination *destination, mode_t mode) {
    if (!realpath(destination->path, destination->final_path) &&
        snprintf(destination->final_path, PATH_MAX, "%s", destination->path) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    const char *slash = strrchr(destination->final_path, '/');
    snprintf(destination->draft_path, PATH_MAX, "%.*s.gapprof-XXXXXX",
             slash ? (int)(slash + 1 - destination->final_path) : 0, destination->final_path);
    int descriptor = mkostemp(destination->draft_path, O_CLOEXEC);
    if (descriptor < 0)
        return false;
    discard_on_signals(destination->draft_path);
    fchmod(descriptor, mode);
    destination->stream = fdopen(descriptor, "w");
    return destination->stream;
}

bool destination_open(struct destination *destination, const char *path, const char **inputs,
                      struct error *error) {
    *destination = (struct destination){.stream = stdout};
    struct stat status;
    bool exists = path && stat(path, &status) == 0;
    if (exists && !may_replace(path, inputs, error))
        return false;
    if (!path || file_is_same(path, "/dev/stdout"))
        return true;
    destination->path = path;
    if (exists && !S_ISREG(status.st_mode)) {
        destination->stream = fopen(path, "we");
        return destination->stream || cannot_write(path, error);
    }
    return open_draft(destination, exists ? status.st_mode & ACCESSPERMS : mode_of_new_files()) ||
           cannot_write(path, error);
}

bool destination_close(struct destination *destination, bool written, struct error *error) {
    if (!destination->path)
        return written; // main checks stdout
    bool intact = !ferror(destination->stream);
    intact = fclose(destination->stream) == 0 && intact;
    const char *draft_path = *destination->draft_path ? destination->draft_path : NULL;
    if (written && (!intact || (draft_path && rename(draft_path, destination->final_path) != 0)))
        written = cannot_write(destination->path, error);
    if (!written && draft_path)
        unlink(draft_path);
    open_draft_path = NULL;
    return written;
}
