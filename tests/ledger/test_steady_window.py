"""Without --range, the steady window finds each real run's timed loop."""

import json
from pathlib import Path

import pytest

EXPORTS = sorted((Path(__file__).resolve().parents[1] / "nsys").glob("*.sqlite"))
PARTS = ("kernel_ns", "copy_ns", "idle_ns")


@pytest.mark.parametrize("export", EXPORTS, ids=[export.stem for export in EXPORTS])
def test_shares_are_those_of_the_timed_range(gapprof, export, tmp_path):
    trace = tmp_path / "trace.sqlite"
    gapprof("import", export, "-o", trace)

    def ledger(*scope):
        report = gapprof("report", trace, "--format", "json", *scope)
        (device,) = json.loads(report.stdout)["devices"]
        assert sum(device[part] for part in PARTS) == device["window_ns"]
        assert sum(device["idle_causes"].values()) == device["idle_ns"]
        return device

    steady, timed = ledger(), ledger("--range", "timed")
    assert steady["window_ns"] > 0.95 * timed["window_ns"]
    for part in PARTS:
        assert steady[part] / steady["window_ns"] == \
            pytest.approx(timed[part] / timed["window_ns"], abs=0.02)
