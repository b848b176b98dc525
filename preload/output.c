#include "preload/output.h"

#include "preload/process.h"
#include "preload/warn.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_NUMBER = 100000,     // more than a folder of traces holds
    PROGRAM_MAX_BYTES = 128, // leaves room for the rest of the name
};

// Returns the length of the placeholder at the start of `pattern`, or 0 if there is none.
static size_t expand_placeholder(FILE *path, const char *pattern) {
    char host[HOST_NAME_MAX + 1] = "";
    const char *close = strchr(pattern, '}');
    if (!strncmp(pattern, "%p", 2)) {
        fprintf(path, "%d", (int)getpid());
    } else if (!strncmp(pattern, "%h", 2)) {
        gethostname(host, sizeof host - 1);
        fputs(host, path);
    } else if (!strncmp(pattern, "%%", 2)) {
        fputc('%', path);
    } else if (!strncmp(pattern, "%q{", 3) && close) {
        char *name = strndup(pattern + 3, (size_t)(close - pattern) - 3);
        const char *value = name ? process_variable(name) : NULL;
        fputs(value ? value : "", path);
        free(name);
        return (size_t)(close - pattern) + 1;
    } else {
        return 0;
    }
    return 2;
}

static char *expanded(const char *pattern) {
    char *text = NULL;
    size_t length = 0;
    FILE *path = open_memstream(&text, &length);
    while (path && *pattern) {
        size_t used = expand_placeholder(path, pattern);
        if (!used)
            fputc(*pattern, path);
        pattern += used ? used : 1;
    }
    return path && fclose(path) == 0 ? text : NULL;
}

// Frees `path` unless it returns it, as does the next function.
static char *made_absolute(char *path) {
    if (!path || path[0] == '/')
        return path;
    char *absolute = NULL;
    int length =
        asprintf(&absolute, "%s/%s", process.start_folder ? process.start_folder : ".", path);
    free(path);
    return length < 0 ? NULL : absolute;
}

static char *with_default_name(char *path) {
    struct stat existing;
    bool has_slash = path && path[strlen(path) - 1] == '/';
    if (!path || (!has_slash && (stat(path, &existing) != 0 || !S_ISDIR(existing.st_mode))))
        return path;
    char rank[32] = "";
    if (process.rank >= 0)
        snprintf(rank, sizeof rank, "-rank%d", process.rank);
    char *named = NULL;
    int length = asprintf(&named, "%s%sgapprof-%.*s%s-%d.sqlite", path, has_slash ? "" : "/",
                          PROGRAM_MAX_BYTES, program_invocation_short_name, rank, (int)getpid());
    free(path);
    return length < 0 ? NULL : named;
}

char *output_path(void) {
    return with_default_name(made_absolute(expanded(process.output ? process.output : "")));
}

// A failure shows when the file is created.
static void create_folders(const char *file) {
    char *path = strdup(file);
    for (char *slash = path; slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    free(path);
}

// The second trace.sqlite is trace-2.sqlite.
static char *numbered(const char *wanted, int number) {
    const char *name = basename(wanted);
    const char *dot = strrchr(name, '.');
    const char *suffix = dot && dot != name ? dot : "";
    int stem_bytes = (int)(strlen(wanted) - strlen(suffix));
    char *path = NULL;
    if (number == 1)
        return strdup(wanted);
    return asprintf(&path, "%.*s-%d%s", stem_bytes, wanted, number, suffix) < 0 ? NULL : path;
}

static void add_to_run_list(const char *path) {
    int list = open(process.run_list, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (list < 0 || write(list, path, strlen(path) + 1) < 0)
        warn_later("`gapprof run` cannot be told of this trace; run: gapprof report %s", path);
    if (list >= 0)
        close(list);
}

char *output_create(const char *wanted) {
    // A numbered /dev/null is nothing that anyone wants.
    struct stat existing;
    if (stat(wanted, &existing) == 0 && !S_ISREG(existing.st_mode)) {
        errno = EEXIST;
        return NULL;
    }
    create_folders(wanted);
    for (int number = 1; number <= MAX_NUMBER; number++) {
        char *path = numbered(wanted, number);
        int file =
            path ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, process.shared ? 0666 : 0600)
                 : -1;
        if (file >= 0) {
            close(file);
            if (number > 1)
                warn_later("%s exists, so the trace is %s", wanted, path);
            if (process.run_list)
                add_to_run_list(path);
            return path;
        }
        int cause = errno;
        free(path);
        errno = cause;
        if (cause != EEXIST)
            break;
    }
    return NULL;
}
