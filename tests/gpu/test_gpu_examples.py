"""The examples on a real GPU: counts, lines, checksums and ledgers."""

import pytest

from gpu_lab import SLOW_EXAMPLES, calls_by_place, checksum, place, transfer_counts

pytestmark = pytest.mark.gpu

CUDA_EXAMPLES = [row for row in SLOW_EXAMPLES if not row["program"].endswith(".py")]


def assert_flux_calls(lab, report, steps):
    assert calls_by_place(report, "cudaMemcpy") == {
        lab.line("flux.cu", "cudaMemcpy(d_in + a"): 24 * steps,
        lab.line("flux.cu", "cudaMemcpy(out + a"): 8 * steps}
    assert calls_by_place(report, ".*Launch.*") == {lab.line("flux.cu", "flux<<<"): 2 * steps}
    waits = calls_by_place(report, "cudaDeviceSynchronize")
    assert waits[lab.line("flux.cu", "cudaDeviceSynchronize")] == steps


@pytest.mark.parametrize("build_name", ["flux", "flux-shared", "flux-per-thread"])
def test_flux_counts(lab, build_name):
    result = lab.run(lab.programs / build_name, variables=lab.preload(), alone=True)
    report = lab.report()
    assert_flux_calls(lab, report, 9999)
    assert transfer_counts(report) == {"h2d": 239_976, "d2h": 79_992}
    assert lab.count("kernels WHERE name GLOB 'flux(*'") == 19_998
    assert lab.count("operations WHERE call_id IS NULL") == 0

    found = {(finding["rule"], place(site))
             for finding in report["findings"] for site in finding["sites"]}
    assert ("small-transfers", ("flux.cu", 32)) in found
    assert result.stdout.count("\n") == 1
    assert lab.trace.name in result.stderr
    assert "flux.cu:32" in lab.trace.with_suffix(".txt").read_text()
    assert lab.trace.with_suffix(".html").exists()
    lab.trace.unlink()  # too large to keep


def test_host_only(lab):
    lab.record(lab.programs / "flux-shared", "slow", 20, flags=["--host-only"])
    report = lab.report()
    assert not report["health"]["device_activity"]
    assert all(device["idle_ns"] is None for device in report["devices"])
    assert calls_by_place(report, "cudaMemcpy")[("flux.cu", 32)] == 24 * 20


@pytest.mark.parametrize("row", CUDA_EXAMPLES, ids=lambda row: row["program"])
def test_same_checksum(lab, row):
    lab.record_unchanged(lab.programs / row["program"], row["variant"], 10)
    report = lab.report("--range", "timed")
    assert report["devices"][0]["kernel_ns"] > 0
    assert lab.count("operations WHERE call_id IS NULL") == 0


def test_hashing_changes_nothing(lab):
    hashed = lab.record(lab.programs / "lookup", "slow", 50, flags=["--hash"])
    assert checksum(hashed) == checksum(lab.run(lab.programs / "lookup", "hoisted", 50))
    assert "redundant-transfer" in [finding["rule"] for finding in lab.report()["findings"]]


def test_decoder_gaps(lab):
    lab.record(lab.programs / "decoder", "slow", 500, alone=True)
    (device,) = lab.report("--range", "timed")["devices"]
    pairs = {(place(pair["before"]), place(pair["after"])): pair for pair in device["gap_pairs"]}
    symbol, within, upload = (lab.line("decoder.cu", text) for text in (
        "cudaMemcpyToSymbol(", "cudaMemcpy(d_odds", "cudaMemcpy(d_messages"))
    for pair in pairs[symbol, within], pairs[within, upload]:
        assert 400 <= pair["count"] <= 500
        assert 0 < pair["median_ns"] <= pair["p95_ns"]


def test_bulk_is_busy_with_pageable_copies(lab):
    lab.record(lab.programs / "bulk", "slow", 5, alone=True)
    report = lab.report("--range", "timed")
    (device,) = report["devices"]
    assert device["idle_ns"] < 0.1 * device["window_ns"]
    assert device["pageable_copy_ns"] > 0.8 * device["window_ns"]
    first = report["findings"][0]
    assert (first["rule"], first["fixes"][0]["fix"]) == ("pageable-memory", "pin")
    assert place(first["sites"][0]) == lab.line("bulk.cu", "cudaMemcpy(d_data")


def test_a_full_gpu_has_nothing_worth_fixing(lab):
    result = lab.record(lab.programs / "busy", alone=True)
    assert "nothing worth fixing" in result.stderr.lower()


def test_sleep_is_promised_to_no_fix(lab):
    lab.record(lab.programs / "camera", alone=True)
    report = lab.report("--range", "timed")
    (device,) = report["devices"]
    assert device["idle_causes"]["host-waiting"] > 0.8 * device["idle_ns"]
    awake_ns = device["window_ns"] - device["idle_causes"]["host-waiting"]
    fixes = [fix for finding in report["findings"] for fix in finding["fixes"]]
    assert all((fix["saving_ns"] or 0) <= awake_ns for fix in fixes)


@pytest.mark.parametrize("build_name, streams", [("threads", 1), ("threads-per-thread", 8)])
def test_eight_threads(lab, build_name, streams):
    lab.record(lab.programs / build_name, "slow", 1000)
    report = lab.report("--range", "timed")
    assert calls_by_place(report, ".*Launch.*") == {lab.line("threads.cu", "relax<<<"): 8000}
    workers = lab.query("""
        SELECT count(*), min(k.stream) FROM kernels k JOIN calls c ON c.id = k.call_id
        WHERE c.thread NOT IN (SELECT thread FROM ranges) GROUP BY c.thread""")
    assert [kernels for kernels, _ in workers] == [1000] * 8
    assert len({stream for _, stream in workers}) == streams


def test_calibrate(lab):
    with lab.gpu(alone=True):
        printed = lab.gapprof("calibrate").stdout
    assert "pinned" in printed.lower() and "pageable" in printed.lower()
    (lab.folder / "calibration.txt").write_text(printed)

    lab.run(lab.gapprof.path, "run", "-o", f"{lab.folder}/", lab.programs / "flux", "slow", 20)
    assert lab.count("calibration") > 0
    machine = lab.report()["machine"]
    assert machine["calibrated"]
    smallest, largest = machine["bandwidth"][0], machine["bandwidth"][-1]
    assert largest["pinned_up"] > 10 * smallest["pinned_up"]
    assert largest["pinned_up"] > largest["pageable_up"]
