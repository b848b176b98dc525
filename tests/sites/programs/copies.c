// Calls that need no GPU to be recorded. Tests find their lines by the comments.
#include <stddef.h>

int cudaMemcpy(void *to, const void *from, size_t size_bytes, int kind);

static char host[64], device[64];
static volatile int result;

static inline __attribute__((always_inline)) void upload(size_t size_bytes) {
    result = cudaMemcpy(device, host, size_bytes, 1); // helper
}

int main(void) {
    upload(8);                       // first caller
    upload(16);                      // second caller
    cudaMemcpy(host, device, 32, 2); // download, whose return address is on the next line
    result = 0;
    return 0;
}
