#include "analyzer/base/statistics.h"

#include "analyzer/base/memory.h"

#include <math.h>

static int by_value(const void *a, const void *b) {
    return COMPARE(*(const double *)a, *(const double *)b);
}

double statistics_median(double *values, size_t count) {
    if (count == 0)
        return NAN;
    qsort(values, count, sizeof *values, by_value);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

double statistics_typical(double *values, size_t count) {
    if (count == 0)
        return NAN;
    qsort(values, count, sizeof *values, by_value);
    size_t kept = count - (count + 10) / 20;
    double sum = 0;
    for (size_t i = 0; i < kept; i++)
        sum += values[i];
    return sum / (double)kept;
}
