// Small results stay on the device, and are fetched once in many passes.
#include "analyzer/fixes/fix.h"

#include <math.h>

// With batches of this many, the downloads that remain cost a hundredth of what they did.
enum { BATCH_PASSES = 100 };

struct site_state {
    uint32_t key;
    uint32_t downloads;
    const struct step *upload; // that followed the last one
};

// The first upload before the next kernel, if any.
static const struct step *upload_after(const struct rewrite *rewrite, const struct step *download) {
    enum { REACH = 64 };
    const struct step *step = download;
    for (int i = 0; i < REACH && step && !step_is_kernel(step) && !step_is_upload(step); i++)
        step = script_next(rewrite->script, step);
    return step && step_is_upload(step) ? step : NULL;
}

static void keep_on_device(struct rewrite *rewrite, struct step *download) {
    rewrite_remove_copy(rewrite, download);
    // A kernel can write each pass's result to a slot of its own. A framework adds it up instead.
    if (rewrite->model->sites[download->site].dialect <= DIALECT_DRIVER)
        return;
    download->action = API_KERNEL;
    download->engine = ENGINE_COMPUTE;
    rewrite_price(rewrite, download);
}

static void apply(struct rewrite *rewrite) {
    struct site_state *sites = NULL;
    FOR_EACH_STEP (step, rewrite->script) {
        bool holds_host =
            step->blocking == BLOCKS_AFTER || script_paired_wait(rewrite->script, step);
        if (!step_is_download(step) || !holds_host || step->size_bytes > rewrite->small_bytes ||
            !rewrite_wants(rewrite, &step, 1))
            continue;
        struct site_state state = hmgets(sites, step->site);
        const struct step *upload = upload_after(rewrite, step);
        rewrite_note(rewrite, &step, 1,
                     upload ? rewrite_feedback_doubt(rewrite, step, upload, state.upload) : NULL);
        hmputs(sites, ((struct site_state){step->site, state.downloads + 1, upload}));
        if ((state.downloads + 1) % BATCH_PASSES) {
            keep_on_device(rewrite, step);
        } else {
            step->size_bytes *= BATCH_PASSES;
            rewrite_price(rewrite, step);
        }
    }
    hmfree(sites);
}

static const char *describe(struct arena *arena, struct tally tally, enum direction direction) {
    (void)direction;
    struct figure size = format_size(llround(tally.size_bytes / tally.steps));
    if (tally.steps < BATCH_PASSES)
        return arena_printf(arena, "fetch the %s results together, after the loop", size.text);
    return arena_printf(arena, "fetch the %s results %d at a time, which leaves 1%% of the waits",
                        size.text, BATCH_PASSES);
}

const struct fix fix_defer = {
    .name = "defer",
    .apply = apply,
    .describe = describe,
    .how = {[DIALECT_RUNTIME] = "let the kernel write each result to a slot of its own",
            [WORDS_LIBRARY] = ("have the library leave each on the device, as "
                               "CUBLAS_POINTER_MODE_DEVICE or cub::DeviceReduce do"),
            [DIALECT_PYTORCH] =
                "keep it on the GPU, as in total += loss.detach(), and call .item() later",
            [DIALECT_CUPY] = "keep it in a CuPy array, and call .get() or float() later",
            [DIALECT_JAX] = "keep it a JAX array, and convert or print it later",
            [DIALECT_OPENACC] = "keep it in a data region around the loop, and update self later"},
    .condition = "the host does not need each result before the next pass",
};
