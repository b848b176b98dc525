// A run of which only parts are wanted.
// marked: 30 kernels in two cudaProfilerStart captures, and 120 in two NVTX ranges "wanted". Other
// kernels and a long pause lie between the two of each kind.
// ticking: prints "ready", then launches a kernel every millisecond or so, ITERATIONS times.
#include "../../../examples/workload.h"
#include <cuda_profiler_api.h>
#include <thread>

__global__ void tick(unsigned *ticks) {
    ++*ticks;
}

static void run(unsigned *d_ticks, int kernels, int then_sleep_ms = 0) {
    for (int i = 0; i < kernels; i++)
        tick<<<1, 1>>>(d_ticks);
    CHECK(cudaDeviceSynchronize());
    std::this_thread::sleep_for(std::chrono::milliseconds(then_sleep_ms));
}

int main(int argc, char **argv) {
    Args args(argc, argv, 4000, {"marked", "ticking"});
    unsigned *d_ticks = device_array<unsigned>(1);
    run(d_ticks, 1);

    if (args.is("ticking")) {
        puts("ready");
        fflush(stdout);
        for (int i = 0; i < args.iterations; i++)
            run(d_ticks, 1, 1);
    } else {
        for (int round = 1; round <= 2; round++) {
            CHECK(cudaProfilerStart());
            run(d_ticks, 10 * round);
            CHECK(cudaProfilerStop());
            nvtxRangePushA("wanted");
            run(d_ticks, 40 * round);
            nvtxRangePop();
            run(d_ticks, 7, round == 1 ? 1000 : 0);
        }
    }
    printf("checksum=%.0f\n", device_sum(d_ticks, 1));
}
