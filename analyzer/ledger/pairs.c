#include "analyzer/ledger/pairs.h"

static uint32_t site_of_op(const struct model *model, uint32_t op) {
    uint32_t call = model->ops[op].call;
    return call == NONE ? NONE : shape_of_call(model, &model->calls[call])->site;
}

void pairs_add(struct pairs *pairs, const struct model *model, const struct gap *gap) {
    int64_t length_ns = gap->end_ns - gap->start_ns;
    if (gap->previous_op == NONE || gap->next_op == NONE) {
        arrput(pairs->edge_lengths_ns, length_ns);
        return;
    }
    uint64_t key = index_pair(site_of_op(model, gap->previous_op), site_of_op(model, gap->next_op));
    struct collected_pair *pair = hmgetp_null(pairs->pairs, key);
    if (!pair) {
        hmputs(pairs->pairs, ((struct collected_pair){key, gap->previous_op, gap->next_op, NULL}));
        pair = hmgetp(pairs->pairs, key);
    }
    arrput(pair->lengths_ns, length_ns);
}

// Quickselect. Its pivots are scattered, so that no pattern in a loop's gaps makes it slow.
static int64_t select_rank(int64_t *values, ptrdiff_t count, ptrdiff_t rank) {
    uint64_t scatter = 1;
    for (ptrdiff_t low = 0, high = count - 1; low < high;) {
        scatter = scatter * 6364136223846793005U + 1442695040888963407U;
        int64_t pivot = values[low + (ptrdiff_t)(scatter >> 33) % (high - low + 1)];
        ptrdiff_t left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (values[right] > pivot)
                right--;
            if (left <= right) {
                int64_t held = values[left];
                values[left++] = values[right];
                values[right--] = held;
            }
        }
        if (rank <= right)
            high = right;
        else if (rank >= left)
            low = left;
        else
            break;
    }
    return values[rank];
}

// A percentile is the shortest gap that this share of them do not exceed.
static struct gap_statistics summarize(int64_t *lengths_ns) {
    struct gap_statistics gaps = {.count = arrlen(lengths_ns)};
    if (!gaps.count)
        return gaps;
    FOR_EACH (length_ns, lengths_ns)
        gaps.total_ns += *length_ns;
    ptrdiff_t p95_rank = (gaps.count * 95 - 1) / 100;
    gaps.p95_ns = select_rank(lengths_ns, gaps.count, p95_rank);
    gaps.median_ns = select_rank(lengths_ns, p95_rank + 1, (gaps.count - 1) / 2);
    return gaps;
}

static int longest_first(const void *left, const void *right) {
    const struct gap_pair *a = left, *b = right;
    return a->gaps.total_ns != b->gaps.total_ns ? COMPARE(b->gaps.total_ns, a->gaps.total_ns)
                                                : COMPARE(a->after_op, b->after_op);
}

void pairs_finish(struct pairs *pairs, struct device_ledger *device) {
    int64_t *all_ns = pairs->edge_lengths_ns;
    for (ptrdiff_t i = 0; i < hmlen(pairs->pairs); i++) {
        struct collected_pair *pair = &pairs->pairs[i];
        struct gap_pair summary = {index_pair_first(pair->key), index_pair_second(pair->key),
                                   pair->before_op, pair->after_op, summarize(pair->lengths_ns)};
        arrput(device->pairs, summary);
        FOR_EACH (length_ns, pair->lengths_ns)
            arrput(all_ns, *length_ns);
        arrfree(pair->lengths_ns);
    }
    SORT(device->pairs, longest_first);
    device->gaps = summarize(all_ns);
    arrfree(all_ns);
    hmfree(pairs->pairs);
    *pairs = (struct pairs){0};
}
