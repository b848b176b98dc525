// cuFFT launches the kernels: one transform a pass, between the program's own two copies.
#include "../../../examples/workload.h"
#include <cufft.h>

constexpr int POINTS = 4096;
constexpr size_t BYTES = POINTS * sizeof(cufftComplex);

static void require(cufftResult result) {
    if (result == CUFFT_SUCCESS)
        return;
    fprintf(stderr, "cuFFT: error %d\n", result);
    exit(1);
}

int main(int argc, char **argv) {
    Args args(argc, argv, 200, {"slow"});
    float *signal = host_array<float>(2 * POINTS, false);
    float *spectrum = host_array<float>(2 * POINTS, false);
    cufftComplex *d_data = device_array<cufftComplex>(POINTS);
    cufftHandle plan;
    require(cufftPlan1d(&plan, POINTS, CUFFT_C2C, 1));

    TimedRegion timed;
    for (int i = 0; i < args.iterations; i++) {
        signal[i % POINTS] += 1;
        CHECK(cudaMemcpy(d_data, signal, BYTES, cudaMemcpyHostToDevice));
        require(cufftExecC2C(plan, d_data, d_data, CUFFT_FORWARD));
        CHECK(cudaMemcpy(spectrum, d_data, BYTES, cudaMemcpyDeviceToHost));
    }
    timed.stop();
    timed.print(args, spectrum[0]);
}
