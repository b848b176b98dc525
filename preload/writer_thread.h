// The only thread that touches the trace. It commits about once a second, which is what saves the
// trace of a program that is killed.
#pragma once

#include <stdbool.h>

bool writer_thread_start(void);

// The file is created only now, so a process that merely initialises CUDA leaves none.
void writer_thread_want_trace(void);

// Whether the application's threads have all ended, so that ours alone keep the process alive.
bool writer_thread_is_orphaned(void);

// Writes what is left, and marks the trace as complete if it is `whole`. Returns its path, or NULL
// if there is no trace to report on.
const char *writer_thread_finish(bool whole);
