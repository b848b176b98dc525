#include "preload/process.h"

#include "cupti/loaded.h"
#include "preload/warn.h"
#include "trace/spelling.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct process process;

static const char *values[SETTING_COUNT];

// Innermost launcher first, since srun may start mpirun, and either may start torchrun.
static const struct {
    const char *rank;
    const char *witness; // must be set too, where the rank's name alone proves nothing
} launchers[] = {
    {"RANK", "LOCAL_RANK"},        {"RANK", "WORLD_SIZE"}, {"OMPI_COMM_WORLD_RANK", NULL},
    {"MV2_COMM_WORLD_RANK", NULL}, {"PMI_RANK", NULL},     {"PMIX_RANK", NULL},
    {"PALS_RANKID", NULL},         {"SLURM_PROCID", NULL},
};

// Not getenv: bash has its own, which does not work before its main.
const char *process_variable(const char *name) {
    size_t length = strlen(name);
    for (char **entry = environ; entry && *entry; entry++)
        if (!strncmp(*entry, name, length) && (*entry)[length] == '=')
            return (*entry)[length + 1] ? *entry + length + 1 : NULL;
    return NULL;
}

// A program that sets its title overwrites the strings that it started with.
static const char *copy_variable(const char *name) {
    const char *value = process_variable(name);
    return value ? strdup(value) : NULL;
}

extern void __tsan_init(void) __attribute__((weak, visibility("default")));

bool process_has_thread_sanitizer(void) {
    return __tsan_init != NULL;
}

// Slurm gives a rank also to a batch script and to an interactive shell, which are no ranks.
static bool in_slurm_shell(void) {
    return process_variable("SLURM_PTY_PORT") ||
           (process_variable("SLURM_JOB_ID") && !process_variable("SLURM_STEP_ID") &&
            !process_variable("SLURM_STEPID"));
}

static int find_rank(void) {
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        const char *text = process_variable(launchers[i].rank);
        if (!text || (launchers[i].witness && !process_variable(launchers[i].witness)) ||
            (!strcmp(launchers[i].rank, "SLURM_PROCID") && in_slurm_shell()))
            continue;
        char *end = NULL;
        long rank = strtol(text, &end, 10);
        if (!*end && rank >= 0 && rank <= INT_MAX)
            return (int)rank;
    }
    return -1;
}

static bool switch_value(enum setting_id id) {
    bool on = false;
    return values[id] && parse_switch(values[id], &on) && on;
}

static int64_t duration_value(enum setting_id id) {
    int64_t duration_ns = 0;
    return values[id] && parse_duration(values[id], &duration_ns) ? duration_ns : 0;
}

static void read_settings(void) {
    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        values[id] = copy_variable(setting_table[id].variable);
    process.output = values[SETTING_OUTPUT];
    process.cupti = values[SETTING_CUPTI];
    process.host_only = switch_value(SETTING_HOST_ONLY);
    process.hash = switch_value(SETTING_HASH);
    process.no_report = switch_value(SETTING_NO_REPORT);
    process.shared = switch_value(SETTING_SHARED);
    process.delay_ns = duration_value(SETTING_DELAY);
    process.duration_ns = duration_value(SETTING_DURATION);
    if (values[SETTING_CAPTURE])
        parse_capture(values[SETTING_CAPTURE], &process.trigger, &process.range_name);
}

// Scripts may have GAPPROF_ variables of their own, so only one that is close to a setting counts.
static void check_spelling(const char *entry) {
    static const char prefix[] = "GAPPROF_";
    const size_t skip = sizeof prefix - 1;
    char *name = strncasecmp(entry, prefix, skip) ? NULL : strndup(entry, strcspn(entry, "="));
    if (!name)
        return;
    struct spelling spelling = {.typed = name + skip};
    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        spelling_offer(&spelling, setting_table[id].variable + skip);
    if (spelling.nearest && strcmp(name, spelling.nearest - skip) != 0)
        warn("ignoring %s: did you mean %s%s?", name, prefix, spelling.nearest);
    free(name);
}

void process_check_settings(void) {
    for (char **entry = environ; entry && *entry; entry++)
        check_spelling(*entry);
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        const char *expected = values[id] ? setting_check(&setting_table[id], values[id]) : NULL;
        if (expected)
            warn("ignoring %s=%s: expected %s", setting_table[id].variable, values[id], expected);
    }
}

// Returns the other tool's library if one has claimed this variable.
static const char *claim_injection(const char *variable) {
    const char *holder = process_variable(variable);
    if (holder && !library_has_name(holder, "libgapprof"))
        return holder;
    // Not bash's setenv, for the same reason as getenv.
    int (*libc_setenv)(const char *, const char *, int) = dlsym(RTLD_NEXT, "setenv");
    if (libc_setenv && process.library && !(holder && !strcmp(holder, process.library)))
        libc_setenv(variable, process.library, 1);
    return NULL;
}

void process_init(void) {
    process.origin_ns = monotonic_ns();
    process.origin_unix_ns = clock_read_ns(CLOCK_REALTIME);
    process.start_folder = getcwd(NULL, 0);
    Dl_info self;
    process.library = dladdr(&process, &self) ? canonicalize_file_name(self.dli_fname) : NULL;
    process.run_list = copy_variable(RUN_LIST_VARIABLE);
    process.rank = find_rank();
    read_settings();
    const char *other_tool = process.host_only ? NULL : claim_injection("CUDA_INJECTION64_PATH");
    process.other_tool = other_tool ? strdup(other_tool) : NULL;
    // Nsight Systems would lose its ranges to us.
    if (!process.other_tool)
        claim_injection("NVTX_INJECTION64_PATH");
}
