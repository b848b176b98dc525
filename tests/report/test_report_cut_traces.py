"""Real traces of one steady loop give the same first finding when they are cut into bursts.

Those in recorded/ were made on an H200 with `gapprof run --every 250ms --duration 60ms`.
"""

import re
import shutil
from pathlib import Path

import pytest
from cut_traces import cut, spread
from first_findings import assert_same_first_finding, leading

TESTS = Path(__file__).resolve().parents[1]
SEVERAL_LOOPS = {"classify", "pitfalls-second"}
FEW_PASSES = {"bulk", "bulk-pinned", "bulk-1-slow", "bulk-20-slow"}  # five at most
QUEUED_AT_ONCE = {"busy"}  # all its calls come before its loop's work
TRACES = [trace for folder in ("traces", "accuracy")
          for trace in sorted((TESTS / folder).glob("*.sqlite"))
          if trace.stem not in SEVERAL_LOOPS | FEW_PASSES | QUEUED_AT_ONCE]
MOST_BURSTS = 4


@pytest.mark.parametrize("trace", TRACES, ids=lambda trace: trace.stem)
def test_the_first_finding_is_that_of_the_full_trace(report, tmp_path, trace):
    full = report(copy := shutil.copy(trace, tmp_path))
    loop = full["phases"][full["main_phase"]]
    bursts = spread(loop["spans"][0]["start_ns"], loop["spans"][-1]["end_ns"],
                    max(1, min(MOST_BURSTS, loop["passes"]["count"] // 12)))
    for with_unfinished in (True, False):
        cut_up = report(cut(copy, tmp_path / "cut.sqlite", bursts, with_unfinished=with_unfinished))
        assert cut_up["health"]["complete"]
        assert cut_up["bursts"]["slowdown"] is None
        assert_same_first_finding(full, cut_up)


def test_a_loaders_time_is_only_what_the_bursts_have_seen(gapprof, report, tmp_path):
    full = shutil.copy(TESTS / "traces/classify.sqlite", tmp_path)
    path = cut(full, tmp_path / "cut.sqlite", spread(9.38e9, 11.4e9, 3, 0.85))
    document = report(path)
    loaders = [finding for finding in document["findings"] if finding["rule"] == "data-loader"]
    assert loaders[0]["headline"]
    assert 0 < sum(finding["cost_ns"] for finding in loaders) < sum(
        phase["duration_ns"] for phase in document["phases"])
    shares = re.findall(r"saves up to (\d+)%", gapprof("report", path, "--all").stdout)
    assert 10 < sum(map(int, shares)) < 100


@pytest.mark.parametrize("name, rule, label, bursts, pass_us", [
    ("tracks", "strided-copy", "tracks.cu:34", 4, 260),
    ("rays", "host-work", "workload.h:106", 3, 1437)])
def test_bursts_that_were_recorded_on_a_gpu(report, tmp_path, name, rule, label, bursts, pass_us):
    document = report(shutil.copy(TESTS / f"report/recorded/{name}-bursts.sqlite", tmp_path))
    assert document["health"]["complete"] and not document["health"]["notes"]
    assert leading(document)[0][0][:2] == (rule, label)
    assert [phase["name"] for phase in document["phases"] if phase["kind"] == "loop"] == ["timed"]
    before_cuda, *others = document["bursts"]["list"]
    assert before_cuda["passes"] == 0
    assert [burst["pass_ns"] / 1000 for burst in others] == pytest.approx(
        [pass_us] * bursts, rel=0.07)
    assert document["devices"][0]["idle_causes"]["unknown"] == 0
