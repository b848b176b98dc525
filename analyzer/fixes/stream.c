// Work on the legacy stream moves to a stream of its own, and no longer holds up the others.
#include "analyzer/fixes/fix.h"

static bool has_blocking_streams(const struct script *script) {
    FOR_EACH (step, script->steps)
        if (step->engine != ENGINE_NONE && !script->streams[step->stream].legacy &&
            !script->streams[step->stream].non_blocking)
            return true;
    return false;
}

static const char *doubt_about(const struct step *step) {
    return step_is_download(step)
               ? "a download on the legacy stream may be fetching what the other streams computed"
               : NULL;
}

static void apply(struct rewrite *rewrite) {
    struct script *script = rewrite->script;
    if (!has_blocking_streams(script))
        return;
    // It all moves or none does: its own order has to be kept.
    struct step **legacy = NULL;
    struct step **work = NULL;
    const char *doubt = NULL;
    FOR_EACH (step, script->steps) {
        if (step->stream == NONE || !script->streams[step->stream].legacy ||
            step->action == API_TRIVIAL)
            continue;
        arrput(legacy, step);
        if (step->engine != ENGINE_NONE)
            arrput(work, step);
        doubt = doubt ? doubt : doubt_about(step);
    }
    if (rewrite_wants(rewrite, work, arrlenu(work))) {
        rewrite_note(rewrite, work, arrlenu(work), doubt);
        FOR_EACH (step, legacy)
            (*step)->changed = true;
        FOR_EACH (stream, script->streams)
            if (stream->legacy)
                *stream = (struct script_stream){.non_blocking = true};
    }
    arrfree(legacy);
    arrfree(work);
}

static const char *describe(struct arena *arena, struct tally tally, enum direction direction) {
    (void)arena, (void)tally, (void)direction;
    return "give this work a stream of its own";
}

const struct fix fix_stream = {
    .name = "stream",
    .apply = apply,
    .describe = describe,
    .how = {[DIALECT_RUNTIME] = "pass one to each call, or build with --default-stream per-thread",
            [DIALECT_DRIVER] = "pass one to each call",
            [DIALECT_PYTORCH] = "with torch.cuda.stream(…)",
            [DIALECT_CUPY] = "with cupy.cuda.Stream(non_blocking=True)",
            [DIALECT_OPENACC] = "async(n) with a queue of its own"},
    .condition = "it is independent of the other streams' work, or is ordered with it by events",
};
