"""Imports of real exports give the figures of tests/nsys/README.md."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

EXPORTS = Path(__file__).resolve().parent.parent / "nsys"
TIMES = ["window", "kernel", "copy", "idle"]
COUNTS = ["kernels", "uploads", "downloads"]


def read_table():
    table = {}
    for line in (EXPORTS / "README.md").read_text().splitlines():
        if line.startswith("| `"):
            name, _, *cells = (cell.strip(" `") for cell in line.strip("|").split("|"))
            table[name] = dict(zip(TIMES + COUNTS, (float(c.replace(",", "")) for c in cells)))
    return table


TABLE = read_table()
each_export = pytest.mark.parametrize("name", sorted(p.name for p in EXPORTS.glob("*.sqlite")))


def union_ms(intervals, start, end):
    total = 0
    for first, last in sorted(intervals):
        first, last = max(first, start), min(last, end)
        if last > first:
            total += last - first
            start = last
    return total / 1e6


def figures(window, kernels, copies, memsets):
    """The README's method, on rows of (start, end) that for copies end with the direction."""
    start, end = window
    busy = union_ms([row[:2] for row in kernels + copies + memsets], start, end)
    kernel = union_ms(kernels, start, end)
    directions = [row[2] for row in copies if start <= row[0] < end]
    return {"window": (end - start) / 1e6, "kernel": kernel, "copy": busy - kernel,
            "idle": (end - start) / 1e6 - busy,
            "kernels": sum(start <= row[0] < end for row in kernels),
            "uploads": directions.count("h2d"), "downloads": directions.count("d2h")}


def as_in_table(name, keys=TIMES + COUNTS):
    return pytest.approx({key: TABLE[name][key] for key in keys}, abs=0.00051)


@pytest.fixture
def trace(gapprof, tmp_path, name):
    gapprof("import", EXPORTS / name, "-o", tmp_path / "trace.sqlite")
    return tmp_path / "trace.sqlite"


@each_export
def test_the_table_follows_from_the_export(name):
    with closing(sqlite3.connect((EXPORTS / name).as_uri() + "?mode=ro", uri=True)) as db:
        tables = {row[0] for row in db.execute("SELECT name FROM sqlite_master")}

        def rows(kind, more=""):
            table = "CUPTI_ACTIVITY_KIND_" + kind
            query = f"SELECT start, end {more} FROM {table}"
            return db.execute(query).fetchall() if table in tables else []

        window = db.execute("SELECT start, end FROM NVTX_EVENTS WHERE text = 'timed'").fetchone()
        copies = rows("MEMCPY", ", CASE copyKind WHEN 1 THEN 'h2d' WHEN 2 THEN 'd2h' END")
        assert figures(window, rows("KERNEL"), copies, rows("MEMSET")) == as_in_table(name)


@each_export
def test_the_views_give_the_table(trace, name):
    with closing(sqlite3.connect(trace)) as db:
        def rows(view, more=""):
            return db.execute(f"SELECT start_ns, end_ns {more} FROM {view}").fetchall()

        [window] = rows("ranges WHERE name = 'timed'")
        found = figures(window, rows("kernels"), rows("copies", ", direction"), rows("memsets"))
        assert found == as_in_table(name)
        assert rows("operations WHERE call_id IS NULL") == []


@each_export
def test_the_report_gives_the_table(gapprof, trace, name):
    report = json.loads(gapprof("report", trace, "--range", "timed", "--format", "json").stdout)
    [device] = report["devices"]
    found = {key: device[key + "_ns"] / 1e6 for key in TIMES}
    for key, direction in ("uploads", "h2d"), ("downloads", "d2h"):
        found[key] = sum(t["count"] for t in report["transfers"] if t["direction"] == direction)
    assert found == as_in_table(name, found)
    assert report["health"]["complete"] and report["health"]["dropped_records"] == 0
    assert device["idle_causes"].get("unknown", 0) == 0


@each_export
def test_the_steady_part_has_nearly_the_same_shares(gapprof, trace, name):
    [device] = json.loads(gapprof("report", trace, "--format", "json").stdout)["devices"]
    parts = TIMES[1:]
    found = {key: device[key + "_ns"] / device["window_ns"] for key in parts}
    expected = {key: TABLE[name][key] / TABLE[name]["window"] for key in parts}
    assert found == pytest.approx(expected, abs=0.05)
