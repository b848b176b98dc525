// From the paths of traces to what a command says about them. Traces are loaded one at a time.
#pragma once

#include "analyzer/report/report.h"

// What became of the traces that could not be used.
struct left_out {
    struct error *errors; // stb_ds array for the caller to free
    bool unreadable;      // one was damaged, rather than without CUDA activity or the range
};

// Hands each trace's model to `use`. Among several, one that fails is left out, with a line on
// stderr; the whole fails only if all of them do. `paths` is an stb_ds array, as in inputs.h.
bool analysis_each_model(const char **paths,
                         bool (*use)(const struct model *, void *context, struct error *),
                         void *context, struct left_out *left_out, struct error *error);

// One report for all of the traces. On failure there is nothing to destroy.
bool analysis_report(struct report *report, const char **paths, struct report_options options,
                     struct error *error);
