"""Predictions stay close to the times that the examples' fixed variants took on a real GPU.

An error is in points: the predicted share of the slow run that is left after the fix, minus the
measured share, in percent. The bounds are a little above the errors that README.md's command shows.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import mean, median

import pytest
from example_tables import read_table

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]

MAX_ERROR_POINTS = 10
MAX_MEDIAN_ERROR_POINTS = 3.5
MIN_SHARE_IN_RANGE = 0.8
MAX_MEDIAN_RANGE_POINTS = 20  # or a range could hold every time by being wide
MAX_BASELINE_ERROR_PERCENT = 18


def case_of(row):
    return f"{row['program'].removesuffix('.py')}-{row['iterations']}"


ROWS = read_table("variants.tsv")
MEASURED = {path.stem for path in HERE.glob("*.json")}
FIXES = [f"{case_of(row)} {row['variant']}" for row in ROWS
         if row["fixes"] != "-" and case_of(row) in MEASURED]


@pytest.fixture(scope="module", params=["default", "timed"])
def results(request, gapprof, tmp_path_factory):
    """What bench/accuracy finds for each fixed variant, in one of the two windows."""
    folder = shutil.copytree(HERE, tmp_path_factory.mktemp("accuracy") / "copy")
    output = folder.parent / "results.json"
    run = subprocess.run([sys.executable, ROOT / "bench/accuracy", "evaluate", folder, "--no-rules",
                          "--gapprof", gapprof.path, "--window", request.param, "--json", output],
                         capture_output=True, encoding="utf-8")
    assert run.returncode == 0, run.stdout + run.stderr
    return json.loads(output.read_text())


@pytest.mark.parametrize("fix", FIXES)
def test_the_predicted_saving_is_close(results, fix):
    assert abs(results[fix]["error_points"]) <= MAX_ERROR_POINTS


def test_the_median_error_is_small(results):
    assert median(abs(row["error_points"]) for row in results.values()) <= MAX_MEDIAN_ERROR_POINTS


def test_narrow_ranges_hold_most_measured_times(results):
    assert mean(row["in_range"] for row in results.values()) >= MIN_SHARE_IN_RANGE
    assert median(row["range_points"] for row in results.values()) <= MAX_MEDIAN_RANGE_POINTS


def test_the_estimate_of_the_untraced_slow_run_is_close(results):
    assert {fix: row["baseline_percent"] for fix, row in results.items()
            if abs(row["baseline_percent"]) > MAX_BASELINE_ERROR_PERCENT} == {}


def test_every_measurement_belongs_to_a_row_of_the_table():
    """A change to a row's iterations would otherwise drop its measurement without a word."""
    assert MEASURED <= set(map(case_of, ROWS))
