"""The rules on traces of the examples, recorded on a real GPU."""

import contextlib
import json
import sqlite3
from pathlib import Path

import pytest
from example_tables import EXAMPLES, read_table

PITFALLS = [row for row in read_table("answers.tsv") if row["program"] == "pitfalls"]
CLEARING = [row for row in read_table("variants.tsv")
            if row["clears"] != "-" and row["kept"] != "-"]


@pytest.fixture(scope="module", params=[[], ["--range", "timed"]], ids=["default", "timed"])
def window(request):
    """The options that choose a window, and the findings in it of each trace reported so far."""
    return request.param, {}


@pytest.fixture
def findings(gapprof, recorded, window):
    options, reported = window

    def run(name):
        if name not in reported:
            output = gapprof("report", recorded(name), *options, "--format", "json").stdout
            reported[name] = json.loads(output)["findings"]
        return reported[name]
    return run


def fixes_of(finding):
    return {fix["fix"]: fix for fix in finding["fixes"]}


@pytest.mark.parametrize("row", CLEARING, ids=lambda row: f"{row['program']}-{row['variant']}")
def test_an_example_gets_its_rule_and_its_fixed_variant_does_not(findings, row):
    program = Path(row["program"]).stem
    slow = f"{program}-hash" if row["flags"] == "--hash" else program
    assert row["clears"] in [finding["rule"] for finding in findings(slow)]
    fixed = findings(f"{program}-{row['variant']}")
    assert row["clears"] not in [finding["rule"] for finding in fixed]


@pytest.mark.parametrize("row", PITFALLS, ids=lambda row: row["case"])
def test_a_pitfall_leads_with_its_marked_line_and_a_fix_that_works(gapprof, recorded, row):
    output = gapprof("report", recorded(f"pitfalls-{row['case']}"), "--format", "json").stdout
    first = json.loads(output)["findings"][0]
    source = (EXAMPLES / "pitfalls.cu").read_text().splitlines()
    assert any(source[place["line"] - 1].endswith(f"// @{row['case']}")
               for site in first["sites"] for place in (site, *site["callers"])
               if place["file"].endswith("pitfalls.cu"))
    answers = {answer.partition("=")[0] for answer in row["answers"].split(",")}
    assert {first["fixes"][0]["fix"], first["rule"]} & answers


def test_merging_beats_pinning_in_flux(findings):
    first = findings("flux")[0]
    assert first["fixes"][0]["fix"] == "merge"
    assert first["fixes"][0]["low_ns"] > fixes_of(first)["pin"]["high_ns"]


def test_flattening_gains_nothing_in_integrals_and_deferring_ranks_last(findings):
    download, = [finding for finding in findings("integrals") if "flatten" in fixes_of(finding)]
    assert fixes_of(download)["flatten"]["gains_nothing"]
    assert download["fixes"][-1]["fix"] == "defer"
    assert "upload follows" in download["fixes"][-1]["doubt"]


def test_separate_arrays_are_packed(findings):
    assert findings("particles")[0]["fixes"][0]["fix"] == "pack"


def test_pytorch_gets_its_lines_and_its_words(findings):
    first, *others = findings("train")
    assert (first["rule"], first["fixes"][0]["fix"]) == ("pageable-memory", "pin")
    assert first["sites"][0]["file"].endswith("train.py")
    assert "pin_memory" in first["fixes"][0]["change"]
    item, = [finding for finding in others if "defer" in fixes_of(finding)]
    assert ".item()" in fixes_of(item)["defer"]["change"]
    assert "graph" not in fixes_of(item)


def test_a_full_gpu_has_nothing_worth_fixing(gapprof, recorded):
    assert "nothing worth fixing" in gapprof("report", recorded("busy")).stdout


def test_a_sleeping_program_is_promised_no_headline_saving(findings):
    assert [finding["rule"] for finding in findings("camera") if finding["headline"]] == \
        ["host-work"]


def test_a_launch_is_timed_without_its_warm_up(gapprof, recorded):
    trace = recorded("train")
    with contextlib.closing(sqlite3.connect(trace)) as database:
        (mean_us,) = database.execute("SELECT avg(end_ns - start_ns) / 1000 FROM calls "
                                      "WHERE api = 'cudaLaunchKernel'").fetchone()
    assert mean_us > 50  # the first launches load their modules
    report = json.loads(gapprof("report", trace, "--format", "json").stdout)
    (finding,) = [each for each in report["findings"] if each["rule"] == "launch-bound"]
    assert finding["evidence"][0].endswith("launching it takes the host 15 µs.")


@pytest.mark.parametrize("name, fix", [("frames", "overlap"), ("survey", "chunk"),
                                       ("ensemble", "stream")])
def test_independent_passes_keep_their_fix(findings, name, fix):
    first = findings(name)[0]["fixes"][0]
    assert (first["fix"], first["doubt"]) == (fix, None)


def test_an_import_that_may_send_its_result_back_leads_with_the_fix_that_works_either_way(
        gapprof, root, tmp_path):
    gapprof("import", root / "tests/nsys/frames.sqlite", "-o", tmp_path / "frames.sqlite")
    report = json.loads(gapprof("report", tmp_path / "frames.sqlite", "--format", "json").stdout)
    chunk, overlap = report["findings"][0]["fixes"]
    assert (chunk["fix"], chunk["doubt"]) == ("chunk", None)
    assert overlap["fix"] == "overlap" and "has the size of the download" in overlap["doubt"]
