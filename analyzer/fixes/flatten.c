// A 2D or 3D copy becomes one contiguous copy of the same bytes.
#include "analyzer/fixes/fix.h"

#include <math.h>

// A trace and a calibration differ this much for no reason in the copy itself.
static const double NOISE_FACTOR = 1.5;
static const double NOISE_NS = 5000;

static void apply(struct rewrite *rewrite) {
    FOR_EACH_STEP (copy, rewrite->script) {
        if (!step_is_copy(copy) || !copy->strided || (copy->traits & API_ARRAY) ||
            !rewrite_takes(rewrite, copy, NULL))
            continue;
        struct step flat = *copy;
        rewrite_price(rewrite, &flat);
        double saved_ns = rewrite_stride_ns(rewrite, copy);
        // A large pageable copy is slow for reasons of its own, so there the rows must show too.
        bool explained = copy->memory != MEMORY_PAGEABLE || saved_ns > NOISE_NS || !copy->dst;
        if (explained && price_alone_ns(copy) > NOISE_FACTOR * price_alone_ns(&flat) + NOISE_NS)
            *copy = flat;
        else
            copy->cost.device_ns -=
                (float)fmin(saved_ns, fmax(copy->cost.device_ns - flat.cost.device_ns, 0));
        copy->strided = false;
        copy->changed = true;
    }
}

static const char *describe(struct arena *arena, struct tally tally, enum direction direction) {
    (void)direction;
    return arena_printf(arena, "copy the %s in one piece",
                        format_size(llround(tally.size_bytes / tally.steps)).text);
}

const struct fix fix_flatten = {
    .name = "flatten",
    .apply = apply,
    .describe = describe,
    .how = {[DIALECT_RUNTIME] = "store the rows without padding on both sides",
            [DIALECT_CUPY] = "make the array contiguous before moving it",
            [DIALECT_OPENACC] = "update a contiguous section, not a strided one"},
    .condition = "the rows can lie next to each other on the host and on the device",
};
