// The scenarios' kernels on a real GPU.
#include "tests/recorder/programs/scenario.h"

__global__ void work(int *value) {
    ++*value;
}

__global__ void spin(unsigned duration_us) {
    for (unsigned i = 0; i < duration_us; i++)
        __nanosleep(1000);
}

void launch_increment(int *value, cudaStream_t stream) {
    work<<<1, 1, 0, stream>>>(value);
}

void launch_spin(unsigned duration_us) {
    spin<<<1, 1>>>(duration_us);
}

void launch_fault(void) {
    work<<<1, 1>>>(nullptr);
}
