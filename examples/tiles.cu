// A pinned 8 MB tile goes up and is blended, and the host has bookkeeping of its own to do.
// slow: the upload blocks, so the bookkeeping comes after it.  async: the two run side by side.
#include "workload.h"

constexpr int TEXELS = 2 << 20, BOOKKEEPING = 70000;
constexpr size_t BYTES = TEXELS * sizeof(float);

__global__ void blend(const float *tile, float *canvas) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    canvas[i] = (canvas[i] + tile[i]) / 2;
}

int main(int argc, char **argv) {
    Args args(argc, argv, 600, {"slow", "async"});
    bool async = args.is("async");
    float *tile = host_array<float>(TEXELS, true);
    float *d_tile = device_array<float>(TEXELS), *d_canvas = device_array<float>(TEXELS);
    blend<<<TEXELS / 256, 256>>>(d_tile, d_canvas);

    volatile unsigned index = 1; // volatile, so that the bookkeeping stays before the wait
    TimedRegion timed;
    for (int i = 0; i < args.iterations; i++) {
        tile[i % TEXELS] = index % 251;
        if (async)
            CHECK(cudaMemcpyAsync(d_tile, tile, BYTES, cudaMemcpyHostToDevice));
        else
            CHECK(cudaMemcpy(d_tile, tile, BYTES, cudaMemcpyHostToDevice));
        blend<<<TEXELS / 256, 256>>>(d_tile, d_canvas);
        index = scramble(index, BOOKKEEPING);
        CHECK(cudaStreamSynchronize(nullptr));
    }
    timed.stop();
    timed.print(args, device_sum(d_canvas, TEXELS));
}
