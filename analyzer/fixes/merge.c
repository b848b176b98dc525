// Copies that are adjacent on both sides become one.
#include "analyzer/fixes/fix.h"

#include <math.h>

static bool ends_where_starts(const struct rewrite *rewrite, const struct step *lower,
                              const struct step *upper) {
    uint64_t size_bytes = (uint64_t)lower->size_bytes;
    return lower->dst + size_bytes == upper->dst && lower->src + size_bytes == upper->src &&
           !buffers_start_allocation(rewrite->buffers, upper->dst) &&
           !buffers_start_allocation(rewrite->buffers, upper->src);
}

static bool continues(const struct rewrite *rewrite, struct step **row, const struct step *next) {
    if (!step_is_copy(next) || next->strided || !next->dst || !next->src ||
        (next->traits & API_ARRAY))
        return false;
    if (arrlen(row) == 0)
        return true;
    const struct step *last = arrlast(row);
    // A thread that slept in between was waiting for that data.
    return next->stream == last->stream && next->direction == last->direction &&
           next->memory == last->memory && !next->slept &&
           (ends_where_starts(rewrite, last, next) || ends_where_starts(rewrite, next, last));
}

static void merge_row(struct rewrite *rewrite, struct step **row) {
    if (arrlen(row) > 1)
        rewrite_as_one_copy(rewrite, row);
}

static void apply(struct rewrite *rewrite) {
    rewrite_rows(rewrite, continues, merge_row);
}

static const char *describe(struct arena *arena, struct tally tally, enum direction direction) {
    return arena_printf(arena, "%s each %s as one copy of %s",
                        direction == DIRECTION_D2H ? "fetch" : "send",
                        format_count(llround(tally.steps / tally.groups)).text,
                        format_size(llround(tally.size_bytes / tally.groups)).text);
}

const struct fix fix_merge = {
    .name = "merge",
    .apply = apply,
    .describe = describe,
    .how = {[DIALECT_RUNTIME] = "",
            [DIALECT_PYTORCH] = "move the whole tensor, and slice it afterwards",
            [DIALECT_CUPY] = "move the whole array, and slice it afterwards",
            [DIALECT_JAX] = "move the whole array, and slice it afterwards",
            [DIALECT_OPENACC] = "name the whole array section in one update or data clause"},
};
