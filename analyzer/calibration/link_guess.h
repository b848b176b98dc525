// The built-in figures are of a fast link. A trace from a slower one must not be promised its rate.
#pragma once

#include "analyzer/calibration/calibration.h"

// Slows the copies down to what the trace, or else the GPU's generation, suggests.
void link_guess(struct calibration *calibration, const struct model *model);
