// A search whose every query needs 4 MB of scratch memory, and returns one number.
// slow: the scratch is allocated and freed for each query.  reused: it is allocated once.
#include "workload.h"

constexpr int ITEMS = 1 << 20, ROUNDS = 300;

__global__ void rate(unsigned query, unsigned *scores) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    scores[i] = scramble(query + i, ROUNDS);
}

__global__ void count_matches(const unsigned *scores, unsigned *matches) {
    int found = __syncthreads_count(scores[blockIdx.x * blockDim.x + threadIdx.x] % 1000 == 0);
    if (threadIdx.x == 0 && found)
        atomicAdd(matches, found);
}

struct Scratch {
    unsigned *data;

    Scratch() {
        CHECK(cudaMalloc(&data, ITEMS * sizeof(unsigned)));
    }
    ~Scratch() {
        CHECK(cudaFree(data));
    }
};

static unsigned search(unsigned query, const Scratch &scratch, unsigned *d_matches) {
    rate<<<ITEMS / 256, 256>>>(query, scratch.data);
    count_matches<<<ITEMS / 256, 256>>>(scratch.data, d_matches);
    unsigned matches;
    CHECK(cudaMemcpy(&matches, d_matches, sizeof matches, cudaMemcpyDeviceToHost));
    return matches;
}

int main(int argc, char **argv) {
    Args args(argc, argv, 600, {"slow", "reused"});
    unsigned *d_matches = device_array<unsigned>(1);
    unsigned query = search(0, Scratch(), d_matches);

    TimedRegion timed;
    if (args.is("reused")) {
        Scratch scratch;
        for (int i = 0; i < args.iterations; i++)
            query = search(query, scratch, d_matches);
    } else {
        for (int i = 0; i < args.iterations; i++)
            query = search(query, Scratch(), d_matches);
    }
    timed.stop();
    timed.print(args, query);
}
