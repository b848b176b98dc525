#include "analyzer/rules/pieces.h"

#include "analyzer/rules/vote.h"

// About what any call needs to get an idle GPU going.
enum { RESTART_NS = 8000 };

struct charger {
    const struct model *model;
    struct profile *profiles;
    struct vote *host_after;
};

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

static bool holds_host(const struct model *model, const struct call *call) {
    const struct call_shape *shape = shape_of_call(model, call);
    if (shape->api->action != API_COPY)
        return shape->api->action >= API_WAIT_DEVICE && shape->api->action <= API_WAIT_EVENT;
    return !(shape->api->traits & API_ASYNC) ||
           (shape->direction == DIRECTION_D2H && call->first_op != NONE &&
            shape_of_op(model, &model->ops[call->first_op])->memory == MEMORY_PAGEABLE);
}

static void charge_gap(const struct gap *gap, void *context) {
    struct charger *charger = context;
    const struct model *model = charger->model;
    uint32_t next = site_of_op(model, gap->next_op);
    uint32_t dry = site_of_call(model, gap->dry_call);
    if (next == NONE)
        return;
    struct profile *profile = &charger->profiles[next];
    profile->piece_ns[PIECE_HOST] += gap->cause_ns[CAUSE_HOST];
    profile->piece_ns[PIECE_WAITING] += gap->cause_ns[CAUSE_HOST_WAITING];
    uint32_t before = site_of_op(model, gap->previous_op);
    vote_for(&charger->host_after[next], dry != NONE ? dry : before,
             gap->cause_ns[CAUSE_HOST] + gap->cause_ns[CAUSE_HOST_WAITING]);

    int64_t idle_ns = gap->cause_ns[CAUSE_COPY_CALL] + gap->cause_ns[CAUSE_LAUNCH_CALL] +
                      gap->cause_ns[CAUSE_SYNC_CALL] + gap->cause_ns[CAUSE_QUEUED];
    // A wait or a blocking copy that let the GPU run dry is the cause of the restart as well.
    const struct api *api = dry == NONE ? NULL : model->sites[dry].api;
    bool drained = api && holds_host(model, &model->calls[gap->dry_call]);
    int64_t dry_ns = drained ? idle_ns : 0;
    // But what a copy does before its operation, such as staging, is its own.
    if (drained && model->sites[next].api->action == API_COPY)
        dry_ns = min_i64(max_i64(model->calls[gap->dry_call].end_ns - gap->start_ns, 0), idle_ns);
    if (drained && model->sites[next].api->action == API_COPY && api->action != API_COPY)
        dry_ns = min_i64(dry_ns + RESTART_NS, idle_ns);
    if (drained)
        charger->profiles[payer(model, gap->dry_call)].piece_ns[PIECE_IDLE] += dry_ns;
    profile->piece_ns[PIECE_IDLE] += idle_ns - dry_ns;
}

// Allocations are no operations, so the ledger's own attribution says whose time this is.
static void charge_allocations(struct charger *charger, const struct ledger *ledger) {
    for (ptrdiff_t site = 0; site < arrlen(charger->model->sites); site++)
        charger->profiles[site].piece_ns[PIECE_IDLE] +=
            ledger->sites[site].cause_ns[CAUSE_ALLOCATION];
}

// How far a device's time has been charged.
struct device_front {
    int64_t kernel_until_ns, copy_until_ns;
    // Time charged to copies that a later kernel may yet take back, in order from `first_open` on.
    struct charged_copy {
        int64_t start_ns, end_ns;
        uint32_t site;
    } * copies;
    size_t first_open;
};

static void take_back(struct charger *charger, struct device_front *front, int64_t start_ns,
                      int64_t end_ns) {
    for (; front->first_open < arrlenu(front->copies); front->first_open++) {
        struct charged_copy copy = front->copies[front->first_open];
        charger->profiles[copy.site].piece_ns[PIECE_TRANSFER] -=
            max_i64(min_i64(end_ns, copy.end_ns) - max_i64(start_ns, copy.start_ns), 0);
        if (copy.end_ns > end_ns)
            return;
    }
}

static void charge_op(struct charger *charger, struct device_front *front, const struct op *op,
                      struct span span) {
    int64_t start_ns = max_i64(max_i64(op->start_ns, span.start_ns), front->kernel_until_ns);
    int64_t end_ns = min_i64(op->end_ns, span.end_ns);
    uint32_t site = site_of_call(charger->model, op->call);
    if (site == NONE || end_ns <= start_ns)
        return;
    if (front->copies && op->start_ns >= front->copy_until_ns) {
        arrdeln(front->copies, 0, arrlen(front->copies));
        front->first_open = 0;
    }
    if (shape_of_op(charger->model, op)->kind == OP_KERNEL) {
        charger->profiles[site].piece_ns[PIECE_KERNEL] += end_ns - start_ns;
        take_back(charger, front, start_ns, end_ns);
        front->kernel_until_ns = end_ns;
    } else if (end_ns > front->copy_until_ns) {
        struct charged_copy copy = {max_i64(start_ns, front->copy_until_ns), end_ns, site};
        charger->profiles[site].piece_ns[PIECE_TRANSFER] += copy.end_ns - copy.start_ns;
        arrput(front->copies, copy);
        front->copy_until_ns = end_ns;
    }
}

static void charge_ops(struct charger *charger, const struct window *window) {
    const struct model *model = charger->model;
    struct device_front *fronts = memory_zeroed(arrlenu(model->devices), sizeof *fronts);
    for (ptrdiff_t i = 0; i < arrlen(model->devices); i++)
        fronts[i].kernel_until_ns = fronts[i].copy_until_ns = INT64_MIN;
    ptrdiff_t span = 0;
    FOR_EACH (op, model->ops) {
        while (span < arrlen(window->spans) && window->spans[span].end_ns <= op->start_ns)
            span++;
        if (span < arrlen(window->spans))
            charge_op(charger, &fronts[shape_of_op(model, op)->device], op, window->spans[span]);
    }
    for (ptrdiff_t i = 0; i < arrlen(model->devices); i++)
        arrfree(fronts[i].copies);
    free(fronts);
}

void pieces_charge(struct profile *profiles, const struct model *model, const struct window *window,
                   const struct ledger *ledger) {
    struct charger charger = {model, profiles,
                              memory_zeroed(arrlenu(model->sites), sizeof(struct vote))};
    if (model->device_activity)
        ledger_each_gap(model, window, charge_gap, &charger);
    charge_ops(&charger, window);
    if (ledger)
        charge_allocations(&charger, ledger);
    for (ptrdiff_t site = 0; site < arrlen(model->sites); site++)
        profiles[site].host_after = vote_winner(charger.host_after[site]);
    free(charger.host_after);
}
