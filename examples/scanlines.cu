// An image that comes home line by line: 48 Async downloads of 5 KB into pinned memory.
// slow: as described.  merged: one download.
#include "workload.h"

constexpr int WIDTH = 1280, LINES = 48, PIXELS = WIDTH * LINES;

__global__ void shade(unsigned *image, unsigned seed) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    image[i] = scramble(seed + i, 3000) % 256;
}

static void fetch(unsigned *to, const unsigned *from, int pixels, cudaStream_t stream) {
    CHECK(cudaMemcpyAsync(to, from, pixels * sizeof(unsigned), cudaMemcpyDeviceToHost, stream));
}

int main(int argc, char **argv) {
    Args args(argc, argv, 800, {"slow", "merged"});
    bool merged = args.is("merged");
    unsigned *image = host_array<unsigned>(PIXELS, true), *d_image = device_array<unsigned>(PIXELS);
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    shade<<<PIXELS / 256, 256>>>(d_image, 0);

    unsigned seed = 1;
    TimedRegion timed;
    for (int i = 0; i < args.iterations; i++) {
        shade<<<PIXELS / 256, 256, 0, stream>>>(d_image, seed);
        if (merged)
            fetch(image, d_image, PIXELS, stream);
        else
            for (int line = 0; line < LINES; line++)
                fetch(image + line * WIDTH, d_image + line * WIDTH, WIDTH, stream);
        CHECK(cudaStreamSynchronize(stream));
        seed += image[i % PIXELS];
    }
    timed.stop();
    timed.print(args, seed);
}
