// Kernels that are shorter than their launches, so that the GPU waits for the host to issue them.
#include "analyzer/rules/rule.h"

static bool suspects(const struct review *review, const struct site *site,
                     const struct profile *profile) {
    (void)review;
    return site->api->action == API_KERNEL && profile->window_calls >= MANY_CALLS &&
           profile->device_ns < profile->call_ns;
}

static void examine(struct review *review, struct finding *finding) {
    struct profile kernels = finding_part(review, finding, API_KERNEL);
    finding->title = arena_printf(review->arena, "%s launches of short kernels",
                                  format_count(kernels.calls).text);
    finding_say(review, finding, "One runs for %s on average, and its launch takes the host %s.",
                rule_time_each(kernels.device_ns, &kernels).text,
                rule_time_each(kernels.call_ns, &kernels).text);
    finding_offer(review, finding, FIX_GRAPH, 0);
}

const struct rule rule_launch_bound = {
    .name = "launch-bound",
    .suspects = suspects,
    .grouping = GROUP_ALL,
    .patterns = FIX(GRAPH),
    .examine = examine,
    .pieces = PIECE(IDLE),
};
