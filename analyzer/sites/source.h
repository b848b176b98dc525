// The text around a site's line.
//
// A trace may come from someone else, and may name any file. Only a regular text file with a
// source extension is read, and only if it is provably the file that the run's lines refer to.
#pragma once

#include "analyzer/model/model.h"

struct excerpt {
    const char *source; // the site's line without its indentation, or NULL if it cannot be shown
    const char **lines; // an stb_ds array that the caller frees: the lines around it
    int first_line;
};

// Reads each of a model's files once.
struct sources;

struct sources *sources_create(const struct model *model);
void sources_destroy(struct sources *sources);

// The texts are valid UTF-8 and belong to the arena. They may hold control characters.
struct excerpt sources_excerpt(struct sources *sources, const struct site *site,
                               struct arena *arena);

// Which of the files asked for so far have changed since the run, as a sentence, or NULL.
const char *sources_note(const struct sources *sources, struct arena *arena);
