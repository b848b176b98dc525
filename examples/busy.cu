// Long kernels that fill the GPU, queued well ahead. There is nothing to fix.
#include "workload.h"

constexpr int CELLS = 4 << 20, ROUNDS = 2000;

__global__ void evolve(unsigned *cells) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    cells[i] = scramble(cells[i] + i, ROUNDS) % 100;
}

int main(int argc, char **argv) {
    Args args(argc, argv, 120, {"plain"});
    unsigned *d_cells = device_array<unsigned>(CELLS);
    evolve<<<CELLS / 256, 256>>>(d_cells);

    TimedRegion timed;
    for (int i = 0; i < args.iterations; i++)
        evolve<<<CELLS / 256, 256>>>(d_cells);
    timed.stop();
    timed.print(args, device_sum(d_cells, CELLS));
}
