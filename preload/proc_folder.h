// Lists a folder of /proc whose entries are numbers: processes, threads or descriptors.
#pragma once

#include <stdint.h>

// Passes each number above 0, or none if the folder cannot be read.
void proc_folder_visit(const char *path, void (*visit)(int32_t number, void *context),
                       void *context);
