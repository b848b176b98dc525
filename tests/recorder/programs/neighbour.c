// Another preloaded library, with an allocator, a SQLite and a cudaMemcpy of its own.
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HEAP_BYTES = 1 << 29 };

// Nothing is reused, so all memory comes zeroed.
static char heap[HEAP_BYTES];
static _Atomic size_t used_bytes;

void *memalign(size_t alignment, size_t size) {
    alignment = alignment < 16 ? 16 : alignment;
    size_t offset = atomic_fetch_add(&used_bytes, size + 2 * alignment);
    if (offset + size + 2 * alignment > HEAP_BYTES)
        return NULL;
    size_t *block =
        (size_t *)(((uintptr_t)heap + offset + 2 * alignment - 1) / alignment * alignment);
    block[-1] = size;
    return block;
}

size_t malloc_usable_size(void *ptr) {
    if (ptr && (uintptr_t)ptr - (uintptr_t)heap >= HEAP_BYTES)
        abort(); // another allocator's
    return ptr ? ((size_t *)ptr)[-1] : 0;
}

void *malloc(size_t size) {
    return memalign(0, size);
}

void *calloc(size_t nmemb, size_t size) {
    return memalign(0, nmemb * size);
}

void *aligned_alloc(size_t alignment, size_t size) {
    return memalign(alignment, size);
}

int posix_memalign(void **memptr, size_t alignment, size_t size) {
    *memptr = memalign(alignment, size);
    return *memptr ? 0 : ENOMEM;
}

void *realloc(void *ptr, size_t size) {
    size_t old_size = malloc_usable_size(ptr);
    void *block = memalign(0, size);
    return block && ptr ? memcpy(block, ptr, old_size < size ? old_size : size) : block;
}

void free(void *ptr) {
    malloc_usable_size(ptr);
}

void sqlite3_open_v2(void);
void sqlite3_open_v2(void) {
    abort();
}

int cudaMemcpy(void *dst, const void *src, size_t count, int kind);
int cudaMemcpy(void *dst, const void *src, size_t count, int kind) {
    puts("the neighbour saw a copy");
    return ((__typeof__(cudaMemcpy) *)dlsym(RTLD_NEXT, "cudaMemcpy"))(dst, src, count, kind);
}
