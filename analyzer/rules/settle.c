#include "analyzer/rules/settle.h"

#include <math.h>

// Shares of the window.
static const double NOTHING_SHARE = 0.005; // a smaller saving is within the model's noise
static const double HEADLINE_SHARE = 0.02;
static const double ADVICE_HEADLINE_SHARE =
    0.1; // advice promises no saving, so it needs more cause
// A finding that better ones have left less than this of its time is their story.
static const double LEAST_OWN_SHARE = 0.25;
// A fix that is more work has to save this many times what the best simple one does.
static const double WORTH_THE_WORK = 1.25;
// Each costs a replay, and so many fixes are more than anyone makes at once.
enum { MOST_COMBINED = 16 };

static bool is_replayed(const struct offer *offer) {
    return offer->saving.saving_ns != UNKNOWN;
}

static double share_of(const struct review *review, int64_t time_ns) {
    return (double)time_ns /
           (double)max_i64(review->predictor ? review->predictor->baseline_ns : review->window_ns,
                           1);
}

static int by_merit(const void *a, const void *b) {
    const struct offer *x = a;
    const struct offer *y = b;
    if (!x->doubt != !y->doubt)
        return x->doubt ? 1 : -1;
    return x->saving.saving_ns != y->saving.saving_ns
               ? COMPARE(y->saving.saving_ns, x->saving.saving_ns)
               : COMPARE(x->fix, y->fix);
}

static int by_saving(const void *a, const void *b) {
    const struct finding *x = a;
    const struct finding *y = b;
    if (finding_saving_ns(x) != finding_saving_ns(y))
        return COMPARE(finding_saving_ns(y), finding_saving_ns(x));
    int64_t x_ns = x->cost_ns == UNKNOWN ? x->total.call_ns : x->cost_ns;
    int64_t y_ns = y->cost_ns == UNKNOWN ? y->total.call_ns : y->cost_ns;
    return x_ns != y_ns ? COMPARE(y_ns, x_ns) : COMPARE(x->sites[0], y->sites[0]);
}

static bool share_a_site(const struct finding *a, const struct finding *b) {
    FOR_EACH (site, a->sites)
        if (finding_has_site(b, *site))
            return true;
    return false;
}

static void remove_offer(struct finding *finding, ptrdiff_t index) {
    plan_release(&finding->offers[index].plan);
    arrdel(finding->offers, index);
}

static bool is_simple(const struct offer *offer) {
    return !is_replayed(offer) || (!offer->with && !fixes[offer->fix]->restructures);
}

// The best simple fix that is offered for any of the finding's sites, or NULL.
static const struct offer *best_simple(const struct finding *findings,
                                       const struct finding *finding) {
    const struct offer *best = NULL;
    FOR_EACH (other, findings)
        FOR_EACH (offer, other->offers)
            if (is_simple(offer) && !offer->doubt &&
                offer->saving.saving_ns > (best ? best->saving.saving_ns : 0) &&
                share_a_site(finding, other))
                best = offer;
    return best;
}

// It has to beat the simple fix clearly, and also that fix with the pinning that it counts on.
static bool is_worth_the_work(struct review *review, const struct offer *offer,
                              const struct offer *simple) {
    if (!simple)
        return true;
    if ((double)offer->saving.saving_ns < WORTH_THE_WORK * (double)simple->saving.saving_ns)
        return false;
    if (!(offer->with & FIX(PIN)) || simple->fix == FIX_PIN || simple->fix == offer->fix)
        return true;
    struct plan rival = simple->plan;
    rival.sites[FIX_PIN] = offer->plan.sites[FIX_PIN];
    return offer->saving.saving_ns >
           predictor_saving(review->predictor, &rival, false, NULL).saving_ns;
}

// A fix with helpers comes just before the same fix alone, if that changes anything. One stays.
static void prefer_simple(struct review *review, struct finding *findings,
                          struct finding *finding) {
    for (ptrdiff_t i = arrlen(finding->offers) - 1; i >= 0; i--) {
        const struct offer *offer = &finding->offers[i];
        if (is_simple(offer))
            continue;
        const struct offer *alone =
            i + 1 < arrlen(finding->offers) && offer[1].fix == offer->fix ? offer + 1 : NULL;
        if (!is_worth_the_work(review, offer, alone) ||
            !is_worth_the_work(review, offer, best_simple(findings, finding)))
            remove_offer(finding, i);
        else if (alone)
            remove_offer(finding, i + 1);
    }
}

struct candidate {
    struct offer *offer;
};

static int by_candidate(const void *a, const void *b) {
    return by_merit(((const struct candidate *)a)->offer, ((const struct candidate *)b)->offer);
}

struct combination {
    struct plan plan;
    int64_t saving_ns;
};

static void try_adding(struct review *review, struct combination *together, struct offer *offer) {
    struct plan trial = {0};
    plan_add_plan(&trial, review->model, &together->plan);
    plan_add_plan(&trial, review->model, &offer->plan);
    int64_t saving_ns = together->saving_ns
                            ? predictor_saving(review->predictor, &trial, false, NULL).saving_ns
                            : offer->saving.saving_ns;
    int64_t added_ns = saving_ns - together->saving_ns;
    offer->suggested = share_of(review, added_ns) >= HEADLINE_SHARE;
    plan_release(offer->suggested ? &together->plan : &trial);
    if (!offer->suggested)
        return;
    *together = (struct combination){trial, saving_ns};
    if (added_ns > 2 * offer->saving.saving_ns)
        offer->change =
            arena_printf(review->arena, "%s. After the other suggested fixes, it saves about %s",
                         offer->change, format_time(added_ns).text);
}

// Savings do not add. Going from the best down, a fix is suggested if it adds to those before it.
// One that is minor alone gets a second turn, since a later one may have cleared its way.
static struct saving combine(struct review *review, struct finding *findings) {
    struct candidate *candidates = NULL;
    FOR_EACH (finding, findings)
        FOR_EACH (offer, finding->offers)
            if (is_replayed(offer) && !offer->doubt)
                arrput(candidates, ((struct candidate){offer}));
    SORT(candidates, by_candidate);
    struct combination together = {0};
    ptrdiff_t last_added = 0;
    for (ptrdiff_t i = 0; i < arrlen(candidates) && i < MOST_COMBINED; i++) {
        try_adding(review, &together, candidates[i].offer);
        last_added = candidates[i].offer->suggested ? i : last_added;
    }
    for (ptrdiff_t i = 0; i < last_added; i++)
        if (!candidates[i].offer->suggested &&
            share_of(review, candidates[i].offer->saving.saving_ns) < 2 * HEADLINE_SHARE)
            try_adding(review, &together, candidates[i].offer);
    struct saving saving = together.saving_ns
                               ? predictor_saving(review->predictor, &together.plan, true, NULL)
                               : (struct saving){0};
    plan_release(&together.plan);
    arrfree(candidates);
    return saving;
}

// Leaves out offers that are not worth a line. Returns whether anything worth reading is left.
static bool weed(const struct review *review, struct finding *finding) {
    bool useful = false;
    for (ptrdiff_t i = arrlen(finding->offers) - 1; i >= 0; i--) {
        struct offer *offer = &finding->offers[i];
        offer->gains_nothing = is_replayed(offer) && !offer->suggested &&
                               share_of(review, offer->saving.saving_ns) < NOTHING_SHARE;
        useful |= !offer->gains_nothing;
        if (offer->gains_nothing && !offer->expected)
            remove_offer(finding, i);
    }
    return useful;
}

static struct offer *offer_of(const struct finding *finding, enum fix_id fix) {
    FOR_EACH (offer, finding->offers)
        if (offer->fix == fix && is_replayed(offer))
            return offer;
    return NULL;
}

// The fixes live on as the winner's alternatives.
static void fold_into(const struct review *review, struct finding *winner, struct finding *loser) {
    FOR_EACH (offer, loser->offers) {
        struct offer *same = offer_of(winner, offer->fix);
        bool minor = share_of(review, offer->saving.saving_ns) < HEADLINE_SHARE || offer->doubt;
        if (!offer->suggested && (same || minor)) {
            plan_release(&offer->plan);
            continue;
        }
        arrput(winner->offers, *offer);
    }
    arrfree(loser->offers);
}

// A fix that owes most of its saving to its helpers belongs where those are offered.
static void fold_into_helpers(const struct review *review, struct finding *findings,
                              struct finding *finding) {
    unsigned helpers = ~0U;
    FOR_EACH (offer, finding->offers)
        helpers &= offer->with;
    FOR_EACH (other, findings)
        FOR_EACH (offer, other->offers)
            if (finding->offers && (helpers & 1U << offer->fix) &&
                offer->saving.saving_ns > finding_saving_ns(finding) / 2 &&
                share_a_site(finding, other)) {
                fold_into(review, other, finding);
                return;
            }
}

static int64_t claim(const struct finding *finding, struct profile *profiles, bool take) {
    int64_t claimed_ns = 0;
    FOR_EACH (site, finding->sites)
        for (enum piece piece = 0; piece < PIECE_COUNT; piece++) {
            int64_t *left_ns = &profiles[*site].piece_ns[piece];
            int64_t taken_ns = finding->rule->pieces & 1U << piece
                                   ? llround((double)*left_ns * finding->share)
                                   : 0;
            claimed_ns += taken_ns;
            *left_ns -= take ? taken_ns : 0;
        }
    return claimed_ns;
}

static void claim_or_fold(struct review *review, struct finding *findings,
                          struct finding *finding) {
    double wanted_ns =
        (double)profile_pieces_ns(&finding->total, finding->rule->pieces) * finding->share;
    bool taken = (double)claim(finding, review->profiles, false) < LEAST_OWN_SHARE * wanted_ns;
    // So is one whose fix pays only after theirs.
    taken |= share_of(review, finding_saving_ns(finding)) < HEADLINE_SHARE &&
             finding->offers[0].suggested;
    taken &= is_replayed(&finding->offers[0]);
    FOR_EACH (other, findings)
        if (taken && other->offers && other->cost_ns > 0 &&
            (other->rule->pieces & finding->rule->pieces) && share_a_site(finding, other)) {
            fold_into(review, other, finding);
            return;
        }
    finding->cost_ns = claim(finding, review->profiles, true);
}

static void drop_empty(struct finding **findings) {
    for (ptrdiff_t i = arrlen(*findings) - 1; i >= 0; i--)
        if (arrlen((*findings)[i].offers) == 0) {
            finding_release(&(*findings)[i]);
            arrdel(*findings, i);
        }
}

static bool is_headline(const struct review *review, const struct finding *finding) {
    if (!review->predictor)
        return share_of(review, finding->total.call_ns) >= ADVICE_HEADLINE_SHARE;
    FOR_EACH (offer, finding->offers)
        if (offer->suggested ||
            (!is_replayed(offer) &&
             share_of(review, profile_pieces_ns(&finding->total, finding->rule->pieces)) >=
                 ADVICE_HEADLINE_SHARE))
            return true;
    return share_of(review, finding_saving_ns(finding)) >= HEADLINE_SHARE;
}

static void share_out_time(struct review *review, struct finding *findings) {
    FOR_EACH (finding, findings)
        fold_into_helpers(review, findings, finding);
    for (int first = 1; first >= 0; first--)
        FOR_EACH (finding, findings)
            if (arrlen(finding->offers) > 0 &&
                (finding->rule->claims_first && finding_saving_ns(finding) > 0) == first)
                claim_or_fold(review, findings, finding);
}

struct saving settle_findings(struct review *review, struct finding **findings) {
    struct saving together = {UNKNOWN, UNKNOWN, UNKNOWN};
    FOR_EACH (finding, *findings)
        prefer_simple(review, *findings, finding);
    if (review->predictor)
        together = combine(review, *findings);
    FOR_EACH (finding, *findings) {
        finding->cost_ns = review->predictor ? 0 : UNKNOWN;
        if (weed(review, finding))
            continue;
        FOR_EACH (offer, finding->offers)
            plan_release(&offer->plan);
        arrfree(finding->offers);
    }
    drop_empty(findings);
    SORT(*findings, by_saving);
    if (review->predictor)
        share_out_time(review, *findings);
    drop_empty(findings);
    FOR_EACH (finding, *findings) {
        SORT(finding->offers, by_merit);
        finding->headline = is_headline(review, finding);
    }
    SORT(*findings, by_saving);
    return together;
}
