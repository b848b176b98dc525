// Receives NVTX ranges straight from the application, so they need no CUPTI and load nothing.
#pragma once

#include <stdint.h>

// A domain is a number that stands for its name, and 0 is the default one.
struct nvtx_sink {
    // These return the range's depth on this thread, or a negative number.
    int (*push)(uint64_t domain, const char *name);
    int (*pop)(uint64_t domain);
    uint64_t (*start)(const char *name);
    void (*end)(uint64_t id);
};

// Each module that includes NVTX passes its own tables. Returns NVTX's 1 for success, or 0.
int nvtx_attach(const void *(*get_export_table)(uint32_t), const struct nvtx_sink *sink);
