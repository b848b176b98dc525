// Turns CUPTI's activity records into operations and periods.
#pragma once

#include "cupti/library.h"

// Sets CUPTI's clock and buffers up. Nothing is recorded until cupti_record_ops.
CUptiResult activity_prepare(void);

// A failure means that device records have stopped: the rest of the run is marked as lost.
void activity_check(CUptiResult result);
