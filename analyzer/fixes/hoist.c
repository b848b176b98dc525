// Uploads that repeat what the device already holds are left out.
#include "analyzer/fixes/fix.h"

static void apply(struct rewrite *rewrite) {
    const bool *repeats = rewrite->buffers->repeats;
    FOR_EACH_STEP (step, rewrite->script)
        if (repeats && repeats[step->call] && step_is_upload(step) &&
            rewrite_takes(rewrite, step, NULL))
            rewrite_remove_copy(rewrite, step);
}

static const char *describe(struct arena *arena, struct tally tally, enum direction direction) {
    (void)arena, (void)tally, (void)direction;
    return "upload unchanged data once, not on every pass";
}

const struct fix fix_hoist = {
    .name = "hoist",
    .apply = apply,
    .describe = describe,
    .how = {[DIALECT_RUNTIME] = "",
            [DIALECT_PYTORCH] = "keep the GPU tensor, for example with register_buffer",
            [DIALECT_CUPY] = "keep the CuPy array",
            [DIALECT_JAX] = "jax.device_put it once",
            [DIALECT_OPENACC] = "copyin in a data region around the loop"},
    .condition = "no kernel changes the device's copy between the uploads",
};
