// Finds the line of the user's code behind each call.
#pragma once

#include "analyzer/base/error.h"
#include "analyzer/model/model.h"

// What commands call to open a trace. Resolves the addresses that the trace has no symbols for,
// stores them in it where it can be written, and loads it with its sites. On failure the model
// holds nothing to destroy.
bool sites_load_model(struct model *model, const char *path, struct error *error);

// For a model whose stacks have their frames: chooses each stack's user frame, library function
// and dialect, builds the sites, and gives each call shape its own.
void sites_assign(struct model *model);

// "flux.cu:32", or as far as it is known "main+0x1a4" or "flux+0x9bcb".
const char *frame_label(struct arena *arena, const struct frame *frame);
