// Independent blocks of sound: 6 MB up, a kernel, 1.5 MB down, all Async and pinned.
// slow: on one stream, with a wait after each block.  streams: on three, each waited for in turn.
#include "workload.h"

constexpr int OUTPUTS = 384 * 1024, RATIO = 4, INPUTS = RATIO * OUTPUTS, SLOTS = 3;

__global__ void decimate(const unsigned *in, unsigned *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned total = 0;
    for (int k = 0; k < RATIO; k++)
        total += in[RATIO * i + k];
    out[i] = scramble(total, 1500) % 100;
}

struct Slot {
    unsigned *in = host_array<unsigned>(INPUTS, true), *out = host_array<unsigned>(OUTPUTS, true);
    unsigned *d_in = device_array<unsigned>(INPUTS), *d_out = device_array<unsigned>(OUTPUTS);

    void submit(cudaStream_t stream) {
        CHECK(cudaMemcpyAsync(d_in, in, INPUTS * sizeof *in, cudaMemcpyHostToDevice, stream));
        decimate<<<OUTPUTS / 256, 256, 0, stream>>>(d_in, d_out);
        CHECK(cudaMemcpyAsync(out, d_out, OUTPUTS * sizeof *out, cudaMemcpyDeviceToHost, stream));
    }
};

int main(int argc, char **argv) {
    Args args(argc, argv, 600, {"slow", "streams"});
    bool overlapped = args.is("streams");
    Slot slots[SLOTS];
    cudaStream_t streams[SLOTS];
    for (auto &stream : streams)
        CHECK(cudaStreamCreate(&stream));
    slots[0].submit(streams[0]);

    TimedRegion timed;
    for (int block = 0; block < args.iterations; block++) {
        slots[block % SLOTS].submit(streams[overlapped ? block % SLOTS : 0]);
        CHECK(cudaStreamSynchronize(streams[overlapped ? (block + 1) % SLOTS : 0]));
    }
    timed.stop();
    timed.print(args, sum(slots[0].out, OUTPUTS));
}
