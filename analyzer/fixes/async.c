// Blocking copies become Async ones, and the host waits only when it has to.
#include "analyzer/fixes/fix.h"

// The host can have used a result in any pause, but it matters only where the pause is this long.
enum { HOST_WORK_NS = 5000 };

static void apply(struct rewrite *rewrite) {
    FOR_EACH_STEP (copy, rewrite->script) {
        struct step *wait = script_paired_wait(rewrite->script, copy);
        bool blocking = !(copy->traits & API_ASYNC) || wait;
        if (!step_is_copy(copy) || !blocking || !rewrite_wants(rewrite, &copy, 1))
            continue;
        struct step *next = rewrite_next(rewrite, copy);
        const char *doubt = NULL;
        if (step_is_download(copy)) {
            // The result is collected before the next call, unless that call waits anyway.
            if (!next || (wait && !step_is_download(next) && next->host_ns < HOST_WORK_NS))
                continue;
            next->collects = !step_is_download(next) && !step_is_wait(next);
            if (next->collects && next->host_ns >= HOST_WORK_NS)
                doubt = "host code runs right after each download, and may be using it";
        }
        rewrite_note(rewrite, &copy, 1, doubt);
        if (wait)
            step_remove(wait);
        else
            rewrite_make_async(rewrite, copy);
        copy->changed = true;
    }
}

static const char *describe(struct arena *arena, struct tally tally, enum direction direction) {
    (void)arena, (void)tally;
    return direction == DIRECTION_D2H ? "wait only where the result is used"
                                      : "go on without waiting for the copy";
}

const struct fix fix_async = {
    .name = "async",
    .apply = apply,
    .describe = describe,
    .how = {[DIALECT_RUNTIME] = "the Async call, on the kernels' stream",
            [WORDS_LIBRARY] = "the library's Async form, or cudaMemcpyAsync in its place",
            [DIALECT_PYTORCH] = "non_blocking=True",
            [DIALECT_CUPY] = "set() or get(blocking=False) with a stream",
            [DIALECT_OPENACC] = "async on the update and the compute construct, then wait"},
    .condition = "the host leaves the buffer alone until it has waited for the stream",
};
