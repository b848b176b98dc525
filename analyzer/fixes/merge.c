// Copies that are adjacent on both sides become one.
#include "analyzer/fixes/fix.h"

static bool ends_where_starts(const struct rewrite *rewrite, const struct step *lower,
                              const struct step *upper) {
    uint64_t size_bytes = (uint64_t)lower->size_bytes;
    return lower->dst + size_bytes == upper->dst && lower->src + size_bytes == upper->src &&
           !buffers_start_allocation(rewrite->buffers, upper->dst) &&
           !buffers_start_allocation(rewrite->buffers, upper->src);
}

// Within one GPU, a copy may be reading what the one before it wrote.
static bool feeds_itself(const struct step *first, const struct step *next) {
    const struct step *lower = first->dst < next->dst ? first : next;
    const struct step *upper = lower == first ? next : first;
    int64_t size_bytes =
        (int64_t)((upper->dst - lower->dst + (uint64_t)upper->size_bytes) & INT64_MAX);
    return address_ranges_overlap(address_range_of(lower->dst, size_bytes),
                                  address_range_of(lower->src, size_bytes));
}

static bool continues(const struct rewrite *rewrite, struct step **row, const struct step *next) {
    if (!step_is_copy(next) || next->strided || !next->dst || !next->src ||
        (next->traits & API_ARRAY))
        return false;
    if (arrlen(row) == 0)
        return true;
    const struct step *last = arrlast(row);
    // Two symbols' handles can touch although their memory does not.
    bool other_symbol = ((last->traits | next->traits) & API_SYMBOL) && last->site != next->site;
    if (next->stream != last->stream || next->direction != last->direction ||
        next->memory != last->memory || step_follows_pause(next) || other_symbol)
        return false;
    // A row that turns round would copy the same bytes twice.
    bool rises = last->dst >= row[0]->dst && ends_where_starts(rewrite, last, next);
    bool falls = last->dst <= row[0]->dst && ends_where_starts(rewrite, next, last);
    return (rises || falls) && !feeds_itself(row[0], next);
}

static void merge_row(struct rewrite *rewrite, struct step **row) {
    if (arrlen(row) > 1)
        rewrite_as_one_copy(rewrite, row);
}

static void apply(struct rewrite *rewrite) {
    rewrite_copy_rows(rewrite, continues, merge_row);
}

static const char *describe(struct arena *arena, struct tally tally, enum direction direction) {
    return tally_describe_row(arena, tally, direction, "as one copy");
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
    .if_allocations_unseen =
        "the pieces lie in one allocation on each side, which this trace may not show",
};
