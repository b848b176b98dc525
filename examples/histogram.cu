// For each of three channels a memset and two short kernels, then one more kernel: ten calls.
// slow: issued one by one.  graph: captured once, and launched as one graph.
#include "workload.h"

constexpr int CHANNELS = 3, PIXELS = 4096, BINS = 256;

__global__ void count(const unsigned *pixels, unsigned *bins) {
    atomicAdd(&bins[pixels[blockIdx.x * blockDim.x + threadIdx.x] % BINS], 1);
}

__global__ void equalize(unsigned *pixels, const unsigned *bins) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    pixels[i] = (pixels[i] + bins[pixels[i] % BINS] + i) % 1021;
}

__global__ void mix_channels(unsigned *pixels) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    pixels[i] = (pixels[i] + pixels[PIXELS + i] + pixels[2 * PIXELS + i]) % 1021;
}

static void enhance(unsigned *d_pixels, unsigned *d_bins, cudaStream_t stream) {
    for (int channel = 0; channel < CHANNELS; channel++) {
        unsigned *d_channel = d_pixels + channel * PIXELS;
        CHECK(cudaMemsetAsync(d_bins, 0, BINS * sizeof(unsigned), stream));
        count<<<PIXELS / 256, 256, 0, stream>>>(d_channel, d_bins);
        equalize<<<PIXELS / 256, 256, 0, stream>>>(d_channel, d_bins);
    }
    mix_channels<<<PIXELS / 256, 256, 0, stream>>>(d_pixels);
}

int main(int argc, char **argv) {
    Args args(argc, argv, 5000, {"slow", "graph"});
    unsigned *d_pixels = device_array<unsigned>(CHANNELS * PIXELS);
    unsigned *d_bins = device_array<unsigned>(BINS);
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    enhance(d_pixels, d_bins, stream);

    cudaGraphExec_t enhance_graph = nullptr;
    if (args.is("graph")) {
        cudaGraph_t graph;
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        enhance(d_pixels, d_bins, stream);
        CHECK(cudaStreamEndCapture(stream, &graph));
        CHECK(cudaGraphInstantiate(&enhance_graph, graph));
    }

    TimedRegion timed;
    for (int i = 0; i < args.iterations; i++) {
        if (enhance_graph)
            CHECK(cudaGraphLaunch(enhance_graph, stream));
        else
            enhance(d_pixels, d_bins, stream);
    }
    timed.stop();
    timed.print(args, device_sum(d_pixels, CHANNELS * PIXELS));
}
