// Summaries of timings. Each sorts the values that it is given, and gives NAN for none.
#pragma once

#include <stddef.h>

double statistics_median(double *values, size_t count);

// The mean without the slowest twentieth: what a loop pays, less its rare interruptions.
double statistics_typical(double *values, size_t count);
