// Async copies of 700 KB in both directions, which block because the vectors are pageable.
// slow: as described.  upload: the input is registered.  pinned: both are.
#include "workload.h"
#include <vector>

constexpr int BINS = 175 * 1024;
constexpr size_t BYTES = BINS * sizeof(unsigned);

__global__ void whiten(unsigned *spectrum) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    spectrum[i] = scramble(spectrum[i] + i, 1000) % 1000;
}

int main(int argc, char **argv) {
    Args args(argc, argv, 1000, {"slow", "upload", "pinned"});
    std::vector<unsigned> raw(BINS, 1), clean(BINS);
    unsigned *d_spectrum = device_array<unsigned>(BINS);
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    whiten<<<BINS / 256, 256, 0, stream>>>(d_spectrum);

    TimedRegion timed;
    if (!args.is("slow"))
        CHECK(cudaHostRegister(raw.data(), BYTES, cudaHostRegisterDefault));
    if (args.is("pinned"))
        CHECK(cudaHostRegister(clean.data(), BYTES, cudaHostRegisterDefault));
    for (int i = 0; i < args.iterations; i++) {
        CHECK(cudaMemcpyAsync(d_spectrum, raw.data(), BYTES, cudaMemcpyHostToDevice, stream));
        whiten<<<BINS / 256, 256, 0, stream>>>(d_spectrum);
        CHECK(cudaMemcpyAsync(clean.data(), d_spectrum, BYTES, cudaMemcpyDeviceToHost, stream));
        CHECK(cudaStreamSynchronize(stream));
        raw[(i + 1) % BINS] = clean[i % BINS];
    }
    if (args.is("pinned"))
        CHECK(cudaHostUnregister(clean.data()));
    if (!args.is("slow"))
        CHECK(cudaHostUnregister(raw.data()));
    timed.stop();
    timed.print(args, sum(clean.data(), BINS));
}
