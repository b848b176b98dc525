// Small copies of separate arrays are gathered in one buffer, which is copied once.
#include "analyzer/fixes/fix.h"

#include <math.h>

static bool continues(const struct rewrite *rewrite, struct step **row, const struct step *next) {
    if (!(step_is_upload(next) || step_is_download(next)) || next->strided ||
        (next->traits & (API_SYMBOL | API_ARRAY)) || next->size_bytes > rewrite->small_bytes)
        return false;
    if (arrlen(row) == 0)
        return true;
    // The same destination again is the next pass, not another array.
    bool again = next->dst && (next->dst == row[0]->dst || next->dst == arrlast(row)->dst);
    return next->stream == row[0]->stream && next->direction == row[0]->direction &&
           !step_follows_pause(next) && !again;
}

static void pack_row(struct rewrite *rewrite, struct step **row) {
    if (arrlen(row) < 2)
        return;
    struct step *copy = rewrite_as_one_copy(rewrite, row);
    copy->host_ns += (float)calibration_at(rewrite->prices->calibration, SUBJECT_HOST_COPY,
                                           MEASURE_CALL, copy->size_bytes);
}

static void apply(struct rewrite *rewrite) {
    rewrite_rows(rewrite, continues, pack_row);
}

static const char *describe(struct arena *arena, struct tally tally, enum direction direction) {
    return arena_printf(arena, "%s each %s in one buffer of %s", rewrite_verb(direction),
                        format_count(llround(tally.steps / tally.groups)).text,
                        format_size(tally_row_bytes(tally)).text);
}

const struct fix fix_pack = {
    .name = "pack",
    .apply = apply,
    .describe = describe,
    .how = {[DIALECT_RUNTIME] = "lay the arrays out in one device allocation, and copy once",
            [DIALECT_PYTORCH] = "torch.cat or torch.stack the tensors, and move the result",
            [DIALECT_CUPY] = "concatenate the arrays, and move the result",
            [DIALECT_JAX] = "concatenate the arrays, and move the result",
            [DIALECT_OPENACC] =
                "keep the arrays in a data region around the loop, or make them one array"},
    .condition = "the arrays can share one allocation on the device",
};
