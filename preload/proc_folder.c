#include "preload/proc_folder.h"

#include <dirent.h>
#include <stdlib.h>

void proc_folder_visit(const char *path, void (*visit)(int32_t number, void *context),
                       void *context) {
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry = NULL; (entry = readdir(folder));) {
        int32_t number = (int32_t)strtol(entry->d_name, NULL, 10);
        if (number > 0)
            visit(number, context);
    }
    closedir(folder);
}
