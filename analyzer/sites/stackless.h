// Sites for calls that no frame speaks for: those of an import, or of a library's own thread.
#pragma once

#include "analyzer/model/model.h"

// Gives every call shape that has no site one named after its call, and after its size or kernel.
// Calls that differ in those share a shape at first, so such shapes are split.
void stackless_assign(struct model *model);

// The name of the kernel that a launch call ran, or NULL.
const char *kernel_of_call(const struct model *model, const struct call *call);
