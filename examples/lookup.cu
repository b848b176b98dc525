// New keys for every batch, and with them a 1.5 MB table that never changes.
// slow: both are uploaded every time.  hoisted: the table is uploaded once.
#include "workload.h"

constexpr int ENTRIES = 384 * 1024, KEYS = 24 * 1024;

__global__ void translate(const int *keys, const int *table, int *totals) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    totals[i] = (totals[i] + table[(keys[i] * 1543 + i) % ENTRIES]) % 10007;
}

static void to_device(int *device, const int *host, size_t count) {
    CHECK(cudaMemcpy(device, host, count * sizeof(int), cudaMemcpyHostToDevice));
}

int main(int argc, char **argv) {
    Args args(argc, argv, 1200, {"slow", "hoisted"});
    bool hoisted = args.is("hoisted");
    int *table = host_array<int>(ENTRIES, false), *keys = host_array<int>(KEYS, false);
    int *d_table = device_array<int>(ENTRIES), *d_keys = device_array<int>(KEYS);
    int *d_totals = device_array<int>(KEYS);
    translate<<<KEYS / 256, 256>>>(d_keys, d_table, d_totals);

    TimedRegion timed;
    if (hoisted)
        to_device(d_table, table, ENTRIES);
    for (int batch = 0; batch < args.iterations; batch++) {
        keys[batch % KEYS] += 1;
        if (!hoisted)
            to_device(d_table, table, ENTRIES);
        to_device(d_keys, keys, KEYS);
        translate<<<KEYS / 256, 256>>>(d_keys, d_table, d_totals);
    }
    timed.stop();
    timed.print(args, device_sum(d_totals, KEYS));
}
