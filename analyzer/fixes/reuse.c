// Memory that is allocated and freed again on each pass is allocated once.
#include "analyzer/fixes/fix.h"

#include "analyzer/fixes/site_links.h"

// Whether a thread's Async copies may still be using host memory, so that a free's wait matters.
static void follow_copies(bool *exposed, const struct step *step) {
    if (step->blocking != BLOCKS_NOT)
        *exposed = false;
    else if (step_is_upload(step) || step_is_download(step))
        *exposed |= step->memory != MEMORY_PAGEABLE;
}

// The first allocation and the last free have no partner, and stay.
static void apply(struct rewrite *rewrite) {
    const uint32_t *partners = rewrite->buffers->recycled;
    bool *exposed = memory_zeroed(arrlenu(rewrite->script->first_steps), sizeof *exposed);
    FOR_EACH (step, rewrite->script->steps) {
        bool protects = exposed[step->thread] && step->blocking == BLOCKS_BEFORE;
        follow_copies(&exposed[step->thread], step);
        uint32_t partner = partners ? partners[step->call] : NONE;
        if (partner == NONE || !(rewrite_wants(rewrite, &step, 1) || rewrite->sites[partner]))
            continue;
        rewrite_note(rewrite, &step, 1, NULL);
        if (rewrite->survey)
            site_links_join(rewrite->survey->links, step->site, partner);
        step_remove(step);
        if (protects) {
            step->action = API_WAIT_DEVICE;
            rewrite_price(rewrite, step);
            rewrite_note_wait(rewrite, step);
        }
    }
    free(exposed);
}

static const char *describe(struct arena *arena, struct tally tally, enum direction direction) {
    (void)arena, (void)direction;
    return tally.waiting_steps > 0
               ? "allocate once, before the loop, and wait for the Async copies where the free was"
               : "allocate once, before the loop, and free after it";
}

const struct fix fix_reuse = {
    .name = "reuse",
    .apply = apply,
    .describe = describe,
    .how = {[DIALECT_RUNTIME] = "",
            [WORDS_LIBRARY] =
                "keep the library's vector, plan or workspace, or give it a caching allocator",
            [DIALECT_PYTORCH] =
                "keep the tensor, and do not call torch.cuda.empty_cache() in the loop",
            [DIALECT_CUPY] = "leave the memory pool on, and do not free its blocks in the loop",
            [DIALECT_OPENACC] = "create or copy the arrays in a data region around the loop"},
    .condition =
        "one buffer can serve every pass, and nothing relies on the free's wait for the GPU",
};
