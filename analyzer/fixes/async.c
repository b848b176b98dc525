// Blocking copies become Async ones, and the host waits only when it has to.
#include "analyzer/fixes/fix.h"
#include "analyzer/fixes/hazards.h"

// The host can have used a result in any pause, but it matters only where the pause is this long.
enum { HOST_WORK_NS = 5000 };

// A copy that held the host was over before any later kernel, and has to stay so on any stream.
static void join_kernel(const struct script *script, struct step *upload) {
    enum { REACH = 32 };
    const struct step *next = script_next(script, upload);
    for (int i = 0; i < REACH && next && (step_is_upload(next) || step_is_wait(next)); i++)
        next = script_next(script, next);
    if (next && next->engine == ENGINE_COMPUTE && next->device == upload->device &&
        !script_in_turn(script, upload, next))
        upload->stream = next->stream;
}

// Whether the host has anything to do before it needs this download.
static bool can_go_on(const struct step *next, bool in_row) {
    return next && (step_is_download(next) || next->host_ns >= HOST_WORK_NS || in_row);
}

static void apply(struct rewrite *rewrite) {
    struct step **uploads = NULL;
    const struct step *after_download = NULL;
    FOR_EACH_STEP (copy, rewrite->script) {
        struct step *wait = script_paired_wait(rewrite->script, copy);
        bool blocking = !(copy->traits & API_ASYNC) || wait;
        if (!step_is_copy(copy) || !blocking || !rewrite_wants(rewrite, &copy, 1))
            continue;
        struct step *next = rewrite_next(rewrite, copy);
        const char *doubt = hazard_handoff(rewrite->script, wait ? wait : copy);
        if (step_is_download(copy)) {
            if (!can_go_on(next, !wait && copy == after_download))
                continue;
            // The result is collected before the next call, unless that call waits anyway.
            next->collects = !step_is_download(next) && !step_is_wait(next);
            if (next->collects && next->host_ns >= HOST_WORK_NS)
                doubt = "host code runs right after each download, and may be using it";
            after_download = next;
        }
        rewrite_note(rewrite, &copy, 1, doubt);
        if (wait)
            step_remove(wait);
        else
            rewrite_make_async(rewrite, copy);
        copy->changed = true;
        if (step_is_upload(copy))
            arrput(uploads, copy);
    }
    FOR_EACH (upload, uploads) {
        join_kernel(rewrite->script, *upload);
        hazard_guard_buffer(rewrite, *upload);
    }
    arrfree(uploads);
}

static const char *describe(struct arena *arena, struct tally tally, enum direction direction) {
    (void)arena;
    if (direction == DIRECTION_D2H)
        return "wait only where the result is used";
    return tally.waiting_steps > 0
               ? "wait for the copy, with an event, only before refilling its buffer"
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
