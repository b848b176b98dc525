// Builds with different FRAME_BYTES have their return addresses at the same offsets.
#include <cuda_runtime_api.h>

__attribute__((noinline)) static void wait_in_frame(void) {
    char locals[FRAME_BYTES];
    cudaDeviceSynchronize();
    __asm__ volatile("" : : "r"(locals) : "memory");
}

void wait_twice(void);
void wait_twice(void) {
    wait_in_frame();
    wait_in_frame();
    cudaMemset(0, 0, 0); // so that there is a trace
}
