// Turns a run of recorded calls into a script that, replayed as traced, takes the time it took.
#pragma once

#include "analyzer/replay/script.h"

void transcribe(struct script *script, const struct model *model,
                const struct calibration *calibration, struct call_run calls);

enum engine transcribe_engine(const struct op_shape *shape);

// From the start of a call's first operation to the end of its last. It has at least one.
struct span transcribe_work(const struct model *model, const struct call *call);
