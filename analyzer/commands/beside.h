// The text and HTML reports that follow a run, in the folder of its traces.
#pragma once

#include "analyzer/report/report.h"

// Names them after the trace, or for a job after its first. They replace no file, and are as
// private as the traces. Says on stderr where they are. The report needs its timeline.
bool beside_write_reports(const struct report *report, struct error *error);
