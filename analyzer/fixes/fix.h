// A fix rewrites a script as the change to the program would. Each has a file that defines
// `const struct fix fix_NAME`, a line in FIXES, and a section in docs/rules.md.
#pragma once

#include "analyzer/fixes/buffers.h"
#include "analyzer/replay/price.h"

// In the order in which they apply, so that each finds what the earlier ones leave.
#define FIXES(X)                                                                                   \
    X(REUSE, reuse)                                                                                \
    X(HOIST, hoist)                                                                                \
    X(MERGE, merge)                                                                                \
    X(PACK, pack)                                                                                  \
    X(PARAMETER, parameter)                                                                        \
    X(FLATTEN, flatten)                                                                            \
    X(DEFER, defer)                                                                                \
    X(MAP, map)                                                                                    \
    X(PIN, pin)                                                                                    \
    X(OVERLAP, overlap)                                                                            \
    X(CHUNK, chunk)                                                                                \
    X(ASYNC, async)                                                                                \
    X(DROP, drop)                                                                                  \
    X(STREAM, stream)                                                                              \
    X(GRAPH, graph)

#define FIX_ENUM(identifier, name) FIX_##identifier,
enum fix_id { FIXES(FIX_ENUM) FIX_COUNT };

// What a fix rewrote, counted over the window. A group is the calls that become one, or one pass.
struct tally {
    double steps, groups, size_bytes;
    double doubted_steps;
    const char *doubt; // what the trace says against the fix
};

// The same for each site, with the sites that were rewritten together.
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
    double once_ns;        // a cost that the fixed program pays once, for the fix to raise
};

struct fix {
    const char *name;
    void (*apply)(struct rewrite *rewrite);
    // The change in this program's figures: "send each 12 as one copy of 384 KB".
    const char *(*describe)(struct arena *arena, struct tally tally, enum direction direction);
    // How, in each dialect's words. The driver API falls back on the runtime's; in any other
    // dialect that has no words, the fix is not offered.
    const char *how[DIALECT_COUNT];
    const char *condition; // what must hold that a trace cannot show, or NULL
    int least_groups;      // with fewer, setting it up costs more than it saves
    bool restructures;     // it is much more work than changing a call
};

#define FIX_DECLARATION(identifier, name) extern const struct fix fix_##name;
FIXES(FIX_DECLARATION)
extern const struct fix *const fixes[FIX_COUNT];

// NULL if the fix is not offered in that dialect.
const char *fix_how(const struct fix *fix, enum dialect dialect);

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
