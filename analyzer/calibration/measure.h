// Calibrates a GPU of this machine, in a child process, so that gapprof itself never holds one.
#pragma once

#include "analyzer/base/error.h"
#include "analyzer/calibration/calibration.h"

struct calibration_request {
    int device;          // CUDA's number for it
    const char *uuid;    // if not NULL, chooses the device instead
    const char *library; // libgapprof.so, whose cost is measured too; or NULL
};

bool calibration_measure(struct calibration *calibration, struct calibration_request request,
                         struct error *error);
