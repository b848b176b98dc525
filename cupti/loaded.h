// Finds a library that the process has loaded already, without touching the file system.
// "libcupti" matches libcupti.so.13, and libcupti-1a2b3c.so.12 as a Python wheel renames it.
#pragma once

#include <stdbool.h>

bool library_has_name(const char *path, const char *name);

// The caller frees it. NULL if there is no such library.
char *loaded_library_path(const char *name);

// A handle for dlsym, which keeps the library loaded for good, or NULL.
void *loaded_library_open(const char *name);
