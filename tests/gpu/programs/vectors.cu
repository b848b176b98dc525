// Thrust makes the copies, the waits and the allocations, from headers inlined into this file.
#include "../../../examples/workload.h"
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <vector>

int main(int argc, char **argv) {
    Args args(argc, argv, 200, {"slow"});
    std::vector<int> host(4096, 1);
    thrust::device_vector<int> device(host.size());

    double total = 0;
    TimedRegion timed;
    for (int i = 0; i < args.iterations; i++) {
        host[i % host.size()] += 1;
        thrust::copy(host.begin(), host.end(), device.begin());
        total += thrust::reduce(device.begin(), device.end());
    }
    timed.stop();
    timed.print(args, total);
}
