// Each form of kernel has its own kind of stub. Tests find the launches by the comments.
__global__ void plain(float *data) {}
static __global__ void local(float *data) {}
extern "C" __global__ void unmangled(float *data) {}
template <class T> __global__ void generic(T *data) {}
template <class F> __global__ void apply(F work) { work(); }
namespace {
__global__ void hidden(float *data) {}
}
namespace kernels {
__global__ void twin(float *data) {}
}

__attribute__((noinline)) int twin(float *data) {
    kernels::twin<<<1, 1>>>(data); // launch
    return cudaGetLastError() != cudaSuccess;
}

int main() {
    plain<<<1, 1>>>(nullptr);                 // launch
    local<<<1, 1>>>(nullptr);                 // launch
    unmangled<<<1, 1>>>(nullptr);             // launch
    generic<float><<<1, 1>>>(nullptr);        // launch
    apply<<<1, 1>>>([] __device__() {});      // launch
    hidden<<<1, 1>>>(nullptr);                // launch
    cudaLaunchKernel(plain, 1, 1, nullptr);   // launch
    twin(nullptr);
}
