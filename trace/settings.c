#include "trace/settings.h"

#include <stddef.h>
#include <string.h>

const struct setting setting_table[SETTING_COUNT] = {
    [SETTING_OUTPUT] = {"output", "GAPPROF_OUTPUT", VALUE_PATH, "PATH",
                        "the trace, or its folder if PATH ends in /; takes %p, %h and %q{VAR}"},
    [SETTING_HOST_ONLY] = {"host-only", "GAPPROF_HOST_ONLY", VALUE_SWITCH, NULL,
                           "record calls without CUPTI; needs a shared cudart"},
    [SETTING_HASH] = {"hash", "GAPPROF_HASH", VALUE_SWITCH, NULL,
                      "hash uploads, to find data that is sent twice"},
    [SETTING_DELAY] = {"delay", "GAPPROF_DELAY", VALUE_DURATION, "TIME",
                       "record nothing until TIME after the program starts"},
    [SETTING_DURATION] = {"duration", "GAPPROF_DURATION", VALUE_DURATION, "TIME",
                          "stop recording TIME after it began; the program runs on"},
    [SETTING_CAPTURE] =
        {"capture", "GAPPROF_CAPTURE", VALUE_CAPTURE, "WHEN",
         "record only after cudaProfilerStart (profiler) or in a range (nvtx:NAME)"},
    [SETTING_NO_REPORT] = {"no-report", "GAPPROF_NO_REPORT", VALUE_SWITCH, NULL,
                           "write the trace and no report"},
    [SETTING_NO_CALIBRATE] = {"no-calibrate", "GAPPROF_NO_CALIBRATE", VALUE_SWITCH, NULL,
                              "do not measure this machine, even if it has no calibration"},
    [SETTING_CUPTI] = {"cupti", "GAPPROF_CUPTI", VALUE_PATH, "PATH",
                       "libcupti.so or its folder, if gapprof does not find it"},
    [SETTING_SHARED] = {"shared", "GAPPROF_SHARED", VALUE_SWITCH, NULL,
                        "let others read the trace, as far as the umask allows"},
};

// A list of these ends with a NULL name. Names are in lower case.
struct word {
    const char *name;
    double value;
};

// strncasecmp follows the locale, and in a Turkish one "MIN" is not "min".
static const char *after_prefix(const char *text, const char *prefix) {
    for (; *prefix; text++, prefix++)
        if ((*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text) != *prefix)
            return NULL;
    return text;
}

static const char *skip_blanks(const char *text) {
    return text + strspn(text, " \t");
}

static const struct word *find_word(const char *text, const struct word *words) {
    for (; words->name; words++) {
        const char *rest = after_prefix(skip_blanks(text), words->name);
        if (rest && !*skip_blanks(rest))
            return words;
    }
    return NULL;
}

static bool parse_quantity(const char *text, const struct word *units, int64_t *quantity) {
    const double limit = 0x1p62; // leaves room to add two of them
    double digits = 0;
    double divisor = 1;
    bool has_digit = false;
    bool has_point = false;
    for (text = skip_blanks(text);; text++) {
        if (*text >= '0' && *text <= '9') {
            digits = digits * 10 + (*text - '0');
            divisor *= has_point ? 10 : 1;
            has_digit = true;
        } else if (*text == '.' && !has_point) {
            has_point = true;
        } else {
            break;
        }
    }
    const struct word *unit = find_word(text, units);
    if (!has_digit || !unit)
        return false;
    double rounded = digits * unit->value / divisor + 0.5;
    if (!(rounded < limit))
        return false;
    *quantity = (int64_t)rounded;
    return true;
}

bool parse_switch(const char *text, bool *on) {
    static const struct word words[] = {{"1", 1},  {"yes", 1}, {"on", 1},    {"true", 1}, {"0", 0},
                                        {"no", 0}, {"off", 0}, {"false", 0}, {NULL, 0}};
    const struct word *word = find_word(text, words);
    if (word)
        *on = word->value != 0;
    return word != NULL;
}

bool parse_duration(const char *text, int64_t *duration_ns) {
    static const struct word units[] = {{"", 1e9},     {"ns", 1},     {"us", 1e3},  {"µs", 1e3},
                                        {"ms", 1e6},   {"s", 1e9},    {"sec", 1e9}, {"m", 60e9},
                                        {"min", 60e9}, {"h", 3600e9}, {NULL, 0}};
    return parse_quantity(text, units, duration_ns);
}

bool parse_size(const char *text, uint64_t *size_bytes) {
    static const struct word units[] = {
        {"", 1},         {"b", 1},       {"k", 0x1p10},   {"kb", 0x1p10},  {"kib", 0x1p10},
        {"m", 0x1p20},   {"mb", 0x1p20}, {"mib", 0x1p20}, {"g", 0x1p30},   {"gb", 0x1p30},
        {"gib", 0x1p30}, {"t", 0x1p40},  {"tb", 0x1p40},  {"tib", 0x1p40}, {NULL, 0}};
    int64_t quantity = 0;
    if (!parse_quantity(text, units, &quantity))
        return false;
    *size_bytes = (uint64_t)quantity;
    return true;
}

bool parse_capture(const char *text, enum capture_trigger *trigger, const char **range_name) {
    // The second is what Nsight Systems calls it.
    static const struct word profiler[] = {{"profiler", 0}, {"cudaprofilerapi", 0}, {NULL, 0}};
    const char *name = after_prefix(text, "nvtx:");
    if (name ? !*name : !find_word(text, profiler))
        return false;
    *trigger = name ? CAPTURE_RANGE : CAPTURE_PROFILER;
    *range_name = name;
    return true;
}

const char *setting_check(const struct setting *setting, const char *value) {
    bool on = false;
    int64_t duration_ns = 0;
    enum capture_trigger trigger = CAPTURE_ALWAYS;
    const char *name = NULL;
    switch (setting->kind) {
    case VALUE_SWITCH:
        return parse_switch(value, &on) ? NULL : "1 or 0";
    case VALUE_DURATION:
        return parse_duration(value, &duration_ns) ? NULL : "a time such as 1.5s or 500ms";
    case VALUE_CAPTURE:
        return parse_capture(value, &trigger, &name) ? NULL : "profiler or nvtx:NAME";
    case VALUE_PATH:
        break;
    }
    return *value ? NULL : "a path";
}
