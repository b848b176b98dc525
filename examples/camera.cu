// Sleeps until the camera's next frame, 200 times a second. The GPU is idle by choice, and no fix
// would make the program finish sooner.
#include "workload.h"
#include <thread>

constexpr int PIXELS = 640 * 480;
constexpr std::chrono::milliseconds FRAME_PERIOD(5);

__global__ void update_background(const unsigned char *frame, float *background) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    background[i] += (frame[i] - background[i]) / 8;
}

int main(int argc, char **argv) {
    Args args(argc, argv, 40, {"plain"});
    auto *frame = host_array<unsigned char>(PIXELS, true);
    auto *d_frame = device_array<unsigned char>(PIXELS);
    float *d_background = device_array<float>(PIXELS);
    update_background<<<PIXELS / 256, 256>>>(d_frame, d_background);

    TimedRegion timed;
    auto start = std::chrono::steady_clock::now();
    for (int i = 1; i <= args.iterations; i++) {
        std::this_thread::sleep_until(start + i * FRAME_PERIOD);
        frame[i % PIXELS] += 1;
        CHECK(cudaMemcpy(d_frame, frame, PIXELS, cudaMemcpyHostToDevice));
        update_background<<<PIXELS / 256, 256>>>(d_frame, d_background);
        CHECK(cudaDeviceSynchronize());
    }
    timed.stop();
    timed.print(args, device_sum(d_background, PIXELS));
}
