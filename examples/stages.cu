// Three kernels a step, each followed by an error check that was left over from debugging.
// slow: the check waits for the device.  dropped: it only asks for the last error.
#include "workload.h"

constexpr int CELLS = 32768, BLOCKS = CELLS / 256;

__global__ void advect(unsigned *cells) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    cells[i] = scramble(cells[i] + i, 1200);
}

__global__ void react(const unsigned *cells, unsigned *rates) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    rates[i] = scramble(cells[(i + 1) % CELLS], 600);
}

__global__ void integrate(unsigned *cells, const unsigned *rates) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    cells[i] = scramble(cells[i] ^ rates[i], 900) % 1000;
}

static void check_kernel(bool wait) {
    CHECK(cudaGetLastError());
    if (wait)
        CHECK(cudaDeviceSynchronize());
}

int main(int argc, char **argv) {
    Args args(argc, argv, 3000, {"slow", "dropped"});
    bool wait = args.is("slow");
    unsigned *d_cells = device_array<unsigned>(CELLS), *d_rates = device_array<unsigned>(CELLS);
    auto step = [&] {
        advect<<<BLOCKS, 256>>>(d_cells);
        check_kernel(wait);
        react<<<BLOCKS, 256>>>(d_cells, d_rates);
        check_kernel(wait);
        integrate<<<BLOCKS, 256>>>(d_cells, d_rates);
        check_kernel(wait);
    };
    step();

    TimedRegion timed;
    for (int i = 0; i < args.iterations; i++)
        step();
    timed.stop();
    timed.print(args, device_sum(d_cells, CELLS));
}
