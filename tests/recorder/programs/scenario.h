// `scenario NAME [NUMBER]` does one thing that the recorder must cope with. It is built on the test
// doubles, or by nvcc on the real runtime, and prints the same on both.
#pragma once

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

struct scenario {
    const char *name;
    void (*run)(long number);
};

// Each list ends with a NULL name.
extern const struct scenario work_scenarios[], harm_scenarios[];

// Ends the program unless this is 0, as CUDA's and libc's success is.
#define CHECK(status) check((int)(status), #status)
void check(int status, const char *what);

// Uploads a number, adds 1 on the GPU and downloads it, `count` times. Returns the count.
long round_trips(long count);

void sleep_ms(long duration_ms);

void launch_increment(int *value, cudaStream_t stream);
void launch_spin(unsigned duration_us);
void launch_fault(void);

#ifdef __cplusplus
}
#endif
