#include "analyzer/output/text.h"

#include "analyzer/output/text_findings.h"
#include "analyzer/output/text_tables.h"
#include "analyzer/report/verdict.h"

// A job's processes can each bring notes of their own.
enum { BRIEF_NOTES = 6 };

static void write_sentence(struct terminal *out, enum style style, const char *sentence) {
    if (sentence)
        terminal_wrap(out, 0, style, "%s\n", sentence);
}

static void write_verdict(const struct report *report, struct terminal *out) {
    struct arena arena = {0};
    struct verdict verdict = verdict_of(report, &arena);
    write_sentence(out, STYLE_STRONG, verdict.headline);
    write_sentence(out, STYLE_PLAIN, verdict.idle);
    write_sentence(out, STYLE_PLAIN, verdict.busy);
    write_sentence(out, STYLE_PLAIN, report->standout);
    write_sentence(out, STYLE_FAINT, verdict.scope);
    if (!report->complete || report->dropped_records)
        write_sentence(out, STYLE_WARNING, "The recording is incomplete: see the notes below.");
    bool leads = false;
    FOR_EACH (finding, report->findings)
        leads |= finding_leads(finding);
    if (!leads && verdict.advice) {
        terminal_newline(out);
        write_sentence(out, STYLE_GOOD, verdict.advice);
    }
    arena_release(&arena);
}

static void write_notes(const struct report *report, enum text_detail detail,
                        struct terminal *out) {
    ptrdiff_t count = arrlen(report->notes);
    ptrdiff_t shown = detail == TEXT_ALL || count <= BRIEF_NOTES + 1 ? count : BRIEF_NOTES;
    if (count)
        terminal_newline(out);
    for (ptrdiff_t i = 0; i < shown; i++) {
        terminal_print(out, STYLE_WARNING, "Note: ");
        terminal_wrap(out, out->column, STYLE_PLAIN, "%s\n", report->notes[i]);
    }
    if (shown < count)
        terminal_print(out, STYLE_FAINT, "There are %td more notes.\n", count - shown);
}

static void write_ending(const struct report *report, enum text_detail detail,
                         struct terminal *out) {
    const struct report_saving *together = &report->together;
    bool predicted = report->baseline_ns != UNKNOWN && together->saving_ns > 0;
    const char *topic = NULL;
    FOR_EACH (finding, report->findings)
        if (!topic && finding_leads(finding))
            topic = report_best_fix(finding) ? report_best_fix(finding)->name : finding->rule;
    if (predicted || topic || detail == TEXT_BRIEF)
        terminal_newline(out);
    if (predicted) {
        int64_t baseline_ns = report->baseline_ns;
        terminal_print(out, STYLE_STRONG, "All suggested fixes together: %s → %s",
                       format_time(baseline_ns).text,
                       format_time(baseline_ns - together->saving_ns).text);
        if (together->low_ns != UNKNOWN && together->high_ns != UNKNOWN)
            terminal_print(
                out, STYLE_PLAIN, " (%s)",
                format_time_range(baseline_ns - together->high_ns, baseline_ns - together->low_ns)
                    .text);
        terminal_print(out, STYLE_PLAIN, "%s\n",
                       report->tracing_ns > 0 ? ", without tracing." : ".");
    }
    if (topic)
        terminal_print(out, STYLE_FAINT, "More: gapprof explain %s%s\n", topic,
                       detail == TEXT_BRIEF ? ", or gapprof report --all" : "");
    else if (detail == TEXT_BRIEF)
        terminal_print(out, STYLE_FAINT, "More: gapprof report --all\n");
}

void text_write(const struct report *report, enum text_detail detail, struct terminal *out) {
    write_verdict(report, out);
    text_write_findings(report, detail, out);
    text_write_tables(report, detail, out);
    write_notes(report, detail, out);
    write_ending(report, detail, out);
}
