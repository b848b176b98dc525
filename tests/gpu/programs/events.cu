// A batch of three copies into stream-ordered memory, handed to a second stream by an event.
#include "../../../examples/workload.h"

constexpr int PARTS = 3, CELLS = 4096;
constexpr size_t BYTES = CELLS * sizeof(unsigned);

__global__ void fold(const unsigned *parts, unsigned *total) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int p = 0; p < PARTS; p++)
        total[i] = scramble(total[i] + parts[p * CELLS + i], 2000) % 1000;
}

static void upload(unsigned *d_parts, unsigned *const *parts, cudaStream_t stream) {
    void *to[PARTS], *from[PARTS];
    size_t sizes[PARTS], first = 0;
    for (int p = 0; p < PARTS; p++) {
        to[p] = d_parts + p * CELLS;
        from[p] = parts[p];
        sizes[p] = BYTES;
    }
    cudaMemcpyAttributes attributes = {};
    attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
#if CUDART_VERSION >= 13000
    CHECK(cudaMemcpyBatchAsync(to, from, sizes, PARTS, &attributes, &first, 1, stream));
#else
    size_t failed;
    CHECK(cudaMemcpyBatchAsync(to, from, sizes, PARTS, &attributes, &first, 1, &failed, stream));
#endif
}

int main(int argc, char **argv) {
    Args args(argc, argv, 200, {"plain"});
    unsigned *parts[PARTS], *d_total = device_array<unsigned>(CELLS);
    for (auto &part : parts)
        part = host_array<unsigned>(2 * CELLS, true);
    cudaStream_t producer, consumer;
    cudaEvent_t uploaded;
    CHECK(cudaStreamCreateWithFlags(&producer, cudaStreamNonBlocking));
    CHECK(cudaStreamCreateWithFlags(&consumer, cudaStreamNonBlocking));
    CHECK(cudaEventCreateWithFlags(&uploaded, cudaEventDisableTiming));

    TimedRegion timed;
    for (int i = 0; i < args.iterations; i++) {
        unsigned *d_parts;
        CHECK(cudaMallocAsync(&d_parts, PARTS * BYTES, producer));
        upload(d_parts, parts, producer);
        CHECK(cudaEventRecord(uploaded, producer));
        CHECK(cudaStreamWaitEvent(consumer, uploaded));
        fold<<<CELLS / 256, 256, 0, consumer>>>(d_parts, d_total);
        CHECK(cudaFreeAsync(d_parts, consumer));
    }
    timed.stop();
    timed.print(args, device_sum(d_total, CELLS));
}
