#include "analyzer/report/health.h"

static bool uses_managed_memory(const struct model *model) {
    FOR_EACH (shape, model->call_shapes)
        if (shape->api->action == API_ALLOC_MANAGED && shape->result == 0)
            return true;
    FOR_EACH (shape, model->op_shapes)
        if (shape->memory == MEMORY_MANAGED)
            return true;
    return false;
}

// It gives no count, so that it holds for a whole job as well.
static void note_failed_calls(struct report *report) {
    const struct report_site *worst = report->sites;
    FOR_EACH (site, report->sites)
        if (site->failed_calls > worst->failed_calls)
            worst = site;
    if (worst && worst->failed_calls)
        report_note(
            report, "Some calls returned an error, such as %s%s%s.%s", worst->api,
            worst->place.stackless ? "" : " at ", worst->place.stackless ? "" : worst->place.label,
            worst->direction == DIRECTION_UNKNOWN ? ""
                                                  : " A failed copy is not counted as a transfer.");
}

static bool has_savings(const struct report *report) {
    FOR_EACH (finding, report->findings)
        if (report_best_fix(finding))
            return true;
    return false;
}

void health_describe(struct report *report, const struct model *model) {
    if (!model->complete && model->live)
        report_note(report,
                    "The program seems to be still running. This is what it has recorded so far.");
    else if (!model->complete)
        report_note(report, "The trace was cut short: the program did not end cleanly, and its "
                            "last calls and operations may be missing.");
    if (model->dropped_records)
        report_note(report, "Records were dropped, so counts are too low, and the time that they "
                            "covered is booked as unknown.");
    if (!model->device_activity)
        report_note(report, "This trace is host-only: it shows calls, sizes and lines, and says "
                            "nothing about when the GPU was busy.");
    if (model->imported)
        report_note(report, "An Nsight Systems export has no source lines, addresses or CPU time: "
                            "calls are grouped by name and size, adjacent or reused buffers cannot "
                            "be seen, and host time includes waiting.");
    FOR_EACH (note, model->notes)
        report_note(report, "%s", *note);
    if (uses_managed_memory(model))
        report_note(report, "The program uses managed memory. Its page migrations are not "
                            "measured: they count as kernel time or host time.");
    note_failed_calls(report);
    if (has_savings(report) && !report->machine.calibrated)
        report_note(report, "Savings rest on built-in figures, so their ranges are wider. Run "
                            "gapprof calibrate on the traced machine to narrow them.");
}
