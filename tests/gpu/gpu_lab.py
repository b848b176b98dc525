"""Runs real CUDA programs, with gapprof and without, and reads what they leave."""

import contextlib
import fcntl
import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from example_tables import read_table

TIMEOUT_S = 90

SLOW_EXAMPLES = [row for row in read_table("variants.tsv")
                 if row["kept"] != "-" and row["variant"] in ("slow", "plain")]


def checksum(result):
    (value,) = re.findall(r"checksum=(\S+)", result.stdout)
    return value


def place(site):
    """(file name, line) of a site in a JSON report."""
    return Path(site["file"] or "").name, site["line"]


def calls_by_place(report, api):
    """How many calls each place made, of those whose name matches a regular expression."""
    counts = Counter()
    for site in report["sites"]:
        if re.fullmatch(api, site["api"]):
            counts[place(site)] += site["calls"]
    return counts


def transfer_counts(report):
    counts = Counter()
    for transfer in report["transfers"]:
        counts[transfer["direction"]] += transfer["count"]
    return counts


def assert_ledgers_add_up(report):
    assert report["devices"]
    for device in report["devices"]:
        assert device["kernel_ns"] + device["copy_ns"] + device["idle_ns"] == device["window_ns"]
        assert sum(device["idle_causes"].values()) == device["idle_ns"]


def tool(name):
    return shutil.which(name) or pytest.skip(f"needs {name}")


def python_with(module):
    """The python3 on the PATH, which need not be the one that runs the tests."""
    probe = f"import importlib.util as util; exit(util.find_spec('{module}') is None)"
    if subprocess.run([tool("python3"), "-c", probe]).returncode != 0:
        pytest.skip(f"needs {module} in python3")
    return tool("python3")


class Lab:
    """One test's runs. Their traces, reports and output go to its folder."""

    def __init__(self, root, gapprof, library, programs, lock_path, folder):
        self.root, self.gapprof, self.library = root, gapprof, library
        self.programs, self.lock_path, self.folder = programs, lock_path, folder

    def line(self, source, text):
        """The place of the first line of a source file that holds the text."""
        (path,) = [*self.root.glob(f"examples/{source}"),
                   *self.root.glob(f"tests/gpu/programs/{source}")]
        numbers = [n for n, line in enumerate(path.read_text().splitlines(), 1) if text in line]
        return source, numbers[0]

    @contextlib.contextmanager
    def gpu(self, alone=False):
        """Tests share the GPU. One whose result depends on timing has it alone."""
        with open(self.lock_path, "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
            yield

    @contextlib.contextmanager
    def started(self, *command, variables=None, alone=False, cwd=None):
        with self.gpu(alone), subprocess.Popen(
                list(map(str, command)), env={**os.environ, **(variables or {})},
                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                cwd=cwd or self.root, errors="replace", start_new_session=True) as process:
            try:
                yield process
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)

    def run(self, *command, status=0, **options):
        with self.started(*command, **options) as process:
            stdout, stderr = process.communicate(timeout=TIMEOUT_S)
        with open(self.folder / "output.log", "a") as log:
            print("$", *command, f"\n{stdout}{stderr}status {process.returncode}", file=log)
        assert status in (None, process.returncode), stderr[-1500:]
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def recorder(self, *flags):
        return [self.gapprof.path, "run", "--no-calibrate", "-o", f"{self.folder}/", *flags, "--"]

    def record(self, *command, flags=(), **options):
        """Under `gapprof run`."""
        return self.run(*self.recorder(*flags), *command, **options)

    def preload(self, **settings):
        """The variables that record a program without `gapprof run`."""
        settings = {"output": f"{self.folder}/", "no_calibrate": 1, **settings}
        return {"LD_PRELOAD": str(self.library),
                **{f"GAPPROF_{name.upper()}": str(value) for name, value in settings.items()}}

    def record_unchanged(self, *command, **options):
        """Records a program, which must print the same checksum as it does untraced."""
        recorded = self.record(*command, **options)
        assert checksum(recorded) == checksum(self.run(*command, **options))
        return recorded

    @property
    def traces(self):
        return sorted(self.folder.glob("*.sqlite"))

    @property
    def trace(self):
        (trace,) = self.traces
        return trace

    def report(self, *flags, complete=True):
        """The JSON report on every trace so far, whose ledgers must add up."""
        report = json.loads(self.gapprof("report", *self.traces, "--format=json", *flags).stdout)
        assert report["health"]["complete"] == complete, report["health"]
        if complete:
            assert report["health"]["dropped_records"] == 0
        if report["health"]["device_activity"]:
            assert_ledgers_add_up(report)
        return report

    def query(self, sql, *parameters):
        with contextlib.closing(sqlite3.connect(self.trace)) as database:
            return database.execute(sql, parameters).fetchall()

    def count(self, rows, *parameters):
        return self.query(f"SELECT count(*) FROM {rows}", *parameters)[0][0]

    def operations_in(self, range_name):
        """How many kernels, copies and memsets came from calls inside an NVTX range."""
        return dict(self.query("""
            SELECT o.kind, count(*) FROM operations o JOIN calls c ON c.id = o.call_id
            JOIN ranges r ON r.name = ? AND c.start_ns BETWEEN r.start_ns AND r.end_ns
            GROUP BY 1""", range_name))
