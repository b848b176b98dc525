#include "analyzer/rules/profile.h"

#include "analyzer/replay/price.h"

#include <math.h>
#include <string.h>

// About what any call needs to get an idle GPU going.
enum { RESTART_NS = 8000 };

// Finds the value that most of a series has, if one does, without keeping the series.
struct vote {
    uint32_t leader;
    int64_t lead;
};

static void vote_for(struct vote *vote, uint32_t site, int64_t weight) {
    vote->lead += vote->leader == site ? weight : -weight;
    if (vote->lead < 0 || (vote->lead == 0 && weight > 0 && vote->leader != site))
        *vote = (struct vote){site, -vote->lead};
}

struct gatherer {
    const struct model *model;
    struct profile *profiles;
    struct vote *follows, *host_after;
    int64_t small_bytes;
};

static uint32_t site_of(const struct model *model, uint32_t call) {
    return call == NONE ? NONE : shape_of_call(model, &model->calls[call])->site;
}

static void count_copy(const struct gatherer *gatherer, const struct call *call,
                       const struct call *previous, struct profile *profile) {
    const struct model *model = gatherer->model;
    const struct call_shape *shape = shape_of_call(model, call);
    profile->small_calls += call->size_bytes <= gatherer->small_bytes;
    profile->width_bytes = (int64_t)shape->width_bytes;
    if (previous && shape_of_call(model, previous)->api->action == API_COPY &&
        shape_of_call(model, previous)->direction == shape->direction) {
        profile->row_calls++;
        profile->adjacent_calls += call->dst &&
                                   call->dst == previous->dst + (uint64_t)previous->size_bytes &&
                                   call->src == previous->src + (uint64_t)previous->size_bytes;
    }
    if (call->first_op == NONE)
        return;
    const struct op_shape *op = shape_of_op(model, &model->ops[call->first_op]);
    int gpu_node = model->devices[op->device].numa_node;
    profile->pageable_calls += op->memory == MEMORY_PAGEABLE;
    if (op->memory != MEMORY_DEVICE && gpu_node >= 0 && shape->numa_node >= 0 &&
        gpu_node != shape->numa_node)
        profile->far_bytes += call->size_bytes;
}

static void count_call(struct gatherer *gatherer, const struct call *call,
                       const struct call **previous) {
    const struct model *model = gatherer->model;
    const struct call_shape *shape = shape_of_call(model, call);
    bool did_nothing =
        model->device_activity && api_issues_work(shape->api) && call->first_op == NONE;
    if (shape->result || did_nothing || shape->api->action == API_OTHER)
        return;
    struct profile *profile = &gatherer->profiles[shape->site];
    profile->least_bytes =
        profile->calls++ ? min_i64(profile->least_bytes, call->size_bytes) : call->size_bytes;
    profile->most_bytes = max_i64(profile->most_bytes, call->size_bytes);
    profile->size_bytes += call->size_bytes;
    profile->call_ns += call->end_ns - call->start_ns;
    for (uint32_t op = call->first_op; op != NONE; op = model->ops[op].next_of_call)
        profile->device_ns += model->ops[op].end_ns - model->ops[op].start_ns;
    if (shape->api->action == API_COPY)
        count_copy(gatherer, call, *previous, profile);
    // A framework's copy comes with a wait, which does not part it from the next.
    if (shape->api->action == API_WAIT_STREAM && *previous &&
        (shape_of_call(model, *previous)->api->action == API_COPY))
        return;
    if (*previous && shape_of_call(model, *previous)->site != shape->site)
        vote_for(&gatherer->follows[shape->site], shape_of_call(model, *previous)->site, 1);
    *previous = call;
}

// A stream wait right after an Async copy is how a framework blocks, so the copy is charged.
static uint32_t payer(const struct model *model, uint32_t index) {
    const struct call_shape *shape = shape_of_call(model, &model->calls[index]);
    if (shape->api->action != API_WAIT_STREAM || index == 0)
        return shape->site;
    const struct call_shape *before = shape_of_call(model, &model->calls[index - 1]);
    bool paired = before->api->action == API_COPY && (before->api->traits & API_ASYNC) &&
                  before->thread == shape->thread;
    return paired ? before->site : shape->site;
}

static void charge_gap(const struct gap *gap, void *context) {
    struct gatherer *gatherer = context;
    const struct model *model = gatherer->model;
    uint32_t next = gap->next_op == NONE ? NONE : site_of(model, model->ops[gap->next_op].call);
    uint32_t dry = site_of(model, gap->dry_call);
    if (next == NONE)
        return;
    struct profile *profile = &gatherer->profiles[next];
    profile->piece_ns[PIECE_HOST] += gap->cause_ns[CAUSE_HOST];
    profile->piece_ns[PIECE_WAITING] += gap->cause_ns[CAUSE_HOST_WAITING];
    uint32_t before =
        gap->previous_op == NONE ? NONE : site_of(model, model->ops[gap->previous_op].call);
    vote_for(&gatherer->host_after[next], dry != NONE ? dry : before,
             gap->cause_ns[CAUSE_HOST] + gap->cause_ns[CAUSE_HOST_WAITING]);

    int64_t idle_ns = gap->cause_ns[CAUSE_COPY_CALL] + gap->cause_ns[CAUSE_LAUNCH_CALL] +
                      gap->cause_ns[CAUSE_SYNC_CALL] + gap->cause_ns[CAUSE_QUEUED];
    // A wait or a blocking copy that let the GPU run dry is the cause of the restart as well.
    const struct api *api = dry == NONE ? NULL : model->sites[dry].api;
    bool drained = api && ((api->action == API_COPY && !(api->traits & API_ASYNC)) ||
                           (api->action >= API_WAIT_DEVICE && api->action <= API_WAIT_EVENT));
    int64_t dry_ns = drained ? idle_ns : 0;
    // But what a copy does before its operation, such as staging, is its own.
    if (drained && model->sites[next].api->action == API_COPY)
        dry_ns = min_i64(max_i64(model->calls[gap->dry_call].end_ns - gap->start_ns, 0), idle_ns);
    if (drained && model->sites[next].api->action == API_COPY && api->action != API_COPY)
        dry_ns = min_i64(dry_ns + RESTART_NS, idle_ns);
    if (drained)
        gatherer->profiles[payer(model, gap->dry_call)].piece_ns[PIECE_IDLE] += dry_ns;
    profile->piece_ns[PIECE_IDLE] += idle_ns - dry_ns;
}

// Allocations are no operations, so the ledger's own attribution says whose time this is.
static void charge_allocations(struct gatherer *gatherer, const struct ledger *ledger) {
    for (ptrdiff_t site = 0; site < arrlen(gatherer->model->sites); site++)
        gatherer->profiles[site].piece_ns[PIECE_IDLE] +=
            ledger->sites[site].cause_ns[CAUSE_ALLOCATION];
}

struct device_front {
    int64_t kernel_until_ns, copy_until_ns;
    uint32_t copy_site; // of the copy that runs until then
};

static void charge_op(struct gatherer *gatherer, struct device_front *front, const struct op *op,
                      struct span span) {
    int64_t start_ns = max_i64(max_i64(op->start_ns, span.start_ns), front->kernel_until_ns);
    int64_t end_ns = min_i64(op->end_ns, span.end_ns);
    uint32_t site = site_of(gatherer->model, op->call);
    if (site == NONE || end_ns <= start_ns)
        return;
    if (shape_of_op(gatherer->model, op)->kind == OP_KERNEL) {
        gatherer->profiles[site].piece_ns[PIECE_KERNEL] += end_ns - start_ns;
        if (front->copy_until_ns > start_ns)
            gatherer->profiles[front->copy_site].piece_ns[PIECE_TRANSFER] -=
                min_i64(end_ns, front->copy_until_ns) - start_ns;
        front->kernel_until_ns = end_ns;
    } else if (end_ns > front->copy_until_ns) {
        gatherer->profiles[site].piece_ns[PIECE_TRANSFER] +=
            end_ns - max_i64(start_ns, front->copy_until_ns);
        front->copy_until_ns = end_ns;
        front->copy_site = site;
    }
}

static void charge_ops(struct gatherer *gatherer, const struct window *window) {
    const struct model *model = gatherer->model;
    struct device_front *fronts = memory_zeroed(arrlenu(model->devices), sizeof *fronts);
    for (ptrdiff_t i = 0; i < arrlen(model->devices); i++)
        fronts[i] = (struct device_front){INT64_MIN, INT64_MIN, NONE};
    ptrdiff_t span = 0;
    FOR_EACH (op, model->ops) {
        while (span < arrlen(window->spans) && window->spans[span].end_ns <= op->start_ns)
            span++;
        if (span < arrlen(window->spans))
            charge_op(gatherer, &fronts[shape_of_op(model, op)->device], op, window->spans[span]);
    }
    free(fronts);
}

static void finish_profile(const struct site *site, const struct calibration *calibration,
                           struct profile *profile) {
    bool strided =
        site->api->action == API_COPY &&
        (profile->width_bytes || strstr(site->api_name, "2D") || strstr(site->api_name, "3D"));
    profile->strided_calls = strided ? profile->calls : 0;
    int64_t exposed_ns = max_i64(profile->piece_ns[PIECE_TRANSFER], 0);
    if (site->api->action == API_COPY && profile->device_ns > 0 &&
        (profile->pageable_calls || strided)) {
        double least_ns =
            (double)profile->calls *
            price_transfer_ns(calibration, site->direction, profile->size_bytes / profile->calls);
        profile->piece_ns[PIECE_EXCESS] =
            llround((double)exposed_ns * fmax(1 - least_ns / (double)profile->device_ns, 0));
    }
    profile->piece_ns[PIECE_TRANSFER] = exposed_ns - profile->piece_ns[PIECE_EXCESS];
}

struct profile *profiles_gather(const struct model *model, const struct calibration *calibration,
                                const struct window *window, const struct ledger *ledger,
                                const struct call_run *counted, int64_t small_bytes) {
    size_t site_count = arrlenu(model->sites);
    struct gatherer gatherer = {model, memory_zeroed(site_count, sizeof(struct profile)),
                                memory_zeroed(site_count, sizeof(struct vote)),
                                memory_zeroed(site_count, sizeof(struct vote)), small_bytes};
    for (size_t site = 0; site < site_count; site++)
        gatherer.follows[site].leader = gatherer.host_after[site].leader = NONE;
    const struct call **previous = memory_zeroed(arrlenu(model->threads), sizeof(struct call *));
    FOR_EACH (run, counted)
        for (const struct call *call = model->calls + run->first; call < model->calls + run->end;
             call++)
            count_call(&gatherer, call, &previous[shape_of_call(model, call)->thread]);
    FOR_EACH (run, window->runs)
        for (uint32_t call = run->first; call < run->end; call++)
            gatherer.profiles[site_of(model, call)].window_calls++;
    if (model->device_activity) {
        ledger_each_gap(model, window, charge_gap, &gatherer);
        charge_ops(&gatherer, window);
        if (ledger)
            charge_allocations(&gatherer, ledger);
    }
    for (size_t site = 0; site < site_count; site++) {
        gatherer.profiles[site].follows = gatherer.follows[site].leader;
        gatherer.profiles[site].host_after = gatherer.host_after[site].leader;
        finish_profile(&model->sites[site], calibration, &gatherer.profiles[site]);
    }
    free(previous);
    free(gatherer.follows);
    free(gatherer.host_after);
    return gatherer.profiles;
}

void profile_add(struct profile *total, const struct profile *profile) {
    if (profile->calls)
        total->least_bytes =
            total->calls ? min_i64(total->least_bytes, profile->least_bytes) : profile->least_bytes;
    total->most_bytes = max_i64(total->most_bytes, profile->most_bytes);
    total->width_bytes = max_i64(total->width_bytes, profile->width_bytes);
    total->calls += profile->calls;
    total->size_bytes += profile->size_bytes;
    total->call_ns += profile->call_ns;
    total->device_ns += profile->device_ns;
    total->small_calls += profile->small_calls;
    total->pageable_calls += profile->pageable_calls;
    total->strided_calls += profile->strided_calls;
    total->row_calls += profile->row_calls;
    total->adjacent_calls += profile->adjacent_calls;
    total->far_bytes += profile->far_bytes;
    total->window_calls += profile->window_calls;
    for (enum piece piece = 0; piece < PIECE_COUNT; piece++)
        total->piece_ns[piece] += profile->piece_ns[piece];
}

int64_t profile_pieces_ns(const struct profile *profile, unsigned pieces) {
    int64_t total_ns = 0;
    for (enum piece piece = 0; piece < PIECE_COUNT; piece++)
        total_ns += pieces & (1U << piece) ? profile->piece_ns[piece] : 0;
    return total_ns;
}
