"""gapprof predict, on traces from a real GPU."""

import json
import sqlite3
from contextlib import closing

import jsonschema
import pytest


@pytest.fixture
def predict(gapprof, root):
    schema = json.loads((root / "docs/predict.schema.json").read_text())

    def run(trace, *fixes):
        options = [word for fix in fixes for word in ("--fix", fix)]
        prediction = json.loads(gapprof("predict", trace, *options, "--format", "json").stdout)
        jsonschema.validate(prediction, schema)
        return prediction
    return run


@pytest.fixture
def flux(recorded):
    return recorded("flux")


@pytest.fixture
def report(gapprof, flux):
    return json.loads(gapprof("report", flux, "--format", "json").stdout)


def run_sql(trace, sql):
    with closing(sqlite3.connect(trace)) as database:
        database.executescript(sql)


def test_the_range_bounds_the_predicted_time(predict, flux):
    merged = predict(flux, "merge")
    assert 0 < merged["low_ns"] < merged["predicted_ns"] < merged["high_ns"] \
        < merged["baseline_ns"] < merged["traced_ns"]
    assert merged["saving_ns"] == merged["baseline_ns"] - merged["predicted_ns"]
    assert merged["calibrated"] and merged["complete"]


def test_a_fix_at_one_line_saves_what_the_report_says(predict, flux, report):
    first = report["findings"][0]
    line = first["sites"][0]["line"]
    for place in (f"flux.cu:{line}", f"./flux.cu:{line}", f"{first['sites'][0]['file']}:{line}"):
        there = predict(flux, f"merge@{place}")
        assert there["baseline_ns"] == report["baseline_ns"]
        assert there["saving_ns"] == first["fixes"][0]["saving_ns"]
    everywhere = predict(flux, "merge")["saving_ns"]
    assert there["saving_ns"] < everywhere == predict(flux, "merge@flux.cu")["saving_ns"]


def test_the_line_that_calls_a_helper_is_a_place(gapprof, predict, recorded):
    trace = recorded("lookup")
    report = json.loads(gapprof("report", trace, "--format", "json").stdout)
    site = report["findings"][0]["sites"][0]
    one = predict(trace, f"async@lookup.cu:{site['callers'][0]['line']}")["fixes"][0]["calls"]
    assert 0 < one < predict(trace, f"async@lookup.cu:{site['line']}")["fixes"][0]["calls"]


@pytest.mark.parametrize("typed", ["merge,pin", "merge+pin", "PIN, Merge", "pin merge,"])
def test_fixes_can_be_listed_as_people_write_them(predict, flux, typed):
    assert predict(flux, typed)["predicted_ns"] == predict(flux, "merge", "pin")["predicted_ns"]


def test_the_text_gives_conditions_doubts_and_fixes_that_do_not_apply(gapprof, flux):
    text = " ".join(gapprof("predict", flux, "--fix", "defer,reuse", "--timeline").stdout.split())
    assert "if the host does not need each result" in text
    assert "but an upload follows each download" in text
    assert "reuse finds nothing to change" in text
    assert "As recorded" in text and "As predicted" in text


@pytest.mark.parametrize("options, cause", [
    ([], "name a fix"),
    (["--fix", ""], "name a fix"),
    (["--fix", "marge"], "did you mean merge?"),
    (["--fix", "small-transfers"], "is a rule, not a fix"),
    (["--fix", "pin@flux.cu:1"], "no CUDA call was made at 'flux.cu:1'"),
    (["--fix", "pin@lux.cu"], "no CUDA call was made at 'lux.cu'"),
    (["--fix", "pin@"], "no CUDA call was made at ''"),
    (["--fix", "hoist"], "record with --hash"),
    (["--fix", "pin", "--range", "absent"], "timed"),
])
def test_bad_usage_gets_one_line(gapprof, flux, options, cause):
    result = gapprof("predict", flux, *options, status=2)
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1 and cause in result.stderr


def test_a_host_only_trace_cannot_be_predicted(gapprof, flux):
    run_sql(flux, "DELETE FROM op_events; UPDATE meta SET value = 0 WHERE key = 'device_activity'")
    assert "host-only" in gapprof("predict", flux, "--fix", "merge", status=2).stderr


def test_without_a_calibration_the_range_widens(gapprof, predict, flux):
    calibrated = predict(flux, "merge")
    run_sql(flux, "DELETE FROM calibration")
    built_in = predict(flux, "merge")
    assert not built_in["calibrated"]
    assert built_in["high_ns"] - built_in["low_ns"] > calibrated["high_ns"] - calibrated["low_ns"]
    assert "No calibration" in gapprof("predict", flux, "--fix", "merge").stdout


def test_a_job_takes_as_long_as_its_slowest_process(predict, recorded, tmp_path):
    alone = [predict(recorded(name), "merge") for name in ("flux", "flux-merged")]
    job = predict(tmp_path, "merge")
    for figure in ("baseline_ns", "predicted_ns"):
        assert job[figure] == max(prediction[figure] for prediction in alone)
