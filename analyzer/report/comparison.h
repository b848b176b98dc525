// What changed between two runs of a program.
#pragma once

#include "analyzer/report/report.h"

enum change { CHANGE_GONE, CHANGE_NEW, CHANGE_CHANGED, CHANGE_SAME, CHANGE_COUNT };

const char *change_word(enum change change); // "gone"

struct finding_change {
    enum change change;
    const struct report_finding *before, *after; // one is NULL if it is gone or new
    bool notable;                                // it is or was a headline
};

// It points into both reports.
struct comparison {
    struct arena arena;
    const struct report *before, *after;

    int64_t saving_ns; // of the untraced time; UNKNOWN without device activity
    // For the findings that are gone, with their best fixes. Savings do not add, so it is UNKNOWN
    // unless that is one finding, or all that had a suggested fix.
    struct report_saving predicted;
    struct time_split time_before, time_after; // summed over devices
    struct finding_change *findings;           // in the order of enum change, then as ranked
    const char **notes;                        // why to read the figures with care
};

struct comparison comparison_create(const struct report *before, const struct report *after);
void comparison_release(struct comparison *comparison);
