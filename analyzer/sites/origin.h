// Whose code a frame is in, judged by its module, its source file and its function.
#pragma once

#include "analyzer/model/model.h"

enum origin_kind {
    ORIGIN_USER,        // as far as any name tells
    ORIGIN_CUDA,        // cudart, the driver, nvcc's stubs, CUPTI and gapprof
    ORIGIN_LIBRARY,     // makes CUDA calls on the user's behalf
    ORIGIN_SYSTEM,      // the C and C++ libraries, and Python's standard library
    ORIGIN_INTERPRETER, // CPython's own machine code
};

struct origin {
    enum origin_kind kind;
    const char *library;  // its name, where it is a library that we know
    enum dialect dialect; // DIALECT_RUNTIME unless that library has words of its own
};

// Remembers answers by the names' addresses. A zeroed one is empty.
struct origins {
    struct known_origin {
        const char *key;
        const struct origin *value;
    } * of_module, *of_file, *of_function;
};

const struct origin *origin_of_module(const char *path);
const struct origin *origin_of_file(const char *path);
const struct origin *origin_of_function(const char *function); // for one without a file
const struct origin *origin_of_frame(struct origins *origins, const struct frame *frame);
void origins_release(struct origins *origins);
