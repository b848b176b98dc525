// Memory that is allocated and freed again on each pass is allocated once.
#include "analyzer/fixes/fix.h"

static const struct {
    enum api_action allocate, release;
} pairs[] = {
    {API_ALLOC_DEVICE, API_FREE_DEVICE},
    {API_ALLOC_MANAGED, API_FREE_DEVICE},
    {API_ALLOC_HOST, API_FREE_HOST},
    {API_REGISTER, API_UNREGISTER},
};

// An import has no addresses, so there a free is taken to be of the latest allocation.
static bool frees(const struct step *release, const struct step *allocation) {
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (release->action == pairs[i].release && allocation->action == pairs[i].allocate)
            return release->dst == allocation->dst;
    return false;
}

static void apply(struct rewrite *rewrite) {
    struct step **live = NULL;
    struct {
        uint64_t key;
    } *kept = NULL; // the buffers that the fixed program allocates
    double once_ns = 0;
    FOR_EACH (step, rewrite->script->steps) {
        if (step->action >= API_ALLOC_DEVICE && step->action <= API_REGISTER)
            arrput(live, step);
        if (step->action < API_FREE_DEVICE || step->action > API_UNREGISTER)
            continue;
        ptrdiff_t at = arrlen(live) - 1;
        while (at >= 0 && !frees(step, live[at]))
            at--;
        if (at < 0)
            continue;
        struct step *pair[] = {live[at], step};
        arrdel(live, at);
        if (!rewrite_wants(rewrite, pair, 2))
            continue;
        // A registration belongs to its address, and any other buffer to its line.
        uint64_t buffer = pair[0]->action == API_REGISTER ? pair[0]->dst : pair[0]->site;
        bool first = hmgeti(kept, buffer) < 0;
        if (first) {
            once_ns += pair[0]->cost.call_ns + pair[1]->cost.call_ns;
            hmputs(kept, ((typeof(*kept)){buffer}));
        }
        rewrite_note(rewrite, pair, 2, NULL);
        step_remove(pair[0]);
        step_remove(pair[1]);
    }
    if (once_ns > rewrite->once_ns)
        rewrite->once_ns = once_ns;
    arrfree(live);
    hmfree(kept);
}

static const char *describe(struct arena *arena, struct tally tally, enum direction direction) {
    (void)arena, (void)tally, (void)direction;
    return "allocate once, before the loop, and free after it";
}

const struct fix fix_reuse = {
    .name = "reuse",
    .apply = apply,
    .describe = describe,
    .how = {[DIALECT_RUNTIME] = "",
            [DIALECT_PYTORCH] =
                "keep the tensor, and do not call torch.cuda.empty_cache() in the loop",
            [DIALECT_CUPY] = "leave the memory pool on, and do not free its blocks in the loop",
            [DIALECT_OPENACC] = "create or copy the arrays in a data region around the loop"},
    .condition =
        "one buffer can serve every pass, and nothing relies on the free's wait for the GPU",
};
