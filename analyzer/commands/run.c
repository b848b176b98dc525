#include "analyzer/base/text.h"
#include "analyzer/commands/analysis.h"
#include "analyzer/commands/beside.h"
#include "analyzer/commands/calibrate.h"
#include "analyzer/commands/command.h"
#include "analyzer/commands/injection.h"
#include "analyzer/output/text.h"
#include "trace/settings.h"

#include <limits.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_OF_SIGNAL_ZERO = 128 }; // as in a shell

// How many processes a launcher started: Open MPI, MPICH and Intel MPI, MVAPICH, srun, torchrun,
// PALS.
static const char *const job_size_variables[] = {
    "OMPI_COMM_WORLD_SIZE", "PMI_SIZE",         "MV2_COMM_WORLD_SIZE",
    "SLURM_STEP_NUM_TASKS", "LOCAL_WORLD_SIZE", "PALS_LOCAL_SIZE",
};

static void add_setting_flags(struct flag **flags) {
    for (int id = 0; id < SETTING_COUNT; id++) {
        const struct setting *setting = &setting_table[id];
        arrput(*flags, ((struct flag){setting->flag, setting->placeholder, setting->help,
                                      id == SETTING_OUTPUT ? 'o' : 0}));
    }
}

// From its flag, or else from its variable. NULL if neither is set.
static const char *setting_value(const struct arguments *arguments, enum setting_id id) {
    const struct setting *setting = &setting_table[id];
    const char *value = arguments_value(arguments, setting->flag);
    if (value)
        return setting->kind == VALUE_SWITCH ? "1" : value;
    value = getenv(setting->variable);
    return value && *value ? value : NULL;
}

static bool is_switched_on(const struct arguments *arguments, enum setting_id id) {
    const char *value = setting_value(arguments, id);
    bool on = false;
    return value && parse_switch(value, &on) && on;
}

// The command may change folder before it starts the process that is recorded.
static const char *anchored(struct arena *arena, const char *pattern) {
    char folder[PATH_MAX];
    bool may_be_absolute = *pattern == '/' || starts_with(pattern, "%q{");
    if (may_be_absolute || !getcwd(folder, sizeof folder))
        return pattern;
    char *escaped = arena_zeroed(arena, strlen(folder) + 1, 2), *out = escaped;
    for (const char *in = folder; *in; in++)
        if ((*out++ = *in) == '%')
            *out++ = '%';
    return arena_printf(arena, "%s/%s", escaped, pattern);
}

// A mistake is refused now, rather than after a run that recorded the wrong thing.
static bool pass_settings(const struct arguments *arguments, struct injection *injection,
                          struct error *error) {
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        const struct setting *setting = &setting_table[id];
        const char *value = setting_value(arguments, id);
        const char *expected = value ? setting_check(setting, value) : NULL;
        bool from_flag = arguments_value(arguments, setting->flag);
        if (expected)
            return error_set(error, STATUS_BAD_INPUT, "%s%s is '%s'; expected %s",
                             from_flag ? "--" : "", from_flag ? setting->flag : setting->variable,
                             value, expected);
        if (value && id == SETTING_OUTPUT)
            value = anchored(&injection->arena, value);
        if (value)
            arrput(injection->variables, ((struct variable){setting->variable, value}));
    }
    return true;
}

// One rank cannot report on a job, and a run inside a run leaves that to the outer one.
static bool is_part_of_a_job(void) {
    for (size_t i = 0; i < COUNT_OF(job_size_variables); i++) {
        const char *size = getenv(job_size_variables[i]);
        if (size && strtol(size, NULL, 10) > 1)
            return true;
    }
    return getenv(RUN_LIST_VARIABLE);
}

// The program's output has stdout, so the report goes to stderr.
static bool report_on_run(const struct arguments *arguments, const char **traces,
                          struct error *error) {
    struct report_options options = arguments->report;
    options.with_timeline = true;
    struct report report;
    if (!analysis_report(&report, traces, options, error))
        return false;
    struct terminal out = terminal_on(stderr);
    terminal_newline(&out);
    text_write(&report, TEXT_BRIEF, &out);
    terminal_newline(&out);
    bool written = beside_write_reports(&report, error);
    report_destroy(&report);
    return written;
}

// Nothing here may change the exit status, which is the program's.
static void follow_up(const struct arguments *arguments, const char **traces) {
    struct error error;
    if (traces && !is_switched_on(arguments, SETTING_NO_CALIBRATE))
        calibrate_for_trace(traces[0]);
    if (!traces)
        terminal_say("no trace was written: no process here used CUDA for any work, or none could "
                     "be recorded");
    else if (is_switched_on(arguments, SETTING_NO_REPORT))
        terminal_say("wrote %s%s", traces[0],
                     arrlen(traces) > 1 ? " and the other processes' traces" : "");
    else if (!report_on_run(arguments, traces, &error))
        terminal_say("%s", error.message);
}

static bool pass_on_status(int wait_status, struct error *error) {
    int status = WIFSIGNALED(wait_status) ? STATUS_OF_SIGNAL_ZERO + WTERMSIG(wait_status)
                                          : WEXITSTATUS(wait_status);
    *error = (struct error){.status = (enum status)status};
    return status == 0;
}

static bool run_recorded(const struct arguments *arguments, struct error *error) {
    const char **words = NULL;
    FOR_EACH (word, arguments->operands)
        arrput(words, *word);
    arrput(words, NULL);
    struct injection injection = {0};
    bool reports = !is_part_of_a_job();
    int wait_status = 0;
    bool ran = pass_settings(arguments, &injection, error) &&
               injection_preload(&injection, is_switched_on(arguments, SETTING_HOST_ONLY), error) &&
               (!reports || injection_ask_for_traces(&injection, error)) &&
               child_run(words, injection.variables, &wait_status, error);
    // Ctrl-C also ends a `| tee` that stderr goes to, and the reports must still be written.
    signal(SIGPIPE, SIG_IGN);
    if (ran && WIFSIGNALED(wait_status))
        terminal_say("%s was ended by signal %d (%s)", words[0], WTERMSIG(wait_status),
                     strsignal(WTERMSIG(wait_status)));
    if (ran && reports) {
        const char **traces = injection_traces(&injection);
        follow_up(arguments, traces);
        arrfree(traces);
    }
    injection_release(&injection);
    arrfree(words);
    return ran && pass_on_status(wait_status, error);
}

const struct command run_command = {
    .name = "run",
    .operands = "COMMAND…",
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .wraps_command = true,
    .summary = "record a program, and report on it",
    .description =
        "Runs a command and records each of its processes that uses CUDA. Then it shows one report "
        "for all of them on stderr, and saves it beside the traces as text and HTML.\n"
        "It exits with the command's status. Each setting of the recorder is also a variable, as "
        "--host-only is GAPPROF_HOST_ONLY=1.",
    .shared = SHARED_SCOPE | SHARED_SMALL | SHARED_NO_SOURCE,
    .add_flags = add_setting_flags,
    .examples =
        (const struct example[]){
            {"gapprof run ./app --size 4096", "options after the command are the command's"},
            {"gapprof run --delay 30s --duration 10s python train.py", "ten seconds of a long run"},
            {"gapprof run -o traces/ mpirun -n 4 ./app", "four traces and one report"},
            {0},
        },
    .run = run_recorded,
};
