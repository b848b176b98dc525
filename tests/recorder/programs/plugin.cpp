// A C++ plugin with a cudart of its own, for plugin_host.c.
#include <cuda_runtime_api.h>
#include <pthread.h>

#include <cstdio>
#include <stdexcept>

// Not inlined, so that two builds can differ in nothing but this name.
extern "C" __attribute__((noinline)) int COPY_FUNCTION() {
    int from = 1;
    int to = 0;
    return cudaMemcpy(&to, &from, sizeof to, cudaMemcpyHostToHost) + to;
}

namespace {
struct copies_when_destroyed {
    ~copies_when_destroyed() {
        std::printf("unwound %d\n", COPY_FUNCTION());
    }
};
} // namespace

// The last error is that of this plugin's cudart only if the call reached that one.
extern "C" void copy() {
    std::printf("copied %d\n", COPY_FUNCTION());
    cudaMemcpy(nullptr, nullptr, 1, cudaMemcpyHostToDevice);
    std::printf("last error %d\n", cudaGetLastError());
}

extern "C" void throw_and_catch() {
    try {
        copies_when_destroyed guard;
        throw std::runtime_error("caught");
    } catch (const std::exception &error) {
        std::puts(error.what());
    }
}

extern "C" void exit_thread() {
    copies_when_destroyed guard;
    pthread_exit(nullptr);
}

// At -O2 this is a jump, so the wrapper's return address is in the host.
extern "C" int tail_call() {
    return cudaDeviceSynchronize();
}
