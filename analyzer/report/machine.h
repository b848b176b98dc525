// What a report says of the machine: its link, its bandwidth curves and its least gap.
#pragma once

#include "analyzer/calibration/calibration.h"
#include "analyzer/report/report.h"

void machine_describe(struct report_machine *machine, const struct calibration *calibration);
