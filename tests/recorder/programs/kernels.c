// The scenarios' kernels on the test doubles.
#include "tests/recorder/programs/scenario.h"

static const dim3 one = {1, 1, 1};

static int work(void **arguments) {
    int *value = arguments[0];
    if (!value)
        return cudaErrorIllegalAddress;
    ++*value;
    return cudaSuccess;
}

void launch_increment(int *value, cudaStream_t stream) {
    cudaLaunchKernel(work, one, one, (void *[]){&value}, 0, stream);
}

void launch_spin(unsigned duration_us) {
    cudaLaunchKernel(NULL, (dim3){duration_us, 1, 1}, one, NULL, 0, NULL);
}

void launch_fault(void) {
    launch_increment(NULL, NULL);
}
