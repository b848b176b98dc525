// Turns TRACE|FOLDER… operands into the traces that they name.
#pragma once

#include "analyzer/base/error.h"
#include "analyzer/base/memory.h"

// A zeroed one is empty.
struct inputs {
    const char **paths; // stb_ds array; each file once, and a folder's in natural order
    struct arena arena;
};

// Adds a file as it is, for the reader to judge, or the traces directly in a folder. Other files
// in a folder get one line on stderr. Fails if the path is missing or the folder has no trace.
bool inputs_add(struct inputs *inputs, const char *operand, struct error *error);
bool inputs_add_all(struct inputs *inputs, const char **operands, struct error *error);
void inputs_release(struct inputs *inputs);

enum file_kind { FILE_OTHER, FILE_DATABASE, FILE_TRACE };

// Judges by the SQLite header alone.
enum file_kind file_kind_of(const char *path);
bool file_is_same(const char *path, const char *other_path);
