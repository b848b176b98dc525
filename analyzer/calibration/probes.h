// The timed experiments of a calibration.
#pragma once

#include "analyzer/calibration/rig.h"

void probes_measure_costs(struct rig *rig, struct calibration *calibration);

// Times small calls, starts the recorder in this process, and times them again. The recorder
// stays, so this comes last.
void probes_measure_tracing(struct rig *rig, const char *library, struct calibration *calibration);
