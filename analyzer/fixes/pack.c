// Small copies of separate arrays are gathered in one buffer, which is copied once.
#include "analyzer/fixes/fix.h"

static bool continues(const struct rewrite *rewrite, struct step **row, const struct step *next) {
    if (!(step_is_upload(next) || step_is_download(next)) || next->strided ||
        (next->traits & (API_SYMBOL | API_ARRAY)) || next->size_bytes > rewrite->small_bytes)
        return false;
    if (arrlen(row) == 0)
        return true;
    // The same place on the device again is the next pass, not another array.
    uint64_t place = step_device_range(next).start;
    bool again = place && (place == step_device_range(row[0]).start ||
                           place == step_device_range(arrlast(row)).start);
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
    rewrite_copy_rows(rewrite, continues, pack_row);
}

static const char *describe(struct arena *arena, struct tally tally, enum direction direction) {
    return tally_describe_row(arena, tally, direction, "in one buffer");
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
    .condition = "the pieces can lie next to each other on the device",
};
