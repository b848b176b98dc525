// cuBLAS makes the copies and the waits: one upload, one product and one dot product a pass.
#include "../../../examples/workload.h"
#include <cublas_v2.h>

constexpr int N = 64;

static void require(cublasStatus_t status) {
    if (status == CUBLAS_STATUS_SUCCESS)
        return;
    fprintf(stderr, "cuBLAS: %s\n", cublasGetStatusString(status));
    exit(1);
}

int main(int argc, char **argv) {
    Args args(argc, argv, 200, {"slow"});
    float *a = host_array<float>(N * N, false);
    float *d_a = device_array<float>(N * N), *d_c = device_array<float>(N * N);
    cublasHandle_t blas;
    require(cublasCreate(&blas));

    double total = 0;
    float one = 1, zero = 0, dot;
    TimedRegion timed;
    for (int i = 0; i < args.iterations; i++) {
        a[i % N] += 1;
        require(cublasSetVector(N * N, sizeof(float), a, 1, d_a, 1));
        auto plain = CUBLAS_OP_N;
        require(cublasSgemm(blas, plain, plain, N, N, N, &one, d_a, N, d_a, N, &zero, d_c, N));
        require(cublasSdot(blas, N, d_c, 1, d_a, 1, &dot));
        total += dot;
    }
    timed.stop();
    timed.print(args, total);
    return 0;
}
