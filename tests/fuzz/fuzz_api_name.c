// A plain name is a piece of the name, and is plain already.
#include "tests/fuzz/fuzz.h"
#include "trace/api.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes) {
    char *name = fuzz_text(bytes, size_bytes);
    char plain[API_NAME_MAX];
    char again[API_NAME_MAX];
    bool per_thread = api_plain_name(name, plain);
    REQUIRE(strstr(name, plain));
    REQUIRE(!per_thread || strstr(name, "_ptds") || strstr(name, "_ptsz"));
    REQUIRE(!api_plain_name(plain, again) && !strcmp(plain, again));
    free(name);
    return 0;
}
