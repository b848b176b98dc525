#include "tests/doubles/gpu.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

enum {
    MAX_BLOCKS = 1024,
    PAGE_BYTES = 4096,
    LATENCY_NS = 2000,
    BYTES_PER_NS = 10,
    LEGACY_STREAM_ID = 7
};

// The host cannot read a device address: the bytes lie in the pages after it.
static struct block {
    uintptr_t start;
    size_t size_bytes;
    CUpti_ActivityMemoryKind kind;
    uint32_t device;
    char *bytes;
} blocks[MAX_BLOCKS];
static pthread_mutex_t blocks_lock = PTHREAD_MUTEX_INITIALIZER;

static _Atomic uint64_t busy_until_ns[GPU_COUNT];
static _Atomic CUresult fault;
static _Thread_local bool capturing;
static _Thread_local uintptr_t captured_kernels;
_Thread_local uint32_t gpu_current, gpu_correlation;

CUresult gpu_allocate(void *address_out, size_t size_bytes, CUpti_ActivityMemoryKind kind) {
    size_bytes = (size_bytes / PAGE_BYTES + 1) * PAGE_BYTES;
    char *start =
        mmap(NULL, 2 * size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bool hidden = kind == CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    if (start == MAP_FAILED || (hidden && mprotect(start, size_bytes, PROT_NONE) != 0))
        return CUDA_ERROR_OUT_OF_MEMORY;
    memcpy(address_out, &start, sizeof start);
    pthread_mutex_lock(&blocks_lock);
    int slot = 0;
    while (slot < MAX_BLOCKS && blocks[slot].bytes)
        slot++;
    if (slot < MAX_BLOCKS)
        blocks[slot] = (struct block){(uintptr_t)start, size_bytes, kind, gpu_current,
                                      start + (hidden ? size_bytes : 0)};
    pthread_mutex_unlock(&blocks_lock);
    return slot < MAX_BLOCKS ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

// What lies at this address. Its `bytes` are those of the address, not of the block's start.
static struct block look_up(uintptr_t address, bool forget) {
    struct block found = {.kind = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE, .bytes = (char *)address};
    pthread_mutex_lock(&blocks_lock);
    for (struct block *block = blocks; block < blocks + MAX_BLOCKS && block->start; block++) {
        if (!block->bytes || address - block->start >= block->size_bytes)
            continue;
        found = *block;
        found.bytes += address - block->start;
        block->bytes = forget ? NULL : block->bytes;
    }
    pthread_mutex_unlock(&blocks_lock);
    return found;
}

CUresult gpu_free(CUdeviceptr address) {
    struct block block = look_up(address, true);
    if (block.start)
        munmap((void *)block.start, 2 * block.size_bytes);
    return block.start || !address ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// Returns the start of the next free place on the current GPU.
static uint64_t schedule(uint64_t duration_ns) {
    uint64_t ready_ns = double_now_ns() + LATENCY_NS;
    uint64_t busy_ns = busy_until_ns[gpu_current];
    uint64_t start_ns = 0;
    do
        start_ns = busy_ns > ready_ns ? busy_ns : ready_ns;
    while (!atomic_compare_exchange_weak(&busy_until_ns[gpu_current], &busy_ns,
                                         start_ns + duration_ns));
    return start_ns;
}

#define EMIT(record, stream, duration_ns)                                                          \
    do {                                                                                           \
        (record).start = schedule(duration_ns);                                                    \
        (record).end = (record).start + (duration_ns);                                             \
        (record).deviceId = gpu_current;                                                           \
        (record).streamId = (stream) > CU_STREAM_LEGACY                                            \
                                ? (uint32_t)(uintptr_t)(stream) + LEGACY_STREAM_ID                 \
                                : LEGACY_STREAM_ID;                                                \
        (record).correlationId = gpu_correlation;                                                  \
        gpu_emit(&(record), sizeof(record));                                                       \
    } while (0)

static bool is_host(const struct block *block) {
    return block->kind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
           block->kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
}

CUresult gpu_copy(CUdeviceptr dst, CUdeviceptr src, size_t size_bytes, CUstream stream) {
    static const uint8_t from_to[2][2] = {
        {CUPTI_ACTIVITY_MEMCPY_KIND_DTOD, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH},
        {CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, CUPTI_ACTIVITY_MEMCPY_KIND_HTOH}};
    if (fault || !dst || !src)
        return fault ? fault : CUDA_ERROR_INVALID_VALUE;
    struct block to = look_up(dst, false);
    struct block from = look_up(src, false);
    memmove(to.bytes, from.bytes, size_bytes);
    uint64_t duration_ns = 1000 + size_bytes / BYTES_PER_NS;
    if (!is_host(&to) && !is_host(&from) && to.device != from.device) {
        CUpti_ActivityMemcpyPtoP4 peer = {.kind = CUPTI_ACTIVITY_KIND_MEMCPY2,
                                          .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP,
                                          .bytes = size_bytes,
                                          .srcDeviceId = from.device,
                                          .dstDeviceId = to.device};
        EMIT(peer, stream, duration_ns);
        return CUDA_SUCCESS;
    }
#if CUPTI_API_VERSION >= 26
    // In an older record, whatever follows it lies where the count is.
    static _Thread_local long long version = -1;
    version = version < 0 ? double_variable("DOUBLE_VERSION") : version;
    CUpti_ActivityMemcpy6 copy = {.copyCount = version && version < 26 ? 99 : 1};
#else
    CUpti_ActivityMemcpy5 copy = {0};
#endif
    copy.kind = CUPTI_ACTIVITY_KIND_MEMCPY;
    copy.copyKind = from_to[is_host(&from)][is_host(&to)];
    copy.srcKind = from.kind;
    copy.dstKind = to.kind;
    copy.bytes = size_bytes;
    EMIT(copy, stream, duration_ns);
    return CUDA_SUCCESS;
}

CUresult gpu_set(CUdeviceptr dst, unsigned char value, size_t size_bytes) {
    struct block to = look_up(dst, false);
    memset(to.bytes, value, size_bytes);
    CUpti_ActivityMemset4 set = {
        .kind = CUPTI_ACTIVITY_KIND_MEMSET, .bytes = size_bytes, .memoryKind = to.kind};
    EMIT(set, CU_STREAM_LEGACY, 1000);
    return CUDA_SUCCESS;
}

static void emit_kernel(unsigned block_count, unsigned threads, CUstream stream) {
    CUpti_ActivityKernel9 kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                    .name = DOUBLE_KERNEL_NAME,
                                    .gridX = (int32_t)block_count,
                                    .gridY = 1,
                                    .gridZ = 1,
                                    .blockX = (int32_t)threads,
                                    .blockY = 1,
                                    .blockZ = 1};
    EMIT(kernel, stream, block_count * UINT64_C(1000));
}

// A kernel's one argument is a device address, which the host function gets in a form it can use.
CUresult gpu_launch(CUfunction kernel, unsigned block_count, unsigned threads, CUstream stream,
                    void **arguments) {
    captured_kernels += capturing;
    if (fault || capturing)
        return fault;
    emit_kernel(block_count, threads, stream);
    void *data = arguments ? look_up(*(uintptr_t *)arguments[0], false).bytes : NULL;
    CUresult result = kernel ? ((double_kernel)kernel)((void *[]){data}) : CUDA_SUCCESS;
    if (result != CUDA_SUCCESS)
        fault = result;
    return CUDA_SUCCESS;
}

CUresult gpu_wait(CUresult result) {
    for (uint64_t until_ns = busy_until_ns[gpu_current]; double_now_ns() <= until_ns;)
        continue;
    return fault ? fault : result;
}

CUresult gpu_reset(void) {
    gpu_wait(CUDA_SUCCESS);
    fault = CUDA_SUCCESS;
    return CUDA_SUCCESS;
}

CUresult gpu_begin_capture(void) {
    capturing = true;
    captured_kernels = 0;
    return CUDA_SUCCESS;
}

CUresult gpu_end_capture(CUgraph *graph) {
    capturing = false;
    *graph = (CUgraph)captured_kernels;
    return CUDA_SUCCESS;
}

CUresult gpu_launch_graph(CUgraphExec graph, CUstream stream) {
    for (uintptr_t i = 0; i < (uintptr_t)graph; i++)
        emit_kernel(1, 1, stream);
    return CUDA_SUCCESS;
}
