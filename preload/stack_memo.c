#include "preload/stack_memo.h"

#include "preload/readable.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    BUDGET_BYTES = 4 << 20, // for all threads; PyTorch's stacks take about 2 KB each
    BUCKET_ENTRIES = 48,    // a longer search would take as long as unwinding
    MAX_WORDS = 1 << 17,    // of a stack that is searched: 1 MB, for Fortran's local arrays
};

// The words of a stack belong to others, and many were never written.
#define READS_STACK __attribute__((no_sanitize("address", "thread")))

struct slot {
    uintptr_t offset_words, value;
};

struct memo_entry {
    struct memo_entry *next;
    const uintptr_t *base;
    uint64_t hash;
    int size_bytes;
    int count; // 0 for a stack whose return addresses were not found
    struct slot slots[];
};

static atomic_int spent_bytes;

static size_t bucket_of(const uintptr_t *base) {
    return (uintptr_t)base / 16 % MEMO_BUCKETS;
}

// Innermost first, so that each match vouches for the memory that is read next.
READS_STACK static bool matches(const struct memo_entry *entry) {
    for (int i = 0; i < entry->count; i++)
        if (entry->base[entry->slots[i].offset_words] != entry->slots[i].value)
            return false;
    return entry->count > 0;
}

uint64_t stack_memo_find(const struct stack_memo *memo, const uintptr_t *base) {
    for (const struct memo_entry *entry = memo->buckets[bucket_of(base)]; entry;
         entry = entry->next)
        if (entry->base == base && matches(entry))
            return entry->hash;
    return 0;
}

static bool is_among(uintptr_t word, void *const *addresses, int count) {
    for (int i = 0; i < count; i++)
        if (word == (uintptr_t)addresses[i])
            return true;
    return false;
}

// Earlier calls leave copies of return addresses behind, which cannot be told from the true ones.
// So every word that equals one is kept. Returns 0 unless the whole chain was found.
READS_STACK static int find_slots(const uintptr_t *base, void *const *addresses, int depth,
                                  struct slot *slots, int capacity) {
    int count = 0;
    int found = 0;
    for (uintptr_t offset = 0; found < depth; offset++) {
        uintptr_t at = (uintptr_t)&base[offset];
        if (offset == MAX_WORDS || count == capacity ||
            (at % PAGE_BYTES == 0 && !memory_is_readable(at, 1)))
            return 0;
        uintptr_t word = base[offset];
        found += word == (uintptr_t)addresses[found];
        if (word && is_among(word, addresses, found))
            slots[count++] = (struct slot){offset, word};
    }
    return count;
}

// The stack is the same, so a word that has changed was one of those copies.
READS_STACK static void drop_changed_slots(struct memo_entry *entry) {
    int kept = 0;
    for (int i = 0; i < entry->count; i++)
        if (entry->base[entry->slots[i].offset_words] == entry->slots[i].value)
            entry->slots[kept++] = entry->slots[i];
    entry->count = kept;
}

void stack_memo_add(struct stack_memo *memo, const uintptr_t *base, void *const *addresses,
                    int depth, uint64_t hash) {
    struct memo_entry **bucket = &memo->buckets[bucket_of(base)];
    int entries = 0;
    for (struct memo_entry *entry = *bucket; entry; entry = entry->next, entries++) {
        if (entry->base == base && entry->hash == hash) {
            drop_changed_slots(entry);
            return;
        }
    }
    int capacity = 2 * depth + 8;
    int size_bytes = (int)(sizeof(struct memo_entry) + (size_t)capacity * sizeof(struct slot));
    bool has_room = entries < BUCKET_ENTRIES && spent_bytes + size_bytes <= BUDGET_BYTES;
    struct memo_entry *entry = has_room ? malloc((size_t)size_bytes) : NULL;
    if (!entry)
        return;
    spent_bytes += size_bytes;
    *entry =
        (struct memo_entry){.next = *bucket, .base = base, .hash = hash, .size_bytes = size_bytes};
    entry->count = find_slots(base, addresses, depth, entry->slots, capacity);
    *bucket = entry;
}

void stack_memo_clear(struct stack_memo *memo) {
    for (int i = 0; i < MEMO_BUCKETS; i++) {
        while (memo->buckets[i]) {
            struct memo_entry *entry = memo->buckets[i];
            memo->buckets[i] = entry->next;
            spent_bytes -= entry->size_bytes;
            free(entry);
        }
    }
}
