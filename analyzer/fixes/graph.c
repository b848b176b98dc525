// Calls that follow each other on one stream, the same way on every pass, become one graph launch.
#include "analyzer/fixes/fix.h"

#include <math.h>

enum {
    LEAST_NODES = 2,
    // A graph's launch costs about as much as a few kernels', so this many make it negligible.
    ENOUGH_NODES = 20,
    // A longer row is searched for the sequence that repeats in it.
    MOST_NODES = 256,
};

static bool continues(const struct rewrite *rewrite, struct step **row, const struct step *next) {
    bool capturable =
        step_is_kernel(next) || (next->action == API_MEMSET && next->engine != ENGINE_NONE) ||
        (step_is_copy(next) && next->memory != MEMORY_PAGEABLE && next->blocking == BLOCKS_NOT);
    if (!capturable || arrlen(row) == 0)
        return capturable;
    const struct step *last = arrlast(row);
    bool waited = step_is_copy(last) && script_paired_wait(rewrite->script, last);
    return next->stream == last->stream && !waited && !next->slept && !next->collects &&
           next->woken_by == NONE;
}

// A whole number of the row's shortest period, or the most nodes if it has none.
static size_t batch_nodes(struct step **row) {
    size_t count = arrlenu(row);
    for (size_t period = 1; period <= MOST_NODES && 2 * period <= count && count > MOST_NODES;
         period++) {
        size_t same = period;
        while (same < count && row[same]->site == row[same - period]->site)
            same++;
        if (same == count)
            return (ENOUGH_NODES + period - 1) / period * period;
    }
    return MOST_NODES;
}

// What copies among the nodes add to each measure, by the calibration's mixed graph.
static double copies_ns(const struct calibration *calibration, enum measure measure,
                        size_t copies) {
    int64_t nodes = 2 * (int64_t)copies;
    return copies ? fmax(calibration_at(calibration, SUBJECT_GRAPH_MIXED, measure, nodes) -
                             calibration_at(calibration, SUBJECT_GRAPH, measure, nodes),
                         0)
                  : 0;
}

static void make_graph(struct rewrite *rewrite, struct step **nodes, size_t count) {
    const struct calibration *calibration = rewrite->prices->calibration;
    rewrite_note(rewrite, nodes, count, NULL);
    struct step empty = {.action = API_KERNEL, .engine = ENGINE_COMPUTE};
    double least_ns = price_of(rewrite->prices, &empty).cost.device_ns;
    double work_ns = 0; // beyond that of as many empty kernels
    size_t copies = 0;
    for (size_t i = 0; i < count; i++) {
        work_ns += fmax(nodes[i]->cost.device_ns - least_ns, 0);
        copies += nodes[i]->engine == ENGINE_UP || nodes[i]->engine == ENGINE_DOWN;
        if (i + 1 < count)
            step_remove(nodes[i]);
    }
    struct step *launch = nodes[count - 1];
    launch->action = API_GRAPH_LAUNCH;
    launch->engine = ENGINE_COMPUTE;
    launch->size_bytes = (int64_t)count;
    rewrite_price(rewrite, launch);
    double queued_ns = copies_ns(calibration, MEASURE_DEVICE, copies);
    launch->cost.call_ns += (float)copies_ns(calibration, MEASURE_CALL, copies);
    launch->cost.lead_ns += (float)(copies_ns(calibration, MEASURE_TOTAL, copies) - queued_ns);
    launch->cost.device_ns += (float)(work_ns + queued_ns);
}

static void graph_row(struct rewrite *rewrite, struct step **row) {
    size_t count = arrlenu(row);
    size_t batch = batch_nodes(row);
    for (size_t first = 0; first + LEAST_NODES <= count; first += batch)
        make_graph(rewrite, row + first, count - first < batch ? count - first : batch);
}

static void apply(struct rewrite *rewrite) {
    rewrite_rows(rewrite, continues, graph_row);
}

static const char *describe(struct arena *arena, struct tally tally, enum direction direction) {
    (void)direction;
    return arena_printf(arena, "launch the %s calls that come in a row as one graph",
                        format_count(llround(tally.steps / tally.groups)).text);
}

const struct fix fix_graph = {
    .name = "graph",
    .least_groups = 5,
    .apply = apply,
    .describe = describe,
    .how = {[DIALECT_RUNTIME] =
                "capture them once with cudaStreamBeginCapture, on a created stream",
            [DIALECT_DRIVER] = "capture them once with cuStreamBeginCapture, on a created stream",
            [DIALECT_PYTORCH] =
                "CUDA graphs, through torch.cuda.graph or torch.compile(mode=\"reduce-overhead\"), "
                "which also save Python time that is not counted here",
            [DIALECT_CUPY] =
                "stream.begin_capture(), which also saves Python time that is not counted here",
            [DIALECT_JAX] = "one jax.jit around the step, or jax.lax.scan"},
    .condition = "the calls have the same arguments and addresses on every pass",
};
