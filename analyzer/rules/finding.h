// A finding: sites that one change would fix, the evidence, and the fixes with their savings.
#pragma once

#include "analyzer/fixes/predictor.h"
#include "analyzer/rules/profile.h"

#define FIX(name) (1U << FIX_##name)

struct offer {
    enum fix_id fix; // FIX_COUNT for advice that cannot be replayed
    unsigned with;   // the fixes that it needs, which the plan and the saving include
    struct plan plan;
    struct saving saving; // UNKNOWN for advice, and without device activity
    struct tally tally;
    const char *change, *condition, *doubt;
    bool expected; // people try it, so it is listed even if it gains nothing
    bool gains_nothing;
    bool suggested;
};

struct finding {
    const struct rule *rule;
    const char *id, *title;
    const char **evidence;
    uint32_t *sites;      // the costliest first
    struct profile total; // of those sites
    double share;         // of their time that the finding is about; 1 unless the rule says less
    int64_t cost_ns;
    struct offer *offers; // the best first
    bool headline, startup;
};

// What the rules work with, for one window of one process.
struct review {
    const struct model *model;
    const struct calibration *calibration;
    struct predictor *predictor; // NULL without device activity
    struct profile *profiles;
    int64_t window_ns; // as traced
    int64_t small_bytes;
    struct arena *arena;
};

void finding_release(struct finding *finding);

void finding_say(struct review *review, struct finding *finding, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Replays a fix at the finding's sites, and offers it if it changes anything there: alone, and
// with those of the `helpers` that apply. Returns the last offer, valid until the next, or NULL.
struct offer *finding_offer(struct review *review, struct finding *finding, enum fix_id fix,
                            unsigned helpers);

// The same for a fix that people expect to help.
void finding_offer_expected(struct review *review, struct finding *finding, enum fix_id fix);

// Offers words alone, with no saving.
void finding_advise(struct finding *finding, enum fix_id fix, const char *change);

// The best saving that the trace does not speak against; 0 if there is none.
int64_t finding_saving_ns(const struct finding *finding);

bool finding_has_site(const struct finding *finding, uint32_t site);

// The dialect of its costliest site.
enum dialect finding_dialect(const struct review *review, const struct finding *finding);

// The direction of its copies, or DIRECTION_UNKNOWN if they differ.
enum direction finding_direction(const struct review *review, const struct finding *finding);

// The sum over those of its sites that make this kind of call.
struct profile finding_part(const struct review *review, const struct finding *finding,
                            enum api_action action);
