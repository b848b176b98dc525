// Uses the driver API alone: an upload, a kernel and a download, 200 times.
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

enum { VALUES = 256, PASSES = 200 };

static const char increment_ptx[] = ".version 7.0\n"
                                    ".target sm_75\n"
                                    ".address_size 64\n"
                                    ".visible .entry increment(.param .u64 values) {\n"
                                    "  .reg .u32 %index, %value;\n"
                                    "  .reg .u64 %address;\n"
                                    "  ld.param.u64 %address, [values];\n"
                                    "  mov.u32 %index, %tid.x;\n"
                                    "  mad.wide.u32 %address, %index, 4, %address;\n"
                                    "  ld.u32 %value, [%address];\n"
                                    "  add.u32 %value, %value, 1;\n"
                                    "  st.u32 [%address], %value;\n"
                                    "  ret;\n"
                                    "}\n";

static void require(CUresult result) {
    if (result == CUDA_SUCCESS)
        return;
    fprintf(stderr, "CUDA: error %d\n", result);
    exit(1);
}

int main(void) {
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CUfunction increment;
    CUdeviceptr d_values;
    unsigned values[VALUES] = {0};
    require(cuInit(0));
    require(cuDeviceGet(&device, 0));
    require(cuDevicePrimaryCtxRetain(&context, device));
    require(cuCtxSetCurrent(context));
    require(cuModuleLoadData(&module, increment_ptx));
    require(cuModuleGetFunction(&increment, module, "increment"));
    require(cuMemAlloc(&d_values, sizeof values));

    void *parameters[] = {&d_values};
    for (int pass = 0; pass < PASSES; pass++) {
        require(cuMemcpyHtoD(d_values, values, sizeof values));
        require(cuLaunchKernel(increment, 1, 1, 1, VALUES, 1, 1, 0, NULL, parameters, NULL));
        require(cuMemcpyDtoH(values, d_values, sizeof values));
    }
    printf("checksum=%u\n", values[VALUES - 1]);
}
