// Where a command writes: stdout, or a file that appears whole or not at all.
#pragma once

#include "analyzer/base/error.h"

#include <limits.h>
#include <stdio.h>

struct destination {
    FILE *stream;
    const char *path; // as given, or NULL for stdout
    char final_path[PATH_MAX];
    char draft_path[PATH_MAX]; // empty when writing to stdout, a pipe or a device
};

// `path` is NULL for stdout. It may not be one of `inputs` (an stb_ds array), a trace or any other
// database. Open it before long work, so that a mistake shows at once. One is open at a time.
bool destination_open(struct destination *destination, const char *path, const char **inputs,
                      struct error *error);

// If `written`, puts the file in place and reports any failure to write it. Otherwise discards it
// and returns false, leaving the error as it is: `return destination_close(&to, work(…), error)`.
bool destination_close(struct destination *destination, bool written, struct error *error);
