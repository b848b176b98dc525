"""Recording in bursts, at an interval and on demand."""

import contextlib
import json
import os
import re
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest
from recording import CAPTURE, LOSS, TIMEOUT_S, traces_in, wait_until

MS = 1_000_000
BAD_INPUT, NO_ACTIVITY = 2, 3
BURSTS = {"GAPPROF_EVERY": "500ms", "GAPPROF_DURATION": "200ms"}
DEMAND = {"GAPPROF_CAPTURE": "demand"}

# A call may begin between the decision to record it and the end of its burst.
OUTSIDE_BURSTS = """SELECT count(*) FROM calls c WHERE NOT EXISTS (SELECT 1 FROM periods p
                    WHERE kind = 0 AND c.start_ns BETWEEN p.start_ns AND p.end_ns)"""


def ended_bursts(folder):
    """From the first launch on. On a shared GPU, making the context can outlast several bursts."""
    return [burst for trace in traces_in(folder) for burst in trace.rows(
        """SELECT start_ns, end_ns FROM periods WHERE kind = ? AND end_ns >
           (SELECT min(start_ns) FROM calls WHERE api GLOB '*Launch*') ORDER BY 1""", CAPTURE)]


@contextlib.contextmanager
def on_demand(runner, command, **options):
    """Waits for the mailbox, which the recorder's thread makes a moment after CUDA has started."""
    with runner.serving(command, **{**DEMAND, **options}) as (process, folder):
        def has_mailbox():
            with contextlib.suppress(OSError):
                return any("gapprof-mailbox" in os.readlink(link)
                           for link in Path(f"/proc/{process.pid}/task").glob("*/fd/*"))

        wait_until(has_mailbox)
        yield process, folder


def record_bursts(runner, command, count, **options):
    with runner.serving(command, **BURSTS, **options) as (_, folder):
        wait_until(lambda: len(ended_bursts(folder)) >= count)
    trace, = traces_in(folder)
    return trace


def test_only_the_bursts_are_recorded(cuda):
    trace = record_bursts(cuda, "scenario serve 5", 4)
    bursts = trace.periods(CAPTURE)
    assert (trace.meta["every_ns"], trace.meta["burst_ns"]) == (500 * MS, 200 * MS)
    assert trace.value(OUTSIDE_BURSTS) <= len(bursts)
    for start_ns, end_ns in ended_bursts(trace.path.parent)[1:-1]:
        inside = "start_ns BETWEEN ? AND ?", start_ns, end_ns
        launches = trace.value(f"SELECT count(*) FROM calls WHERE api GLOB '*Launch*' "
                               f"AND {inside[0]}", *inside[1:])
        kernels = trace.value(f"SELECT count(*) FROM kernels WHERE {inside[0]}", *inside[1:])
        assert launches > 0 and kernels >= launches - 1
    assert trace.value("SELECT count(call_id) - count(DISTINCT call_id) FROM kernels") == 0
    assert not trace.periods(LOSS) and trace.meta["complete"] == 1


def test_until_a_demand_cupti_sees_no_call_of_a_loop(doubles):
    def callbacks_and_records(run):
        return tuple(map(int, re.search(r"(\d+) callbacks, (\d+) records", run.stderr).groups()))

    run = doubles("scenario loop 1000", DOUBLE_TELL=1, **DEMAND)
    callbacks, records = callbacks_and_records(run)
    assert callbacks < 100 and records == 0
    assert "before `gapprof capture` asked" in run.stderr and not run.traces
    assert min(callbacks_and_records(doubles("scenario loop 1000", DOUBLE_TELL=1))) >= 1000


def test_processes_burst_at_the_same_moments(doubles):
    with doubles.serving("scenario serve 1", **BURSTS) as (_, first):
        time.sleep(0.23)
        with doubles.serving("scenario serve 1", **BURSTS) as (_, second):
            wait_until(lambda: len(ended_bursts(second)) >= 2)
    for trace in traces_in(first) + traces_in(second):
        # On a busy machine, any one of them may begin late.
        assert min((trace.meta["origin_unix_ns"] + start_ns) % (500 * MS)
                   for start_ns, _, _ in trace.periods(CAPTURE)) < 200 * MS


@pytest.mark.parametrize("program", ["scenario", "scenario-shared"])
def test_edges_inside_a_call_leave_later_calls_with_their_operations(cuda, program):
    trace = record_bursts(cuda, f"{program} serve-long-kernels 30", 4)
    launches = trace.value("SELECT count(*) FROM calls WHERE api GLOB '*Launch*'")
    linked = trace.value("SELECT count(DISTINCT call_id) FROM kernels")
    assert launches >= 4 and linked >= launches - len(trace.periods(CAPTURE)) / 2


def test_streams_and_managed_memory_from_between_bursts_are_known(doubles):
    trace = record_bursts(doubles, "scenario serve-on-stream", 1, GAPPROF_DELAY="1s")
    assert trace.column("SELECT non_blocking FROM streams") == [1]
    assert "cudaMallocManaged" in trace.shapes and "cudaMallocManaged" not in trace.calls
    assert trace.periods(CAPTURE)[0][0] >= 1000 * MS


@pytest.mark.unsanitized
def test_bursts_go_on_when_the_clock_is_set_back(doubles, library):
    libraries = f"{library} {doubles.programs}/libclock-ahead.so"
    trace = record_bursts(doubles, "scenario serve 1", 2, LD_PRELOAD=libraries)
    assert trace.meta["origin_unix_ns"] > time.time_ns() and trace.operations


@pytest.mark.parametrize("unseen_calls", [1000, 3_000_000_000, 4_000_000_000])
def test_ids_rise_with_time_however_many_calls_went_unseen(doubles, unseen_calls):
    trace = doubles("scenario pause-between-captures 1100", GAPPROF_CAPTURE="profiler",
                    DOUBLE_FIRST_ID=2_000_000_000, DOUBLE_SKIP_IDS=unseen_calls).trace
    ids = trace.column("SELECT id FROM calls WHERE api = 'cudaMemcpy' ORDER BY start_ns")
    assert ids == sorted(ids) and unseen_calls < ids[-1] - ids[0] < unseen_calls + 100
    assert trace.operations == {"cudaMemcpy": 20, "cudaLaunchKernel": 10}


@pytest.mark.unsanitized
def test_bursts_that_nearly_touch_share_no_sampled_stack(doubles):
    """Thinning deletes a burst's stacks with it."""
    with doubles.serving("scenario serve 1", GAPPROF_EVERY="100ms",
                         GAPPROF_DURATION="99.7ms") as (_, folder):
        wait_until(lambda: len(ended_bursts(folder)) >= 10)
    # A sample that was under way as a burst began may belong to the one before.
    bursts_of_stacks = traces_in(folder)[0].column(
        """SELECT count(DISTINCT number) FROM samples JOIN bursts ON time_ns BETWEEN start_ns
           AND end_ns WHERE stack_id GROUP BY stack_id""")
    assert bursts_of_stacks and max(bursts_of_stacks) <= 2


def test_an_early_call_without_an_id_hides_no_later_burst(doubles, gapprof):
    trace = record_bursts(doubles, "scenario serve 5", 3)
    with contextlib.closing(sqlite3.connect(trace.path)) as database, database:
        database.execute("UPDATE call_events SET id = 1 << 40 "
                         "WHERE id = (SELECT min(id) FROM call_events)")
    from_ms = trace.periods(CAPTURE)[1][0] // MS
    assert "common.c:" in gapprof("report", trace.path, "--from", f"{from_ms}ms").stdout


def test_host_only_bursts(doubles):
    trace = record_bursts(doubles, "scenario-shared serve 1", 2, GAPPROF_HOST_ONLY=1)
    assert trace.calls["cudaMemcpy"] and trace.value(OUTSIDE_BURSTS) <= len(trace.periods(CAPTURE))


OFTEN = {"GAPPROF_EVERY": "100ms", "GAPPROF_DURATION": "50ms", "GAPPROF_NO_REPORT": 1}


@pytest.mark.parametrize("scenario", ["fork-among-threads 20", "paced 700", "passing-threads 200",
                                      "close-descriptors", "reset"])
def test_switching_does_no_harm(cuda, scenario):
    cuda.unharmed(f"scenario {scenario}", **OFTEN)


def test_an_exit_among_threads(doubles):
    """The real runtime fails that thread's calls once it unloads, so there the outcome varies."""
    doubles.unharmed("scenario exit-among-threads", **OFTEN)


def test_bursts_are_refused_where_switching_can_deadlock(doubles, gapprof):
    run = doubles("scenario paced 1200", DOUBLE_VERSION=130000, **BURSTS)
    warning, = run.warnings
    assert "13.0.0 can deadlock" in warning and not run.traces
    with doubles.serving("scenario serve 1", DOUBLE_VERSION=130000) as (process, _):
        assert "can deadlock" in gapprof("capture", process.pid, status=BAD_INPUT).stderr


@pytest.mark.parametrize("variable, value", [("GAPPROF_DURATION", "1min"),
                                             ("GAPPROF_CAPTURE", "profiler")])
def test_a_setting_that_contradicts_the_interval(doubles, gapprof, variable, value):
    run = doubles("scenario loop 1", GAPPROF_EVERY="1min", **{variable: value})
    assert f"ignoring {variable}={value}: expected" in run.warnings[0]
    assert "before its first burst" in run.warnings[1]
    flag = variable.replace("GAPPROF_", "--").lower()
    refused = gapprof("run", "--every", "1min", flag, value, "true", status=BAD_INPUT)
    assert f"{flag} is '{value}'" in refused.stderr and "--every" in refused.stderr


def test_each_capture_reports_on_its_own_burst(cuda, gapprof):
    with on_demand(cuda, "scenario serve 5") as (process, folder):
        assert not traces_in(folder)
        reports = [json.loads(gapprof("capture", process.pid, "--duration", duration,
                                      "--format", "json").stdout)
                   for duration in ("600ms", "300ms")]
        text = gapprof("capture", process.pid, "--duration", "300ms")
        again = text.stderr.split("To see it again: gapprof ")[1].splitlines()[0].split()
        assert gapprof(*again).stdout == text.stdout
    trace, = traces_in(folder)
    bursts = trace.periods(CAPTURE)
    assert len(bursts) == 3 and bursts[0][1] - bursts[0][0] >= 600 * MS
    for report, (start_ns, end_ns, _) in zip(reports, bursts):
        copies = trace.value("SELECT count(*) FROM copies WHERE start_ns BETWEEN ? AND ?",
                             start_ns, end_ns)
        assert copies / 2 < sum(row["count"] for row in report["transfers"]) <= copies + 2
        assert report["health"]["complete"]
    assert "common.c:" in text.stdout and "still running" not in text.stdout


def test_a_capture_of_a_continuous_recording_leaves_it_whole(doubles, gapprof):
    with doubles.serving("scenario serve 5") as (process, folder):
        assert "common.c:" in gapprof("capture", process.pid, "--duration", "200ms").stdout
    trace, = traces_in(folder)
    assert not trace.periods(CAPTURE) and trace.meta["complete"] == 1


@pytest.mark.parametrize("settings", [{"GAPPROF_CAPTURE": "", "GAPPROF_DURATION": "1ms"},
                                      {"GAPPROF_CAPTURE": "", "GAPPROF_DELAY": "1h"},
                                      {"GAPPROF_CAPTURE": "profiler"}])
def test_a_capture_while_recording_is_off_is_complete(cuda, gapprof, settings):
    with on_demand(cuda, "scenario serve 5", **settings) as (process, folder):
        report = gapprof("capture", process.pid, "--duration", "300ms", "--format", "json")
    trace, = traces_in(folder)
    assert trace.meta.get("timed_capture", 0) == (not settings["GAPPROF_CAPTURE"])
    assert json.loads(report.stdout)["health"]["missing"] == []


def test_a_capture_finds_the_one_recorded_process_below_a_script(doubles, gapprof):
    program = doubles.programs / "scenario"
    with doubles.serving(["/bin/sh", "-c", f"{program} serve 1; true"], **DEMAND) as (shell, _):
        wait_until(lambda: "common.c:" in gapprof("capture", shell.pid, "--duration", "200ms",
                                                  status=None).stdout)
    both = f"exec 3<&0; {program} serve 1 <&3 & {program} serve 1; wait"
    with doubles.serving(["/bin/sh", "-c", both], **DEMAND) as (shell, _):
        shell.stdout.readline()
        wait_until(lambda: "started 2 that are recorded; name one of" in gapprof(
            "capture", shell.pid, "--duration", "1ms", status=None).stderr)


def test_a_capture_of_a_program_that_does_nothing(doubles, gapprof):
    with on_demand(doubles, "scenario idle-after-start") as (process, _):
        result = gapprof("capture", process.pid, "--duration", "100ms", status=NO_ACTIVITY)
    assert "gave the GPU no work in those" in result.stderr


def test_a_suspended_program_is_refused_at_once(doubles, gapprof):
    with doubles.serving("scenario serve 1") as (process, _):
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        assert "is suspended" in gapprof("capture", process.pid, status=BAD_INPUT).stderr
        process.send_signal(signal.SIGCONT)
        assert "common.c:" in gapprof("capture", process.pid, "--duration", "200ms").stdout


def test_a_capture_without_the_gpus_records_names_the_cause(doubles, gapprof):
    with on_demand(doubles, "scenario serve 5", DOUBLE_FATAL_AT=10) as (process, _):
        gapprof("capture", process.pid, "--duration", "300ms", status=None)
        result = gapprof("capture", process.pid, "--duration", "300ms", status=NO_ACTIVITY)
    assert "CUPTI has failed" in result.stderr and "longer --duration" not in result.stderr


def test_what_cannot_be_captured(gapprof):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as plain:
        assert "has no recorder" in gapprof("capture", plain.pid, status=BAD_INPUT).stderr
    assert "there is no process" in gapprof("capture", plain.pid, status=BAD_INPUT).stderr
    assert "not a process id" in gapprof("capture", "app", status=BAD_INPUT).stderr
    assert "above zero" in gapprof("capture", 1, "--duration", "0", status=BAD_INPUT).stderr


@pytest.mark.unsanitized
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_only_the_owner_can_ask(doubles, gapprof):
    nobody = 65534
    with on_demand(doubles, "scenario serve 1") as (process, folder), \
            open(gapprof.path, "rb") as command:  # its folder may be closed to others
        result = subprocess.run([f"/proc/self/fd/{command.fileno()}", "capture", str(process.pid)],
                                user=nobody, group=nobody, extra_groups=[], cwd="/", text=True,
                                pass_fds=[command.fileno()], capture_output=True)
    assert result.returncode == BAD_INPUT and "only its owner" in result.stderr
    assert not traces_in(folder)


@contextlib.contextmanager
def long_capture(gapprof, process, folder):
    with subprocess.Popen([gapprof.path, "capture", str(process.pid), "--duration", "1h"],
                          text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as asker:
        try:
            wait_until(lambda: any(trace.operations for trace in traces_in(folder)))
            yield asker
        finally:
            asker.kill()


def test_a_burst_ends_when_its_command_is_interrupted(doubles, gapprof):
    with on_demand(doubles, "scenario serve 1") as (process, folder):
        with long_capture(gapprof, process, folder) as asker:
            busy = gapprof("capture", process.pid, status=BAD_INPUT)
            assert "another `gapprof capture`" in busy.stderr
            asker.send_signal(signal.SIGINT)
            wait_until(lambda: ended_bursts(folder))
        gapprof("capture", process.pid, "--duration", "200ms")


def test_a_program_that_ends_during_a_capture_gets_its_report(doubles, gapprof):
    with on_demand(doubles, "scenario serve 5") as (process, folder), \
            long_capture(gapprof, process, folder) as asker:
        process.stdin.close()
        report, messages = asker.communicate(timeout=TIMEOUT_S)
    assert asker.returncode == 0 and "has ended" in messages and "common.c:" in report
    assert float(re.findall(r"--to ([\d.]+)s", messages)[0]) < 3600
