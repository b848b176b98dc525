// A C program that knows no CUDA. Its arguments are done in order: a path loads that plugin
// privately, "global" makes the next one global, "close" unloads the last, and any other word is a
// function of the last, which runs on a thread of its own, or after "here" on the main one.
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *call(void *function) {
    ((void (*)(void))function)();
    puts("returned");
    return NULL;
}

int main(int argc, char **argv) {
    void *plugin = NULL;
    int scope = RTLD_LOCAL;
    bool here = false;
    for (int i = 1; i < argc; i++) {
        pthread_t thread;
        if (strchr(argv[i], '/')) {
            plugin = dlopen(argv[i], RTLD_NOW | scope);
            scope = RTLD_LOCAL;
        } else if (!strcmp(argv[i], "global")) {
            scope = RTLD_GLOBAL;
        } else if (!strcmp(argv[i], "here")) {
            here = true;
        } else if (plugin && !strcmp(argv[i], "close")) {
            dlclose(plugin);
        } else if (plugin && here) {
            call(dlsym(plugin, argv[i]));
        } else if (!plugin || pthread_create(&thread, NULL, call, dlsym(plugin, argv[i])) ||
                   pthread_join(thread, NULL)) {
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
