// What the libFuzzer harnesses share. scripts/fuzz builds and runs them.
#pragma once

#include "analyzer/base/memory.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes);

#define REQUIRE(condition)                                                                         \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), abort()))

// The input up to its first NUL, in a block of exactly that size. The caller frees it.
static inline char *fuzz_text(const uint8_t *bytes, size_t size_bytes) {
    char *text = strndup((const char *)bytes, size_bytes);
    REQUIRE(text);
    return text;
}

// Writes `path` as a copy of the database `original`, with the edits that the input spells.
// Changing cells reaches far more code than changing bytes, which SQLite mostly refuses.
void fuzz_edit_database(const char *original, const char *path, const uint8_t *bytes,
                        size_t size_bytes);

// Takes a trace through everything that reads one: model, report and outputs.
void fuzz_analyse(const char *path, bool in_range);
