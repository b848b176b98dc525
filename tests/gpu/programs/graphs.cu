// A captured graph with a fork and a join: an upload, a memset, three kernels and a download.
// The host pauses during the capture, when the GPU has nothing to do.
#include "../../../examples/workload.h"
#include <thread>

constexpr int CELLS = 4096;
constexpr size_t BYTES = CELLS * sizeof(unsigned);

__global__ void stir(const unsigned *from, unsigned *to) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    to[i] = scramble(to[i] + from[i], 2000) % 1000;
}

int main(int argc, char **argv) {
    Args args(argc, argv, 200, {"graph"});
    unsigned *in = host_array<unsigned>(CELLS, true), *out = host_array<unsigned>(CELLS, true);
    unsigned *d_in = device_array<unsigned>(CELLS), *d_left = device_array<unsigned>(CELLS);
    unsigned *d_right = device_array<unsigned>(CELLS);
    cudaStream_t trunk, branch;
    cudaEvent_t forked, joined;
    CHECK(cudaStreamCreate(&trunk));
    CHECK(cudaStreamCreate(&branch));
    CHECK(cudaEventCreateWithFlags(&forked, cudaEventDisableTiming));
    CHECK(cudaEventCreateWithFlags(&joined, cudaEventDisableTiming));

    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(trunk, cudaStreamCaptureModeThreadLocal));
    CHECK(cudaMemcpyAsync(d_in, in, BYTES, cudaMemcpyHostToDevice, trunk));
    CHECK(cudaMemsetAsync(d_right, 0, BYTES, trunk));
    CHECK(cudaEventRecord(forked, trunk));
    CHECK(cudaStreamWaitEvent(branch, forked));
    stir<<<CELLS / 256, 256, 0, trunk>>>(d_in, d_left);
    stir<<<CELLS / 256, 256, 0, branch>>>(d_in, d_right);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    CHECK(cudaEventRecord(joined, branch));
    CHECK(cudaStreamWaitEvent(trunk, joined));
    stir<<<CELLS / 256, 256, 0, trunk>>>(d_right, d_left);
    CHECK(cudaMemcpyAsync(out, d_left, BYTES, cudaMemcpyDeviceToHost, trunk));
    CHECK(cudaStreamEndCapture(trunk, &graph));
    cudaGraphExec_t step;
    CHECK(cudaGraphInstantiate(&step, graph));

    TimedRegion timed;
    for (int i = 0; i < args.iterations; i++)
        CHECK(cudaGraphLaunch(step, trunk));
    timed.stop();
    timed.print(args, sum(out, CELLS));
    return 0;
}
