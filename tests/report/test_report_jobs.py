"""Many traces give one report."""

import json
import re
import shutil

import pytest
from written_traces import write_loop, writing


def write_job(folder, ranks, slow_rank=None, passes=20, **meta):
    for rank in range(ranks):
        write_loop(folder / f"gapprof-app-rank{rank}-{100 + rank}.sqlite", passes,
                   host_ns=1_000_000 * (rank == slow_rank),
                   **{"rank": rank, "pid": 100 + rank, "uuid": f"GPU-{rank}", **meta})
    return folder


def test_counts_add_up_and_each_device_keeps_its_ledger(report, gapprof, tmp_path):
    document = report(write_job(tmp_path, 12))
    assert [device["pid"] for device in document["devices"]] == list(range(100, 112))
    assert {site["line"]: site["calls"] for site in document["sites"]}[10] == 12 * 60
    assert [row["count"] for row in document["transfers"]] == [12 * 60, 12 * 20]
    assert [row["instances"] for row in document["ranges"]] == [12 * 20]
    assert document["verdict"]["standout"] == "None of the 12 ranks stands out."
    summary = json.loads(gapprof("summary", tmp_path, "--format", "json").stdout)
    assert summary["api_calls"][0]["count"] == 12 * 80


def test_256_ranks_are_as_short_as_8(gapprof, tmp_path_factory):
    few, many = (gapprof("report", write_job(tmp_path_factory.mktemp("job"), ranks, 5, 4)).stdout
                 for ranks in (8, 256))
    assert many.startswith("256 ranks of app on Test GPU: ")
    assert "on average (longest" in many and "Rank 5 stands out" in many
    assert len(many.splitlines()) <= len(few.splitlines()) + 2


def test_the_page_draws_a_finding_before_and_after_its_fix(gapprof, root, tmp_path):
    for rank in range(2):
        shutil.copy(root / "tests/traces/flux.sqlite", tmp_path / f"{rank}.sqlite")
    assert re.search(r'"predicted": ?\{', gapprof("report", tmp_path, "--format", "html").stdout)


def test_a_trace_that_is_named_twice_counts_once(report, tmp_path):
    write_job(tmp_path, 2)
    assert len(report(tmp_path, next(tmp_path.iterdir()), tmp_path)["processes"]) == 2


@pytest.mark.parametrize("uuid, later_ns, shared",
                         [("GPU-0", 1000, True), ("GPU-1", 1000, False), ("GPU-0", 10**9, False)])
def test_sharing_takes_the_same_gpu_at_the_same_time(report, tmp_path, uuid, later_ns, shared):
    write_loop(tmp_path / "a", origin_unix_ns=10**18)
    write_loop(tmp_path / "b", origin_unix_ns=10**18 + later_ns, uuid=uuid, pid=2)
    assert any("share a GPU" in note for note in report(tmp_path)["health"]["notes"]) == shared


@pytest.mark.parametrize("kept_bytes", [0, 5000])
def test_a_damaged_trace_does_not_lose_the_rest(gapprof, tmp_path, kept_bytes):
    damaged = write_job(tmp_path, 3) / "gapprof-app-rank1-101.sqlite"
    damaged.write_bytes(damaged.read_bytes()[:kept_bytes])
    result = gapprof("report", tmp_path, "--format", "json")
    document = json.loads(result.stdout)
    assert [process["rank"] for process in document["processes"]] == [0, 2]
    assert not document["health"]["complete"]
    assert damaged.name in result.stderr and damaged.name in document["health"]["notes"][-1]


def test_a_process_without_activity_leaves_the_job_complete(report, tmp_path):
    with writing(write_job(tmp_path, 2) / "idle.sqlite"):
        pass
    assert report(tmp_path)["health"]["complete"]


def test_a_note_names_the_rank_that_it_is_about(report, tmp_path):
    write_loop(write_job(tmp_path, 2) / "last.sqlite", rank=2, uuid="GPU-2", complete=0)
    [note] = [note for note in report(tmp_path)["health"]["notes"] if "cut short" in note]
    assert note.startswith("In rank 2: ")


def test_other_files_in_a_folder_get_one_line(gapprof, tmp_path):
    for name in ("a.cu", "b.out", "report.txt"):
        (tmp_path / name).write_text("text")
    assert "holds no gapprof trace" in gapprof("report", tmp_path, status=2).stderr
    [line] = gapprof("report", write_job(tmp_path, 2)).stderr.splitlines()
    assert "skipped 2 files" in line


def test_a_range_that_no_rank_has_is_one_error(gapprof, tmp_path):
    result = gapprof("report", write_job(tmp_path, 5), "--range", "nope", status=2)
    assert len(result.stderr.splitlines()) == 1 and "pass" in result.stderr
