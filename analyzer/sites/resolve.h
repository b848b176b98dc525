// Completes a loaded model from the binaries that ran.
#pragma once

#include "analyzer/model/model.h"

// Gives frames their functions and lines, and kernels their readable names. A binary of the
// user's that is gone or has changed gets a note.
//
// The result goes into the trace too, so that it can move to another machine. One that is being
// recorded, or cannot be written, stays as it is and is resolved again next time.
void resolve_model(struct model *model, const char *trace_path);
