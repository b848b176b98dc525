// The GPU waits for host code. What that code could do differently, no trace can tell.
#include "analyzer/rules/rule.h"

// Host code between calls always costs something. Below this share of the window it is no cause.
static const double LEAST_SHARE = 0.1;

static const unsigned PIECES = PIECE(HOST) | PIECE(WAITING);

static bool suspects(const struct review *review, const struct site *site,
                     const struct profile *profile) {
    (void)site;
    return !review_can_ignore(review, profile_pieces_ns(profile, PIECES));
}

static const char *advice_on_waiting(enum dialect dialect) {
    if (dialect == DIALECT_PYTORCH)
        return "if it waits for data, load ahead: DataLoader's num_workers and prefetch_factor. If "
               "it waits on purpose, nothing is lost";
    return "if it waits for a file or another process, fetch the next input on a second thread. If "
           "it waits on purpose, nothing is lost";
}

static const char *advice_on_computing(enum dialect dialect) {
    if (dialect == DIALECT_PYTORCH || dialect == DIALECT_CUPY || dialect == DIALECT_JAX)
        return "move work out of the loop or onto the GPU, or issue fewer and larger operations";
    return "launch the next work before this code and wait after it, or make the code faster; a "
           "CPU profiler shows where it spends its time";
}

static void examine(struct review *review, struct finding *finding) {
    const struct profile *total = &finding->total;
    int64_t idle_ns = profile_pieces_ns(total, PIECES);
    if (review_time_share(review, idle_ns) < LEAST_SHARE)
        return;
    bool waiting = total->piece_ns[PIECE_WAITING] > total->piece_ns[PIECE_HOST];
    const char *activity = waiting ? "sleeps or waits" : "runs its own code";
    if (!review->model->has_cpu_time)
        activity = "is outside CUDA";
    finding->title = arena_printf(review->arena, "%s is idle for %s while the host %s",
                                  review->devices > 1 ? "The average GPU" : "The GPU",
                                  format_time(idle_ns / review->devices).text, activity);
    const struct profile *worst = &review->profiles[finding->sites[0]];
    // Without stacks a label describes a call, and gives no place to look at.
    if (worst->host_after != NONE && finding_site(review, finding)->stack != NONE)
        finding_say(review, finding, "%s of that is between %s and %s.",
                    format_share(profile_pieces_ns(worst, PIECES), idle_ns).text,
                    review->model->sites[worst->host_after].label,
                    review->model->sites[finding->sites[0]].label);
    if (!review->model->has_cpu_time)
        finding_say(review, finding, "This trace cannot tell computing from sleeping.");
    else if (!waiting && review->model->rank >= 0)
        finding_say(review, finding, "Waiting for other ranks looks the same, since MPI spins.");
    enum dialect dialect = finding_site(review, finding)->dialect;
    finding_advise(finding, FIX_COUNT,
                   waiting ? advice_on_waiting(dialect) : advice_on_computing(dialect));
}

const struct rule rule_host_work = {
    .name = "host-work",
    .suspects = suspects,
    .grouping = GROUP_ALL,
    .examine = examine,
    .pieces = PIECE(HOST) | PIECE(WAITING),
};
