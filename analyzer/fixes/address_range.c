#include "analyzer/fixes/address_range.h"

#include "analyzer/base/memory.h"

enum { PAGE_BYTES = 4096 };

static int by_start(const void *a, const void *b) {
    return COMPARE(((const struct address_range *)a)->start,
                   ((const struct address_range *)b)->start);
}

void address_set_tidy(struct address_range **set) {
    SORT(*set, by_start);
    size_t kept = 0;
    FOR_EACH (range, *set) {
        struct address_range *last = kept ? &(*set)[kept - 1] : NULL;
        if (!last || range->start > last->end + PAGE_BYTES)
            (*set)[kept++] = *range;
        else if (range->end > last->end)
            last->end = range->end;
    }
    arrsetlen(*set, kept);
}

void address_set_add(struct address_range **set, struct address_range range) {
    struct address_range *last = arrlen(*set) ? &arrlast(*set) : NULL;
    if (last && range.start >= last->start && range.start <= last->end) {
        last->end = range.end > last->end ? range.end : last->end;
        return;
    }
    if (last && arrlenu(*set) == arrcap(*set)) {
        address_set_tidy(set);
        arrsetcap(*set, 2 * arrlenu(*set));
    }
    arrput(*set, range);
}

static int against_range(const void *key, const void *item) {
    uint64_t address = *(const uint64_t *)key;
    const struct address_range *range = item;
    return address < range->start ? -1 : address >= range->end;
}

bool address_set_holds(const struct address_range *set, struct address_range range) {
    const struct address_range *found =
        set ? bsearch(&range.start, set, arrlenu(set), sizeof *set, against_range) : NULL;
    return found && range.end <= found->end;
}
