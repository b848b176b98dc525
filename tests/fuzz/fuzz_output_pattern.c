// Any GAPPROF_OUTPUT names a file by its absolute path, and one without placeholders is kept.
#include "preload/output.h"
#include "preload/process.h"
#include "preload/warn.h"
#include "tests/fuzz/fuzz.h"

struct process process = {.start_folder = "/start", .rank = -1};

// Half of all variables are set, to a value that looks like a pattern itself.
const char *process_variable(const char *name) {
    return strlen(name) % 2 ? NULL : "/%q{X}/";
}

// Only creating the file warns.
void warn_later(const char *format, ...) {
    REQUIRE(!format);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes) {
    char *pattern = fuzz_text(bytes, size_bytes);
    process.output = pattern;
    char *path = output_path();
    REQUIRE(path && path[0] == '/' && path[strlen(path) - 1] != '/');
    REQUIRE(strchr(pattern, '%') || strstr(path, pattern));
    free(path);
    free(pattern);
    return 0;
}
