// A kernel writes its small result straight to host memory, and the download becomes a wait.
#include "analyzer/fixes/fix.h"

#include <math.h>

// What larger results cost a kernel depends on how it writes them, which a trace does not show.
enum { MOST_BYTES = 16384 };

// A row is a kernel and the small downloads after it, perhaps with a wait between them.
static bool continues(const struct rewrite *rewrite, struct step **row, const struct step *next) {
    if (site_in_library(&rewrite->model->sites[next->site]))
        return false;
    if (arrlen(row) == 0)
        return step_is_kernel(next);
    if (step_is_wait(next))
        return arrlen(row) == 1;
    return step_is_download(next) && next->stream == row[0]->stream &&
           !(next->traits & (API_ARRAY | API_SYMBOL)) && next->size_bytes <= rewrite->small_bytes;
}

static const char *doubt_about(const struct rewrite *rewrite, const struct step *download) {
    bool preset = address_set_meets(rewrite->buffers->filled,
                                    address_range_of(download->src, download->size_bytes));
    return preset ? "the result is also cleared or uploaded, so the kernel may add to it across "
                    "the link"
                  : NULL;
}

static void make_wait(struct rewrite *rewrite, struct step *step) {
    step->action = API_WAIT_STREAM;
    step->engine = ENGINE_NONE;
    rewrite_price(rewrite, step);
}

static void map_row(struct rewrite *rewrite, struct step **row) {
    int64_t row_bytes = 0;
    FOR_EACH (step, row)
        row_bytes += (*step)->size_bytes;
    if (row_bytes > MOST_BYTES)
        return;
    const struct calibration *calibration = rewrite->prices->calibration;
    bool waited = false;
    int64_t size_bytes = 0;
    for (ptrdiff_t i = 1; i < arrlen(row); i++) {
        struct step *step = row[i];
        waited |= step_is_wait(step);
        if (step_is_wait(step) || !rewrite_takes(rewrite, step, doubt_about(rewrite, step)))
            continue;
        bool held_host =
            step->blocking == BLOCKS_AFTER || script_paired_wait(rewrite->script, step);
        size_bytes += step->size_bytes;
        rewrite_remove_copy(rewrite, step);
        if (held_host && !waited)
            make_wait(rewrite, step);
        waited |= held_host;
    }
    if (!size_bytes)
        return;
    row[0]->cost.device_ns += (float)fmax(
        calibration_at(calibration, SUBJECT_MAPPED_WRITE, MEASURE_TOTAL, size_bytes) -
            calibration_at(calibration, SUBJECT_DEVICE_WRITE, MEASURE_TOTAL, size_bytes),
        0);
    row[0]->changed = true;
}

static void apply(struct rewrite *rewrite) {
    rewrite_rows(rewrite, continues, map_row);
}

static const char *describe(struct arena *arena, struct tally tally, enum direction direction) {
    (void)direction;
    return arena_printf(arena, "let the kernel write the %s to host memory",
                        format_size(llround(tally.size_bytes / tally.steps)).text);
}

const struct fix fix_map = {
    .name = "map",
    .apply = apply,
    .describe = describe,
    .how = {[DIALECT_RUNTIME] = "pass it a cudaMallocHost buffer, and wait for the stream",
            [DIALECT_DRIVER] = "pass it a cuMemAllocHost buffer, and wait for the stream"},
    .condition = "the kernel writes each value once, without atomics, and no kernel reads it back",
};
