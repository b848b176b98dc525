// One pinned 64 MB upload, then one kernel over it, whose count decides what is sent next.
// slow: the kernel waits for the whole upload.  chunked: eight pieces, on alternating streams.
#include "workload.h"

constexpr int SAMPLES = 16 << 20, PIECES = 8, PIECE = SAMPLES / PIECES, ROUNDS = 500;

__global__ void detect(const unsigned *samples, unsigned *found) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int matches = __syncthreads_count(scramble(samples[i], ROUNDS) % 64 == 0);
    if (threadIdx.x == 0)
        atomicAdd(found, matches);
}

int main(int argc, char **argv) {
    Args args(argc, argv, 70, {"slow", "chunked"});
    unsigned *samples = host_array<unsigned>(SAMPLES, true), *found = host_array<unsigned>(1, true);
    unsigned *d_samples = device_array<unsigned>(SAMPLES), *d_found = device_array<unsigned>(1);
    cudaStream_t streams[2];
    for (auto &stream : streams)
        CHECK(cudaStreamCreate(&stream));
    detect<<<1, 256>>>(d_samples, d_found);

    TimedRegion timed;
    for (int i = 0; i < args.iterations; i++) {
        if (args.is("slow")) {
            CHECK(
                cudaMemcpy(d_samples, samples, SAMPLES * sizeof(unsigned), cudaMemcpyHostToDevice));
            detect<<<SAMPLES / 256, 256>>>(d_samples, d_found);
        } else {
            for (int piece = 0; piece < PIECES; piece++) {
                cudaStream_t stream = streams[piece % 2];
                int first = piece * PIECE;
                CHECK(cudaMemcpyAsync(d_samples + first, samples + first, PIECE * sizeof(unsigned),
                                      cudaMemcpyHostToDevice, stream));
                detect<<<PIECE / 256, 256, 0, stream>>>(d_samples + first, d_found);
            }
        }
        CHECK(cudaMemcpy(found, d_found, sizeof(unsigned), cudaMemcpyDeviceToHost));
        samples[i % SAMPLES] = *found;
    }
    timed.stop();
    timed.print(args, *found);
}
