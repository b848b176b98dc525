// Reads NVTX ranges and periods, and marks the time whose device records never arrived.
#include "analyzer/base/order.h"
#include "analyzer/model/loader.h"

static bool take_times(struct loader *loader, int64_t start_ns, int64_t end_ns) {
    bool open = end_ns == TRACE_OPEN_END;
    if (!time_is_valid(start_ns) || end_ns < start_ns || (!open && !time_is_valid(end_ns))) {
        loader->repairs[REPAIR_RANGE_DROPPED]++;
        return false;
    }
    loader->model->end_ns = max_i64(loader->model->end_ns, open ? start_ns : end_ns);
    return true;
}

void ranges_read(struct loader *loader) {
    struct model *model = loader->model;
    for (struct trace_range row; trace_read_range(loader->reader, &row);) {
        if (!take_times(loader, row.start_ns, row.end_ns))
            continue;
        // Threads are numbered as their first calls come, so `thread` holds an id for now.
        arrput(model->ranges, ((struct range){NULL, row.thread, row.start_ns, row.end_ns}));
        arrput(loader->range_name_ids, row.name_id);
    }
    for (struct trace_period row; trace_read_period(loader->reader, &row);) {
        if (row.lost_records > 0 && row.lost_records < MAX_SUM - model->dropped_records)
            model->dropped_records += row.lost_records;
        if (row.kind >= 0 && row.kind < PERIOD_KIND_COUNT &&
            take_times(loader, row.start_ns, row.end_ns))
            arrput(model->periods[row.kind],
                   ((struct period){row.start_ns, row.end_ns,
                                    row.thread ? (uint32_t)row.thread : NONE}));
    }
}

// A run that was cut short may have calls whose operations CUPTI still held. Other threads can
// join a graph's capture, so no call counts while one is under way.
static void mark_missing_work(struct model *model) {
    int64_t open_graph_captures = 0;
    FOR_EACH (call, model->calls) {
        const struct call_shape *shape = shape_of_call(model, call);
        enum api_action action = shape->api->action;
        if (action == API_CAPTURE_END)
            open_graph_captures -= open_graph_captures > 0;
        if (shape->result != 0)
            continue;
        open_graph_captures += action == API_CAPTURE_BEGIN;
        bool moves_nothing = (action == API_COPY || action == API_MEMSET) &&
                             (shape->direction == DIRECTION_H2H ||
                              (!call->size_bytes && !(shape->api->traits & API_BATCH)));
        if (call->first_op == NONE && api_issues_work(shape->api) && !moves_nothing &&
            !open_graph_captures) {
            arrput(model->periods[PERIOD_LOSS],
                   ((struct period){call->start_ns, model->end_ns, NONE}));
            return;
        }
    }
}

// An outer range comes before those inside it.
static int by_start(const void *left, const void *right) {
    const struct range *a = left, *b = right;
    return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns)
                                      : COMPARE(b->end_ns, a->end_ns);
}

// What held up a thread that made no call, such as one of the profiler's own, is of no interest.
static void finish_periods(struct loader *loader, enum period_kind kind) {
    struct model *model = loader->model;
    bool of_process = kind == PERIOD_CAPTURE || kind == PERIOD_LOSS;
    size_t kept = 0;
    FOR_EACH (period, model->periods[kind]) {
        bool of_thread = !of_process && period->thread != NONE;
        period->thread = of_thread ? index_of(&loader->threads, (int)period->thread) : NONE;
        period->end_ns = max_i64(period->start_ns, min_i64(period->end_ns, model->end_ns));
        if (!of_thread || period->thread != NONE)
            model->periods[kind][kept++] = *period;
    }
    arrsetlen(model->periods[kind], kept);
    if (of_process)
        periods_merge(model->periods[kind]);
    else
        ORDER(model->periods[kind], periods_by_start);
}

void ranges_finish(struct loader *loader) {
    struct model *model = loader->model;
    FOR_EACH (range, model->ranges) {
        uint64_t name_id = loader->range_name_ids[range - model->ranges];
        range->name = loader_text_of(loader, name_id, "(unnamed range)");
        range->thread = loader_thread(loader, (int)range->thread);
        range->end_ns = min_i64(range->end_ns, model->end_ns);
    }
    ORDER(model->ranges, by_start);

    if (!model->complete && model->device_activity)
        mark_missing_work(model);
    for (enum period_kind kind = 0; kind < PERIOD_KIND_COUNT; kind++)
        finish_periods(loader, kind);
}
