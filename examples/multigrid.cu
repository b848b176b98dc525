// A cycle over six grids, from 256K cells down to 256, with a wait on the stream after each kernel.
// slow: as described.  dropped: no waits.  graph: no waits, and one graph for a cycle.
#include "workload.h"

constexpr int LEVELS = 6, FINEST = 256 * 1024;

__global__ void smooth(unsigned *cells) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    cells[i] = scramble(cells[i] + i, 40) % 1000;
}

static void cycle(unsigned *d_cells, cudaStream_t stream, bool wait) {
    for (int stage = 1 - LEVELS; stage < LEVELS; stage++) {
        int level = LEVELS - 1 - abs(stage);
        smooth<<<(FINEST >> 2 * level) / 256, 256, 0, stream>>>(d_cells);
        if (wait)
            CHECK(cudaStreamSynchronize(stream));
    }
}

int main(int argc, char **argv) {
    Args args(argc, argv, 1500, {"slow", "dropped", "graph"});
    unsigned *d_cells = device_array<unsigned>(FINEST);
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    cycle(d_cells, stream, false);

    cudaGraphExec_t cycle_graph = nullptr;
    if (args.is("graph")) {
        cudaGraph_t graph;
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        cycle(d_cells, stream, false);
        CHECK(cudaStreamEndCapture(stream, &graph));
        CHECK(cudaGraphInstantiate(&cycle_graph, graph));
    }

    TimedRegion timed;
    for (int i = 0; i < args.iterations; i++) {
        if (cycle_graph)
            CHECK(cudaGraphLaunch(cycle_graph, stream));
        else
            cycle(d_cells, stream, args.is("slow"));
    }
    timed.stop();
    timed.print(args, device_sum(d_cells, FINEST));
}
