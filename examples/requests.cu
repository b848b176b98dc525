// A server that fills a fresh pinned buffer of 256 KB for every request.
// slow: allocated and freed each time.  reused: one buffer serves them all.
#include "workload.h"

constexpr int TOKENS = 64 * 1024;
constexpr size_t BYTES = TOKENS * sizeof(unsigned);

__global__ void embed(const unsigned *tokens, unsigned *state) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    state[i] = scramble(state[i] + tokens[i], 8000) % 1000;
}

int main(int argc, char **argv) {
    Args args(argc, argv, 250, {"slow", "reused"});
    bool reused = args.is("reused");
    unsigned *d_tokens = device_array<unsigned>(TOKENS), *d_state = device_array<unsigned>(TOKENS);
    embed<<<TOKENS / 256, 256>>>(d_tokens, d_state);

    unsigned *tokens;
    TimedRegion timed;
    for (int request = 0; request < args.iterations; request++) {
        if (!reused || request == 0)
            CHECK(cudaMallocHost(&tokens, BYTES));
        memset(tokens, request, BYTES);
        CHECK(cudaMemcpyAsync(d_tokens, tokens, BYTES, cudaMemcpyHostToDevice));
        embed<<<TOKENS / 256, 256>>>(d_tokens, d_state);
        CHECK(cudaStreamSynchronize(nullptr));
        if (!reused || request == args.iterations - 1)
            CHECK(cudaFreeHost(tokens));
    }
    timed.stop();
    timed.print(args, device_sum(d_state, TOKENS));
}
