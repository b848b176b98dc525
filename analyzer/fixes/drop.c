// A wait that the host has no use for goes, and a device-wide one narrows to the stream in
// question.
#include "analyzer/fixes/fix.h"

// What a thread has issued since it last waited.
struct pending {
    const struct step *download, *pinned_upload;
    uint32_t stream;
    bool several_streams, callback;
};

static void follow(struct pending *pending, const struct step *step) {
    if (step->blocking == BLOCKS_AFTER && !pending->several_streams)
        *pending = (struct pending){.stream = NONE};
    pending->callback |= step->action == API_HOST_FUNCTION;
    if (step->engine == ENGINE_NONE || step->blocking == BLOCKS_AFTER)
        return;
    pending->several_streams |= pending->stream != NONE && pending->stream != step->stream;
    pending->stream = step->stream;
    if (step_is_download(step))
        pending->download = step;
    else if (step_is_upload(step) && step->memory != MEMORY_PAGEABLE)
        pending->pinned_upload = step;
}

static bool holds_host_copies(const struct model *model, const struct step *step) {
    for (uint32_t op = model->calls[step->call].first_op; op != NONE;
         op = model->ops[op].next_of_call) {
        enum direction direction = shape_of_op(model, &model->ops[op])->direction;
        if (direction == DIRECTION_H2D || direction == DIRECTION_D2H)
            return true;
    }
    return false;
}

static void drop_wait(struct rewrite *rewrite, struct step *wait, const struct pending *pending) {
    if (pending->download) {
        if (wait->action == API_WAIT_DEVICE && pending->several_streams &&
            rewrite_takes(rewrite, wait, NULL)) {
            wait->action = API_WAIT_STREAM;
            wait->stream = pending->download->stream;
            wait->changed = true;
        }
        return;
    }
    const char *doubt = NULL;
    if (pending->pinned_upload || pending->callback)
        doubt = "Async work on host memory is under way, and the wait may be what protects it";
    else if (rewrite->buffers->host_visible)
        doubt = "the program has mapped or managed memory, which the host may read after the wait";
    if (!rewrite_takes(rewrite, wait, doubt))
        return;
    // What ran on other streams may be needed next, so that order stays, on the device.
    const struct step *next = script_next(rewrite->script, wait);
    step_remove(wait);
    wait->joins_streams = pending->several_streams || (next && next->stream != pending->stream);
}

static void apply(struct rewrite *rewrite) {
    for (uint32_t thread = 0; thread < arrlenu(rewrite->script->first_steps); thread++) {
        struct pending pending = {.stream = NONE};
        for (struct step *step = script_first(rewrite->script, thread); step;
             step = rewrite_next(rewrite, step)) {
            if (step_is_wait(step)) {
                // With nothing of its own pending, a thread is waiting for another's work, or for
                // none.
                if (pending.stream != NONE && step->action != API_WAIT_EVENT)
                    drop_wait(rewrite, step, &pending);
                pending = (struct pending){.stream = NONE};
            } else if (step_is_copy(step) && script_paired_wait(rewrite->script, step)) {
                pending = (struct pending){.stream = NONE};
            } else {
                follow(&pending, step);
                pending.callback |=
                    (step->action == API_GRAPH_LAUNCH || (step->traits & API_BATCH)) &&
                    holds_host_copies(rewrite->model, step);
            }
        }
    }
}

static const char *describe(struct arena *arena, struct tally tally, enum direction direction) {
    (void)arena, (void)tally, (void)direction;
    return "remove the wait, or wait only for the stream whose result is needed";
}

const struct fix fix_drop = {
    .name = "drop",
    .apply = apply,
    .describe = describe,
    .how = {[DIALECT_RUNTIME] = "",
            [DIALECT_PYTORCH] = "no torch.cuda.synchronize() in the loop",
            [DIALECT_CUPY] = "no synchronize() in the loop",
            [DIALECT_JAX] = "no block_until_ready() in the loop",
            [DIALECT_OPENACC] = "async on the compute constructs, and one wait after the loop"},
    .condition =
        "the wait is not there for a timer, an error check, or another library such as MPI",
};
