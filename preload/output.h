// Chooses the trace's name and creates its file.
#pragma once

// Expands GAPPROF_OUTPUT into an absolute path for the caller to free. NULL without memory.
char *output_path(void);

// Creates an empty file, with a number in its name if `wanted` exists, and tells `gapprof run`.
// Returns its path for the caller to free, or NULL with errno set.
char *output_create(const char *wanted);
