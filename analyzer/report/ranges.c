#include "analyzer/report/ranges.h"

#include <string.h>

// Each name costs a ledger of its own, and some programs number their ranges: "step 4711". So only
// the longest are measured, until their ledgers have cost about as much as the rest of the report.
enum {
    MOST_RANGES = 32,
    PASSES_OVER_CALLS = 2,
    FREE_CALLS = 2 * 1000 * 1000, // too few for anyone to wait for
};

struct range_total {
    const char *key; // its name; equal names share one pointer
    int64_t instances, total_ns;
};

static int by_total_time(const void *left, const void *right) {
    const struct range_total *a = left, *b = right;
    return a->total_ns != b->total_ns ? COMPARE(b->total_ns, a->total_ns) : strcmp(a->key, b->key);
}

static int by_window(const void *left, const void *right) {
    const struct report_range *a = left, *b = right;
    int order = COMPARE(b->time.window_ns, a->time.window_ns);
    return order ? order : strcmp(a->name, b->name);
}

static struct range_total *longest_first(const struct model *model) {
    struct range_total *by_name = NULL, *totals = NULL;
    FOR_EACH (range, model->ranges) {
        struct range_total total = hmgets(by_name, range->name);
        total.key = range->name;
        total.instances++;
        total.total_ns = figure_add(total.total_ns, range->end_ns - range->start_ns);
        hmputs(by_name, total);
    }
    for (ptrdiff_t i = 0; i < hmlen(by_name); i++)
        arrput(totals, by_name[i]);
    hmfree(by_name);
    SORT(totals, by_total_time);
    return totals;
}

// Returns how many calls the range covers.
static int64_t measure(struct report *report, const struct model *model,
                       const struct range_total *total) {
    struct window window;
    struct error outside_the_capture;
    if (!window_choose(&window, model, (struct scope){.range = total->key}, &outside_the_capture))
        return 0;
    struct ledger ledger;
    ledger_compute(&ledger, model, &window);
    struct report_range range = {.name = arena_copy(&report->arena, total->key),
                                 .instances = total->instances};
    FOR_EACH (device, ledger.devices)
        time_split_add(&range.time, &device->time);
    if (range.time.window_ns)
        arrput(report->ranges, range);
    int64_t calls = 0;
    FOR_EACH (run, window.runs)
        calls += run->end - run->first;
    ledger_release(&ledger);
    window_release(&window);
    return calls;
}

void ranges_measure(struct report *report, const struct model *model) {
    struct range_total *totals = longest_first(model);
    int64_t calls_left = max_i64(FREE_CALLS, PASSES_OVER_CALLS * arrlen(model->calls));
    ptrdiff_t measured = 0;
    while (measured < arrlen(totals) && measured < MOST_RANGES && calls_left > 0)
        calls_left -= measure(report, model, &totals[measured++]);
    if (measured < arrlen(totals))
        report_note(report,
                    "Only the longest NVTX ranges are listed; --range NAME shows any other.");
    SORT(report->ranges, by_window);
    arrfree(totals);
}

void ranges_add(struct report *report, const struct report_range *others) {
    FOR_EACH (other, others) {
        ptrdiff_t at = 0;
        while (at < arrlen(report->ranges) && strcmp(report->ranges[at].name, other->name) != 0)
            at++;
        if (at == arrlen(report->ranges))
            arrput(report->ranges, (struct report_range){.name = other->name});
        report->ranges[at].instances += other->instances;
        time_split_add(&report->ranges[at].time, &other->time);
    }
    SORT(report->ranges, by_window);
}
