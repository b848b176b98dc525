#include "analyzer/rules/advice.h"

#include "analyzer/rules/groups.h"
#include "analyzer/rules/settle.h"

#include <inttypes.h>
#include <string.h>

// A fix to the start-up is worth a line if it saves this share of the whole run.
static const double STARTUP_SHARE = 0.02;

static struct finding *examine_all(struct review *review, bool startup) {
    struct finding *findings = NULL;
    for (size_t i = 0; i < rule_count; i++) {
        if (startup && !rules[i]->at_startup)
            continue;
        struct finding *groups = groups_find(review, rules[i]);
        FOR_EACH (finding, groups) {
            finding->startup = startup;
            rules[i]->examine(review, finding);
            arrput(findings, *finding);
        }
        arrfree(groups);
    }
    return findings;
}

// The calls before a steady window, as a window of their own.
static struct window startup_window(const struct model *model, const struct window *steady) {
    struct window window = {.kind = WINDOW_WHOLE};
    uint32_t first = model->ops[0].call;
    arrput(window.spans, ((struct span){model->ops[0].start_ns, steady->spans[0].start_ns, NONE}));
    arrput(window.runs,
           ((struct call_run){first < steady->runs[0].first ? first : 0, steady->runs[0].first}));
    return window;
}

static void review_startup(struct advice *advice, const struct review *steady,
                           const struct window *window, const struct ledger *ledger) {
    const struct model *model = steady->model;
    const struct time_split *time = &ledger->devices[0].startup;
    FOR_EACH (device, ledger->devices)
        time = device->startup.window_ns > time->window_ns ? &device->startup : time;
    double least_ns = STARTUP_SHARE * (double)(time->window_ns + steady->window_ns);
    if (time->window_ns == 0 ||
        (double)(time->copy_ns + time->cause_ns[CAUSE_COPY_CALL]) < least_ns)
        return;

    struct window before = startup_window(model, window);
    struct predictor predictor;
    predictor_create(&predictor, model, steady->calibration, before.runs, time,
                     steady->small_bytes);
    struct review review = *steady;
    review.predictor = &predictor;
    review.window_ns = time->window_ns;
    review.profiles = profiles_gather(model, steady->calibration, &before, NULL, before.runs,
                                      steady->small_bytes);
    // The first passes of the loop are the loop's.
    for (ptrdiff_t site = 0; site < arrlen(model->sites); site++)
        if (steady->profiles[site].window_calls > 0)
            review.profiles[site].window_calls = 0;

    struct finding *findings = examine_all(&review, true);
    settle_findings(&review, &findings);
    FOR_EACH (finding, findings) {
        finding->headline = false;
        FOR_EACH (offer, finding->offers)
            offer->suggested = false;
        if ((double)finding_saving_ns(finding) >= least_ns)
            arrput(advice->findings, *finding);
        else
            finding_release(finding);
    }
    arrfree(findings);
    free(review.profiles);
    predictor_release(&predictor);
    window_release(&before);
}

static const struct site *first_in_source(const struct model *model,
                                          const struct finding *finding) {
    const struct site *first = &model->sites[finding->sites[0]];
    FOR_EACH (index, finding->sites)
        if (strverscmp(model->sites[*index].label, first->label) < 0)
            first = &model->sites[*index];
    return first;
}

// Leaves out line numbers, so that it survives edits to the file.
static uint64_t identity(const struct model *model, const struct finding *finding) {
    const struct site *site = first_in_source(model, finding);
    const char *parts[] = {finding->rule->name,
                           site->api_name,
                           direction_word(site->direction),
                           finding->startup ? "start-up" : "",
                           site->file ? basename(site->file) : "",
                           site->function ? site->function : site->label};
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        hash = trace_hash(parts[i], strlen(parts[i]), hash);
    return hash;
}

// Findings that are alike in all of that are numbered in the order of their lines.
static void name_findings(struct advice *advice, const struct model *model) {
    FOR_EACH (finding, advice->findings) {
        uint64_t hash = identity(model, finding);
        const struct site *site = first_in_source(model, finding);
        int number = 1;
        FOR_EACH (other, advice->findings) {
            const struct site *rival = first_in_source(model, other);
            int order = strverscmp(rival->label, site->label);
            number += (order < 0 || (order == 0 && rival < site)) && identity(model, other) == hash;
        }
        finding->id =
            arena_printf(&advice->arena, "%s-%08" PRIx64, finding->rule->name, hash >> 31);
        if (number > 1)
            finding->id = arena_printf(&advice->arena, "%s-%d", finding->id, number);
    }
}

void advice_create(struct advice *advice, const struct model *model,
                   const struct calibration *calibration, const struct window *window,
                   const struct ledger *ledger, int64_t small_bytes) {
    const struct time_split *time = predictor_longest(ledger);
    *advice = (struct advice){.predicts = time != NULL};
    struct review review = {model, calibration, .small_bytes = small_bytes,
                            .arena = &advice->arena};
    if (time) {
        predictor_create(&advice->predictor, model, calibration, window->runs, time, small_bytes);
        review.predictor = &advice->predictor;
        review.window_ns = time->window_ns;
    } else {
        FOR_EACH (span, window->spans)
            review.window_ns += span->end_ns - span->start_ns;
    }
    struct call_run *everything = NULL;
    arrput(everything, ((struct call_run){0, (uint32_t)arrlen(model->calls)}));
    review.profiles =
        profiles_gather(model, calibration, window, time ? ledger : NULL,
                        window->kind == WINDOW_RANGE ? window->runs : everything, small_bytes);
    arrfree(everything);

    advice->findings = examine_all(&review, false);
    advice->together = settle_findings(&review, &advice->findings);
    if (time && window->kind == WINDOW_STEADY)
        review_startup(advice, &review, window, ledger);
    name_findings(advice, model);
    free(review.profiles);
}

void advice_release(struct advice *advice) {
    FOR_EACH (finding, advice->findings)
        finding_release(finding);
    arrfree(advice->findings);
    if (advice->predicts)
        predictor_release(&advice->predictor);
    arena_release(&advice->arena);
}
