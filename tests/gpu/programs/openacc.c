// No data region, so the OpenACC runtime copies both arrays up and one down around every loop.
#include <stdio.h>

enum { CELLS = 8192, STEPS = 200 };

static float x[CELLS], y[CELLS];

int main(void) {
    for (int i = 0; i < CELLS; i++)
        x[i] = (float)(i % 7);
    for (int step = 0; step < STEPS; step++) {
#pragma acc parallel loop copyin(x) copy(y)
        for (int i = 0; i < CELLS; i++)
            y[i] += x[i];
    }
    printf("checksum=%.0f\n", y[CELLS - 1]);
}
