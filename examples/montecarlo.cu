// A running count on the GPU, read after every round although only the last value matters.
// slow: read every time.  deferred: read once, after the loop.
#include "workload.h"

constexpr int BLOCKS = 128, THREADS = 256, MIXING = 1200;

__global__ void throw_darts(unsigned round, unsigned long long *hits) {
    unsigned bits = scramble((round * BLOCKS + blockIdx.x) * THREADS + threadIdx.x, MIXING);
    float x = (bits & 0xffff) / 65536.f, y = (bits >> 16) / 65536.f;
    int inside = __syncthreads_count(x * x + y * y < 1);
    if (threadIdx.x == 0)
        atomicAdd(hits, inside);
}

template <class T> T read_scalar(const T *device) {
    T value;
    CHECK(cudaMemcpy(&value, device, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

int main(int argc, char **argv) {
    Args args(argc, argv, 6000, {"slow", "deferred"});
    bool deferred = args.is("deferred");
    auto *d_hits = device_array<unsigned long long>(1);
    throw_darts<<<BLOCKS, THREADS>>>(0, d_hits);
    unsigned long long hits = read_scalar(d_hits);

    TimedRegion timed;
    for (int round = 1; round <= args.iterations; round++) {
        throw_darts<<<BLOCKS, THREADS>>>(round, d_hits);
        if (!deferred)
            hits = read_scalar(d_hits);
    }
    if (deferred)
        hits = read_scalar(d_hits);
    timed.stop();
    timed.print(args, hits);
}
