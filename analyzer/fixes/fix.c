#include "analyzer/fixes/fix.h"

#define FIX_POINTER(identifier, name) &fix_##name,
const struct fix *const fixes[FIX_COUNT] = {FIXES(FIX_POINTER)};

const char *fix_how(const struct fix *fix, const struct site *site) {
    if (site_in_library(site) && fix->how[WORDS_LIBRARY])
        return fix->how[WORDS_LIBRARY];
    if (site->dialect == DIALECT_DRIVER && !fix->how[DIALECT_DRIVER])
        return fix->how[DIALECT_RUNTIME];
    return fix->how[site->dialect];
}
