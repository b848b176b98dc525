// Eight threads launch tiny kernels at once, each on its own cells and on the default stream.
// Built with `--default-stream per-thread`, that is a stream for each thread.
#include "workload.h"
#include <thread>
#include <vector>

constexpr int THREADS = 8, CELLS = 1024;

__global__ void relax(float *cells) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    cells[i] = fmodf(cells[i] + i, 1021);
}

static void work(float *d_cells, int iterations) {
    for (int i = 0; i < iterations; i++)
        relax<<<CELLS / 256, 256>>>(d_cells);
    CHECK(cudaStreamSynchronize(nullptr));
}

int main(int argc, char **argv) {
    Args args(argc, argv, 5000, {"slow"});
    float *d_cells = device_array<float>(THREADS * CELLS);
    work(d_cells, 1);

    TimedRegion timed;
    std::vector<std::thread> workers;
    for (int t = 0; t < THREADS; t++)
        workers.emplace_back(work, d_cells + t * CELLS, args.iterations);
    for (auto &worker : workers)
        worker.join();
    timed.stop();
    timed.print(args, device_sum(d_cells, THREADS * CELLS));
}
