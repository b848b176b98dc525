// The host generates a batch of rays, and the GPU traces it.
// slow: each waits for the other.  overlapped: the next batch is generated during the tracing.
#include "workload.h"
#include <utility>

constexpr int RAYS = 32768, HOST_ROUNDS = 8, DEVICE_ROUNDS = 100000;
constexpr size_t BYTES = RAYS * sizeof(unsigned);

__global__ void trace(const unsigned *rays, unsigned *image) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    image[i] = scramble(image[i] + rays[i], DEVICE_ROUNDS) % 1000;
}

static void generate(unsigned *rays, unsigned seed) {
    for (int i = 0; i < RAYS; i++)
        rays[i] = seed = scramble(seed, HOST_ROUNDS);
}

int main(int argc, char **argv) {
    Args args(argc, argv, 120, {"slow", "overlapped"});
    bool overlapped = args.is("overlapped");
    unsigned *rays = host_array<unsigned>(RAYS, true), *next = host_array<unsigned>(RAYS, true);
    unsigned *d_rays = device_array<unsigned>(RAYS), *d_image = device_array<unsigned>(RAYS);
    trace<<<RAYS / 256, 256>>>(d_rays, d_image);
    generate(rays, 0);

    TimedRegion timed;
    for (int batch = 1; batch <= args.iterations; batch++) {
        CHECK(cudaMemcpyAsync(d_rays, rays, BYTES, cudaMemcpyHostToDevice));
        trace<<<RAYS / 256, 256>>>(d_rays, d_image);
        if (overlapped)
            generate(next, batch);
        CHECK(cudaStreamSynchronize(nullptr));
        if (!overlapped)
            generate(next, batch);
        std::swap(rays, next);
    }
    timed.stop();
    timed.print(args, device_sum(d_image, RAYS));
}
