#include "analyzer/rules/groups.h"

#include "analyzer/fixes/site_links.h"

#include <string.h>

// Every group costs replays. Beyond this many, the rest are examined as one.
enum { MOST_GROUPS = 6 };

struct ranked_site {
    uint32_t site;
    int64_t cost_ns;
};

static bool go_opposite_ways(const struct site *a, const struct site *b) {
    return site_crosses_link(a) && site_crosses_link(b) && a->direction != b->direction;
}

static void link_neighbours(const struct review *review, const bool *members, uint32_t *links) {
    const struct site *sites = review->model->sites;
    for (uint32_t site = 0; site < arrlenu(sites); site++) {
        uint32_t before = review->profiles[site].follows;
        if (members[site] && before != NONE && members[before] &&
            !go_opposite_ways(&sites[site], &sites[before]))
            site_links_join(links, before, site);
    }
}

struct owned_range {
    struct address_range range;
    uint32_t site;
};

static int by_start(const void *a, const void *b) {
    return COMPARE(((const struct owned_range *)a)->range.start,
                   ((const struct owned_range *)b)->range.start);
}

static void link_buffers(const struct buffers *buffers, const bool *members, uint32_t *links) {
    struct owned_range *ranges = NULL;
    for (uint32_t site = 0; site < buffers->site_count; site++)
        if (members[site])
            FOR_EACH (range, buffers->pageable[site])
                arrput(ranges, ((struct owned_range){*range, site}));
    SORT(ranges, by_start);
    const struct owned_range *furthest = ranges;
    FOR_EACH (owned, ranges) {
        if (owned->range.start < furthest->range.end)
            site_links_join(links, furthest->site, owned->site);
        furthest = owned->range.end > furthest->range.end ? owned : furthest;
    }
    arrfree(ranges);
}

// Replaces the suspects with the sites that the rule's fixes rewrite when applied to them.
static void link_rewritten(const struct review *review, const struct rule *rule, bool *members,
                           uint32_t *links) {
    size_t site_count = arrlenu(review->model->sites);
    bool *suspects = memcpy(memory_resize(NULL, site_count), members, site_count);
    memset(members, 0, site_count);
    for (enum fix_id fix = 0; fix < FIX_COUNT && review->predictor; fix++) {
        if (!(rule->patterns & 1U << fix))
            continue;
        struct plan plan = {0};
        for (enum fix_id used = 0; used < FIX_COUNT; used++)
            plan.sites[used] = used == fix || (rule->helpers & 1U << used) ? suspects : NULL;
        struct survey surveys[FIX_COUNT];
        predictor_survey(review->predictor, &plan, surveys);
        for (uint32_t site = 0; site < site_count; site++) {
            // What came along only now and then, such as a last wait, is no part of the pattern.
            double steps = surveys[fix].sites[site].steps;
            if (steps == 0 ||
                (!suspects[site] && review->profiles[site].window_calls < REPEATED_CALLS &&
                 fix != FIX_CHUNK))
                continue;
            members[site] = true;
            site_links_join(links, site_links_find(surveys[fix].links, site), site);
        }
        surveys_release(surveys);
    }
    free(suspects);
}

static int by_cost(const void *a, const void *b) {
    const struct ranked_site *x = a;
    const struct ranked_site *y = b;
    return x->cost_ns != y->cost_ns ? COMPARE(y->cost_ns, x->cost_ns) : COMPARE(x->site, y->site);
}

static int64_t cost_of(const struct review *review, const struct rule *rule,
                       const struct profile *profile) {
    return review->predictor ? profile_pieces_ns(profile, rule->pieces) : profile->call_ns;
}

// Numbers the sets of linked sites by their cost, and gives each member its set's number.
static uint32_t *number_groups(const struct review *review, const struct rule *rule,
                               const bool *members, uint32_t *links) {
    size_t site_count = arrlenu(review->model->sites);
    struct ranked_site *sets = memory_zeroed(site_count, sizeof *sets);
    for (uint32_t site = 0; site < site_count; site++) {
        sets[site].site = site;
        if (members[site])
            sets[site_links_find(links, site)].cost_ns +=
                1 + cost_of(review, rule, &review->profiles[site]);
    }
    qsort(sets, site_count, sizeof *sets, by_cost);
    uint32_t *numbers = memory_zeroed(site_count, sizeof *numbers);
    for (uint32_t rank = 0; rank < site_count; rank++)
        numbers[sets[rank].site] =
            rule->grouping == GROUP_ALL ? 0 : (uint32_t)min_i64(rank, MOST_GROUPS - 1);
    free(sets);
    return numbers;
}

static struct finding *collect(const struct review *review, const struct rule *rule,
                               const bool *members, uint32_t *links) {
    struct ranked_site *ranked = NULL;
    for (uint32_t site = 0; site < arrlenu(review->model->sites); site++)
        if (members[site])
            arrput(ranked,
                   ((struct ranked_site){site, cost_of(review, rule, &review->profiles[site])}));
    SORT(ranked, by_cost);
    uint32_t *numbers = number_groups(review, rule, members, links);
    struct finding *findings = NULL;
    FOR_EACH (entry, ranked) {
        uint32_t number = numbers[site_links_find(links, entry->site)];
        while (arrlenu(findings) <= number)
            arrput(findings, ((struct finding){.rule = rule, .share = 1}));
        arrput(findings[number].sites, entry->site);
        profile_add(&findings[number].total, &review->profiles[entry->site]);
    }
    free(numbers);
    arrfree(ranked);
    return findings;
}

struct finding *groups_find(const struct review *review, const struct rule *rule) {
    size_t site_count = arrlenu(review->model->sites);
    bool *members = memory_zeroed(site_count, sizeof *members);
    bool any = false;
    for (size_t site = 0; site < site_count; site++) {
        const struct profile *profile = &review->profiles[site];
        members[site] = profile->calls > 0 && profile->window_calls > 0 &&
                        rule->suspects(review, &review->model->sites[site], profile);
        any |= members[site];
    }
    uint32_t *links = site_links_create(site_count);
    if (any && rule->patterns)
        link_rewritten(review, rule, members, links);
    if (rule->grouping == GROUP_NEIGHBOURS || rule->grouping == GROUP_BUFFERS)
        link_neighbours(review, members, links);
    if (rule->grouping == GROUP_BUFFERS && review->predictor)
        link_buffers(&review->predictor->buffers, members, links);
    struct finding *findings = any ? collect(review, rule, members, links) : NULL;
    free(links);
    free(members);
    return findings;
}
