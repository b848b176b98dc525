// An edited trace is refused, or can be analysed.
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes) {
    fuzz_edit_database("trace.sqlite", "edited-trace.sqlite", bytes, size_bytes);
    fuzz_analyse("edited-trace.sqlite", size_bytes % 2);
    return 0;
}
