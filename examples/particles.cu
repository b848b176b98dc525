// Five small arrays, each in its own allocation, uploaded through one helper before every kernel.
// slow: one copy for each.  packed: gathered into one buffer, and sent as one copy.
#include "workload.h"
#include <vector>

constexpr int PARTICLES = 600, KINDS = 40;
enum { POSITION, VELOCITY, MASS, CHARGE, STIFFNESS, FIELDS };
constexpr int LENGTHS[FIELDS] = {3 * PARTICLES, 3 * PARTICLES, PARTICLES, PARTICLES, KINDS};

struct Fields {
    float *of[FIELDS];
};

__global__ void add_energy(Fields fields, float *energy) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= PARTICLES)
        return;
    float kinetic = fields.of[MASS][i] * fields.of[VELOCITY][3 * i];
    float potential = fields.of[CHARGE][i] * fields.of[POSITION][3 * i];
    energy[i] = fmodf(energy[i] + kinetic + potential + fields.of[STIFFNESS][i % KINDS], 1009);
}

static void upload(float *device, const std::vector<float> &host) {
    CHECK(cudaMemcpy(device, host.data(), host.size() * sizeof(float), cudaMemcpyHostToDevice));
}

int main(int argc, char **argv) {
    Args args(argc, argv, 5000, {"slow", "packed"});
    bool packed = args.is("packed");
    std::vector<float> host[FIELDS], staging;
    for (int f = 0; f < FIELDS; f++)
        host[f].assign(LENGTHS[f], f + 1);
    size_t total = sum(LENGTHS, FIELDS);
    float *d_staging = device_array<float>(total), *d_energy = device_array<float>(PARTICLES);
    Fields device;
    for (int f = 0, offset = 0; f < FIELDS; offset += LENGTHS[f++])
        device.of[f] = packed ? d_staging + offset : device_array<float>(LENGTHS[f]);
    add_energy<<<5, 128>>>(device, d_energy);

    TimedRegion timed;
    for (int step = 0; step < args.iterations; step++) {
        for (auto &field : host)
            field[step % field.size()] = step % 97;
        if (packed) {
            staging.clear();
            for (auto &field : host)
                staging.insert(staging.end(), field.begin(), field.end());
            upload(d_staging, staging);
        } else {
            upload(device.of[POSITION], host[POSITION]);
            upload(device.of[VELOCITY], host[VELOCITY]);
            upload(device.of[MASS], host[MASS]);
            upload(device.of[CHARGE], host[CHARGE]);
            upload(device.of[STIFFNESS], host[STIFFNESS]);
        }
        add_energy<<<5, 128>>>(device, d_energy);
    }
    timed.stop();
    timed.print(args, device_sum(d_energy, PARTICLES));
}
