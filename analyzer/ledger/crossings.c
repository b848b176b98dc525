#include "analyzer/ledger/crossings.h"

#include "analyzer/base/order.h"

// The work that ends last among some that was issued earlier.
struct tail {
    int64_t end_ns;
    uint32_t device;
    bool exists;
};

struct tails {
    struct tail *streams, *devices;
    struct {
        uint64_t key;
        struct tail value;
    } * events;
};

static void extend(struct tail *tail, struct tail other) {
    if (other.exists && (!tail->exists || other.end_ns > tail->end_ns))
        *tail = other;
}

static void follow_work(const struct model *model, const struct call *call, struct tails *tails,
                        struct crossing **crossings) {
    const struct call_shape *shape = shape_of_call(model, call);
    const struct op *first = &model->ops[call->first_op];
    const struct op_shape *op_shape = shape_of_op(model, first);
    struct tail before = tails->streams[shape->stream];
    // The blocking form of a peer copy follows all earlier work at both of its ends.
    if (op_shape->peer_device != NONE && !(shape->api->traits & API_ASYNC))
        extend(&before, tails->devices[op_shape->peer_device]);
    if (before.exists && before.device != op_shape->device)
        arrput(*crossings, ((struct crossing){call - model->calls, before.end_ns}));

    for (uint32_t i = call->first_op; i != NONE; i = model->ops[i].next_of_call) {
        const struct op *op = &model->ops[i];
        struct tail tail = {op->end_ns, shape_of_op(model, op)->device, true};
        extend(&tails->streams[shape->stream], tail);
        extend(&tails->devices[tail.device], tail);
    }
}

static bool uses_several_devices(const struct model *model) {
    FOR_EACH (shape, model->op_shapes)
        if (shape->device != model->op_shapes[0].device)
            return true;
    return false;
}

struct crossing *crossings_find(const struct model *model) {
    if (!uses_several_devices(model))
        return NULL;
    struct crossing *crossings = NULL;
    struct tails tails = {.streams = memory_zeroed(arrlenu(model->streams), sizeof(struct tail)),
                          .devices = memory_zeroed(arrlenu(model->devices), sizeof(struct tail))};
    FOR_EACH (call, model->calls) {
        const struct call_shape *shape = shape_of_call(model, call);
        if (shape->stream == NONE || shape->result != 0)
            continue;
        if (call->first_op != NONE)
            follow_work(model, call, &tails, &crossings);
        else if (shape->api->action == API_EVENT_RECORD && shape->handle)
            hmput(tails.events, shape->handle, tails.streams[shape->stream]);
        else if (shape->api->action == API_STREAM_WAIT_EVENT)
            extend(&tails.streams[shape->stream], hmget(tails.events, shape->handle));
    }
    free(tails.streams);
    free(tails.devices);
    hmfree(tails.events);
    return crossings;
}

int64_t crossings_ready_ns(const struct crossing *crossings, uint32_t call) {
    size_t place = PARTITION_POINT(i, arrlenu(crossings), crossings[i].call < call);
    return place < arrlenu(crossings) && crossings[place].call == call ? crossings[place].ready_ns
                                                                       : INT64_MIN;
}
