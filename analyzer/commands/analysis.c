#include "analyzer/commands/analysis.h"

#include "analyzer/base/progress.h"
#include "analyzer/output/terminal.h"
#include "analyzer/report/build.h"
#include "analyzer/report/job.h"
#include "analyzer/sites/sites.h"

// When a job dies, hundreds of its traces can fail for one reason.
enum { MOST_COMPLAINTS = 3 };

static void complain(const struct error *errors) {
    for (ptrdiff_t i = 0; i < min_i64(arrlen(errors), MOST_COMPLAINTS); i++)
        terminal_say("left out %s", errors[i].message);
    if (arrlen(errors) > MOST_COMPLAINTS)
        terminal_say("left out %td more", arrlen(errors) - MOST_COMPLAINTS);
}

bool analysis_each_model(const char **paths,
                         bool (*use)(const struct model *, void *context, struct error *),
                         void *context, struct left_out *left_out, struct error *error) {
    *left_out = (struct left_out){0};
    struct progress progress = progress_begin("Reading the traces");
    FOR_EACH (path, paths) {
        progress_show(&progress, (double)(path - paths) / (double)arrlen(paths));
        struct model model;
        struct error failure = {0};
        bool loaded = sites_load_model(&model, *path, &failure);
        if (!loaded || !use(&model, context, &failure))
            arrput(left_out->errors, failure);
        if (loaded)
            model_destroy(&model);
        left_out->unreadable |= !loaded && failure.status != STATUS_NO_ACTIVITY;
    }
    progress_end(&progress);
    if (arrlen(left_out->errors) < arrlen(paths)) {
        complain(left_out->errors);
        return true;
    }
    error_set(error, STATUS_NO_ACTIVITY, "there is no trace to read");
    FOR_EACH (failure, left_out->errors)
        if (error->status == STATUS_NO_ACTIVITY)
            *error = *failure;
    arrfree(left_out->errors);
    return false;
}

struct joining {
    struct job job;
    struct report_options options;
};

static bool add_to_job(const struct model *model, void *context, struct error *error) {
    struct joining *joining = context;
    struct report part;
    if (!report_build(&part, model, joining->options, error))
        return false;
    job_add(&joining->job, &part);
    return true;
}

static bool report_on_one(struct report *report, const char *path, struct report_options options,
                          struct error *error) {
    struct model model;
    if (!sites_load_model(&model, path, error))
        return false;
    bool built = report_build(report, &model, options, error);
    model_destroy(&model);
    return built;
}

// Which process to draw is known only at the end, and reading one twice is cheaper than drawing
// all.
static void add_timeline(struct report *report) {
    struct report notable;
    struct error error;
    if (report_on_one(&notable, report->processes[report->notable_process].path, report->options,
                      &error))
        job_take_drawings(report, &notable);
    else
        report_note(report, "There is no timeline: %s", error.message);
}

bool analysis_report(struct report *report, const char **paths, struct report_options options,
                     struct error *error) {
    *report = (struct report){0};
    if (arrlen(paths) == 1)
        return report_on_one(report, paths[0], options, error);

    struct joining joining = {.options = options};
    joining.options.with_timeline = false;
    struct left_out left_out;
    if (!analysis_each_model(paths, add_to_job, &joining, &left_out, error))
        return false;
    *report = job_finish(&joining.job);
    report->complete &= !left_out.unreadable;
    FOR_EACH (failure, left_out.errors)
        report_note(report, "Left out %s", failure->message);
    arrfree(left_out.errors);
    report->options.with_timeline = options.with_timeline;
    if (options.with_timeline)
        add_timeline(report);
    return true;
}
