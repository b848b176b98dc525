// A heat solver that brings its 3 MB field home after every four sweeps.
// slow: into a std::vector.  pinned: the vector is registered, inside the timed region.
#include "workload.h"
#include <vector>

constexpr int WIDTH = 1024, HEIGHT = 768, CELLS = WIDTH * HEIGHT, SWEEPS = 4;
constexpr size_t BYTES = CELLS * sizeof(float);

__global__ void diffuse(const float *from, float *to) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    bool edge = i < WIDTH || i >= CELLS - WIDTH;
    to[i] = edge ? 100 : (from[i - 1] + from[i + 1] + from[i - WIDTH] + from[i + WIDTH]) / 4;
}

int main(int argc, char **argv) {
    Args args(argc, argv, 600, {"slow", "pinned"});
    std::vector<float> snapshot(CELLS);
    float *d_field = device_array<float>(CELLS), *d_next = device_array<float>(CELLS);
    diffuse<<<CELLS / 256, 256>>>(d_field, d_next);

    double probe = 0;
    TimedRegion timed;
    if (args.is("pinned"))
        CHECK(cudaHostRegister(snapshot.data(), BYTES, cudaHostRegisterDefault));
    for (int i = 0; i < args.iterations; i++) {
        for (int sweep = 0; sweep < SWEEPS; sweep++) {
            diffuse<<<CELLS / 256, 256>>>(d_field, d_next);
            std::swap(d_field, d_next);
        }
        CHECK(cudaMemcpy(snapshot.data(), d_field, BYTES, cudaMemcpyDeviceToHost));
        probe += snapshot[3 * WIDTH + WIDTH / 2];
    }
    if (args.is("pinned"))
        CHECK(cudaHostUnregister(snapshot.data()));
    timed.stop();
    timed.print(args, probe);
}
