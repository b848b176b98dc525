// Puts the rules' advice, and what the calibration says of the machine, into a report.
#pragma once

#include "analyzer/report/site_table.h"

// Fills in findings, machine, baseline_ns, tracing_ns and together.
void findings_add(struct report *report, const struct model *model, const struct window *window,
                  const struct ledger *ledger, struct site_table *sites);
