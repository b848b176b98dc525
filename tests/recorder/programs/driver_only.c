// Uses the driver alone. Given the recorder's path, it loads that only once it has a context.
#include <cuda.h>
#include <dlfcn.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    CUcontext context = NULL;
    CUdeviceptr device = 0;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context))
        return EXIT_FAILURE;
    if (argc > 1) {
        void *recorder = dlopen(argv[1], RTLD_NOW);
        int (*initialise)(void) = recorder ? dlsym(recorder, "InitializeInjection") : NULL;
        if (!initialise || !initialise() || dlclose(recorder))
            return EXIT_FAILURE;
    }
    return cuMemAlloc(&device, sizeof argc) || cuMemcpyHtoD(device, &argc, sizeof argc) ||
           cuCtxSynchronize();
}
