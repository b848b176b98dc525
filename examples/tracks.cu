// A tall, narrow matrix in pinned memory: 50,000 rows of five floats.
// slow: uploaded into a pitched array, row by row.  flat: into a dense array, in one piece.
#include "workload.h"

constexpr int TRACKS = 50000, PARAMETERS = 5, BLOCKS = (TRACKS + 255) / 256;
constexpr size_t ROW_BYTES = PARAMETERS * sizeof(float);

__global__ void score(const float *tracks, size_t stride, float *scores) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= TRACKS)
        return;
    float value = scores[i];
    for (int p = 0; p < PARAMETERS; p++)
        value += tracks[i * stride + p];
    scores[i] = fmodf(value, 509);
}

int main(int argc, char **argv) {
    Args args(argc, argv, 800, {"slow", "flat"});
    bool flat = args.is("flat");
    float *tracks = host_array<float>(TRACKS * PARAMETERS, true);
    float *d_scores = device_array<float>(TRACKS), *d_tracks;
    size_t pitch = ROW_BYTES;
    if (flat)
        CHECK(cudaMalloc(&d_tracks, TRACKS * ROW_BYTES));
    else
        CHECK(cudaMallocPitch(&d_tracks, &pitch, ROW_BYTES, TRACKS));

    auto step = [&](int event) {
        tracks[event % TRACKS] += 1;
        if (flat)
            CHECK(cudaMemcpy(d_tracks, tracks, TRACKS * ROW_BYTES, cudaMemcpyHostToDevice));
        else
            CHECK(cudaMemcpy2D(d_tracks, pitch, tracks, ROW_BYTES, ROW_BYTES, TRACKS,
                               cudaMemcpyHostToDevice));
        score<<<BLOCKS, 256>>>(d_tracks, pitch / sizeof(float), d_scores);
    };
    step(0);

    TimedRegion timed;
    for (int event = 1; event <= args.iterations; event++)
        step(event);
    timed.stop();
    timed.print(args, device_sum(d_scores, TRACKS));
}
