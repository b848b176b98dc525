#include "tests/recorder/programs/scenario.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void check(int status, const char *what) {
    if (status != 0) {
        printf("%s gave %d\n", what, status);
        exit(EXIT_FAILURE);
    }
}

long round_trips(long count) {
    int value = 0;
    int *on_gpu = NULL;
    CHECK(cudaMalloc((void **)&on_gpu, sizeof value));
    for (long i = 0; i < count; i++) {
        CHECK(cudaMemcpy(on_gpu, &value, sizeof value, cudaMemcpyHostToDevice)); // the upload
        launch_increment(on_gpu, NULL);
        CHECK(cudaGetLastError());
        CHECK(cudaMemcpy(&value, on_gpu, sizeof value, cudaMemcpyDeviceToHost));
    }
    CHECK(cudaFree(on_gpu));
    return value;
}

void sleep_ms(long duration_ms) {
    struct timespec left = {duration_ms / 1000, duration_ms % 1000 * 1000000};
    while (nanosleep(&left, &left) != 0)
        continue;
}
