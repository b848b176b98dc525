// What the fixes have in common: walking a script, changing its steps, and counting what changed.
#pragma once

#include "analyzer/fixes/buffers.h"
#include "analyzer/replay/price.h"

// What a fix rewrote, counted over the window. A group is the calls that become one, or one pass.
struct tally {
    double steps, groups, size_bytes;
    double narrowed_steps; // waits that stay, for one stream
    double doubted_steps;
    const char *doubt; // what the trace says against the fix
};

// The doubt, if it holds for most of the steps; else NULL.
static inline const char *tally_doubt(struct tally tally) {
    return tally.doubted_steps > tally.steps / 2 ? tally.doubt : NULL;
}

// The bytes of a whole group: the mean would count those that the window's edge has cut.
int64_t tally_row_bytes(struct tally tally);

// A tally for each site, with the sites that were rewritten together.
struct survey {
    struct tally *sites;
    uint32_t *links; // see site_links.h
};

struct rewrite {
    const struct model *model;
    const struct buffers *buffers;
    struct price_list *prices;
    int64_t small_bytes;
    const bool *sites;                  // where to apply the fix; NULL for everywhere
    const struct address_range *pinned; // the buffers that `pin` takes, in order
    struct script *script;
    struct survey *survey; // may be NULL
    double weight;         // of the script in the survey
    struct seen {
        uint64_t key;
    } * seen;       // an stb_ds set in which a fix can remember earlier scripts
    double once_ns; // a cost that the fixed program pays once, for the fix to raise
};

// Whether a C or C++ library makes this call, so that the user cannot edit it or its kernel.
static inline bool site_in_library(const struct site *site) {
    return site->library_function && site->dialect <= DIALECT_DRIVER;
}

// The thread slept or waited for another before this call, so it could not have made it sooner.
static inline bool step_follows_pause(const struct step *step) {
    return step->slept || step->woken_by != NONE;
}

// A group of steps is rewritten if any of them is at a chosen site.
bool rewrite_wants(const struct rewrite *rewrite, struct step *const *steps, size_t count);

// Takes a group into the survey, before it is changed. `doubt` may be NULL.
void rewrite_note(struct rewrite *rewrite, struct step *const *steps, size_t count,
                  const char *doubt);

// Both of the above for one step: whether to rewrite it.
bool rewrite_takes(struct rewrite *rewrite, struct step *step, const char *doubt);

void rewrite_price(struct rewrite *rewrite, struct step *step);

// Removes a copy, with the wait that made it a blocking one.
void rewrite_remove_copy(struct rewrite *rewrite, struct step *copy);

// The step after this one, passing over a copy's paired wait.
struct step *rewrite_next(const struct rewrite *rewrite, const struct step *step);

// Walks each thread's calls, as script_next does.
#define FOR_EACH_STEP(item, script)                                                                \
    for (uint32_t thread_ = 0; thread_ < arrlenu((script)->first_steps); thread_++)                \
        for (struct step *item = script_first(script, thread_); item;                              \
             (item) = script_next(script, item))

// Calls `visit` for each row of steps, on one thread, in which each `continues` those before it.
// With an empty row, `continues` says whether a step can start one. Paired waits are passed over.
void rewrite_rows(struct rewrite *rewrite,
                  bool (*continues)(const struct rewrite *, struct step **row,
                                    const struct step *next),
                  void (*visit)(struct rewrite *, struct step **row));

// Makes a row of copies in one direction into one copy, and returns it.
struct step *rewrite_as_one_copy(struct rewrite *rewrite, struct step **row);

// Why the upload after a download may depend on it, or NULL if the trace suggests that it does
// not. `earlier` is the upload that the same line made a pass before, or NULL.
const char *rewrite_feedback_doubt(const struct rewrite *rewrite, const struct step *download,
                                   const struct step *upload, const struct step *earlier);

// What the calibration says that this copy's rows add. Without the rows' width, nothing.
double rewrite_stride_ns(const struct rewrite *rewrite, const struct step *copy);

// Turns a copy into its Async form, with the time on the device that was traced where that holds.
void rewrite_make_async(struct rewrite *rewrite, struct step *copy);

// "send", "fetch" or "move".
const char *rewrite_verb(enum direction direction);
