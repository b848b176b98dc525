// The ledger of each NVTX range, as --range would give it.
#pragma once

#include "analyzer/report/report.h"

void ranges_measure(struct report *report, const struct model *model);

// Adds another process's ranges. Their names are not copied.
void ranges_add(struct report *report, const struct report_range *others);
