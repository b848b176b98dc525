// Four small simulations, each on its own stream, and each with a tally that is cleared first.
// slow: the memset names no stream, so the four run in turn.  streams: it names theirs.
#include "workload.h"

constexpr int MEMBERS = 4, WALKERS = 2048, BINS = 256, ROUNDS = 10000;

__global__ void walk(unsigned *walkers, unsigned *tally) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    walkers[i] = scramble(walkers[i] + i, ROUNDS);
    atomicAdd(&tally[walkers[i] % BINS], i % 7);
}

struct Member {
    unsigned *d_walkers = device_array<unsigned>(WALKERS), *d_tally = device_array<unsigned>(BINS);
    cudaStream_t stream;

    Member() {
        CHECK(cudaStreamCreate(&stream));
    }

    void advance(bool own_stream) {
        CHECK(cudaMemsetAsync(d_tally, 0, BINS * sizeof(unsigned), own_stream ? stream : nullptr));
        walk<<<WALKERS / 128, 128, 0, stream>>>(d_walkers, d_tally);
    }
};

int main(int argc, char **argv) {
    Args args(argc, argv, 500, {"slow", "streams"});
    bool own_stream = args.is("streams");
    Member members[MEMBERS];
    for (auto &member : members)
        member.advance(own_stream);

    TimedRegion timed;
    for (int i = 0; i < args.iterations; i++) {
        for (auto &member : members)
            member.advance(own_stream);
        CHECK(cudaDeviceSynchronize());
    }
    timed.stop();

    double checksum = 0;
    for (auto &member : members)
        checksum += device_sum(member.d_tally, BINS / 2);
    timed.print(args, checksum);
}
