#include "analyzer/commands/inputs.h"

#include "analyzer/base/text.h"
#include "analyzer/output/terminal.h"
#include "trace/records.h"

#include <dirent.h>
#include <endian.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

// Reports and SQLite's journals are at home beside traces, so skipping them is no news.
static const char *const companion_endings[] = {".txt", ".html", ".json", "-journal"};

enum file_kind file_kind_of(const char *path) {
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;
    if (!file)
        return FILE_OTHER;
    struct {
        char magic[16], other_fields[52];
        uint32_t application_id;
    } header;
    size_t headers = fread(&header, sizeof header, 1, file);
    fclose(file);
    if (!headers || memcmp(header.magic, "SQLite format 3", sizeof header.magic) != 0)
        return FILE_OTHER;
    return be32toh(header.application_id) == TRACE_APPLICATION_ID ? FILE_TRACE : FILE_DATABASE;
}

bool file_is_same(const char *path, const char *other_path) {
    struct stat one, other;
    return stat(path, &one) == 0 && stat(other_path, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

static bool is_companion(const char *name) {
    for (size_t i = 0; i < COUNT_OF(companion_endings); i++)
        if (ends_with(name, companion_endings[i]))
            return true;
    return false;
}

static void add_once(struct inputs *inputs, const char *path, ptrdiff_t earlier_count) {
    for (ptrdiff_t i = 0; i < earlier_count; i++)
        if (file_is_same(inputs->paths[i], path))
            return;
    arrput(inputs->paths, path);
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.' && entry->d_type != DT_DIR;
}

static bool add_folder(struct inputs *inputs, const char *folder, struct error *error) {
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, versionsort);
    if (count < 0)
        return error_set(error, STATUS_BAD_INPUT, "%s: %s", folder, strerror(errno));
    ptrdiff_t earlier_count = arrlen(inputs->paths);
    int traces = 0, skipped = 0;
    const char *example = NULL;
    for (int i = 0; i < count; i++) {
        const char *path = arena_printf(&inputs->arena, "%s%s%s", folder,
                                        ends_with(folder, "/") ? "" : "/", entries[i]->d_name);
        enum file_kind kind = file_kind_of(path);
        // A rank's trace that is empty or unreadable must be missed aloud, so the reader gets it.
        bool damaged = kind == FILE_OTHER && ends_with(path, ".sqlite") &&
                       starts_with(entries[i]->d_name, "gapprof-");
        if (kind == FILE_TRACE || damaged) {
            add_once(inputs, path, earlier_count);
            traces++;
        } else if (!is_companion(path) && (!skipped++ || ends_with(path, ".sqlite"))) {
            example = path;
        }
        free(entries[i]);
    }
    free(entries);
    // The reader can say what is wrong with a likely file, such as an export or another's trace.
    if (!traces && example && ends_with(example, ".sqlite")) {
        add_once(inputs, example, earlier_count);
        return true;
    }
    if (!traces)
        return error_set(error, STATUS_BAD_INPUT, "%s: this folder holds no gapprof trace", folder);
    if (skipped == 1)
        terminal_say("skipped %s, which is not a gapprof trace", example);
    else if (skipped)
        terminal_say("skipped %d files that are not gapprof traces, such as %s", skipped, example);
    return true;
}

bool inputs_add(struct inputs *inputs, const char *operand, struct error *error) {
    struct stat status;
    if (stat(operand, &status) != 0)
        return error_set(error, STATUS_BAD_INPUT, "%s: %s", operand, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return add_folder(inputs, operand, error);
    add_once(inputs, arena_copy(&inputs->arena, operand), arrlen(inputs->paths));
    return true;
}

bool inputs_add_all(struct inputs *inputs, const char **operands, struct error *error) {
    FOR_EACH (operand, operands)
        if (!inputs_add(inputs, *operand, error))
            return false;
    return true;
}

void inputs_release(struct inputs *inputs) {
    arrfree(inputs->paths);
    arena_release(&inputs->arena);
}
