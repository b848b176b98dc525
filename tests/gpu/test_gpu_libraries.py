"""Calls that a library, a compiler's runtime or a graph makes belong to the user's line."""

import pytest

from gpu_lab import calls_by_place, checksum, place, transfer_counts

pytestmark = pytest.mark.gpu

PASSES = 200


def library_functions(report, line):
    return {site["library_function"] for site in report["sites"] if place(site) == line}


def test_cublas(lab):
    lab.record_unchanged(lab.programs / "blas")
    report = lab.report("--range", "timed")
    assert calls_by_place(report, ".*Memcpy.*")[lab.line("blas.cu", "cublasSetVector")] == PASSES
    for function in "cublasSgemm", "cublasSdot":
        line = lab.line("blas.cu", function)
        assert calls_by_place(report, ".*Launch.*")[line] >= PASSES
        assert all(name.startswith(function) for name in library_functions(report, line))


def test_thrust(lab):
    lab.record_unchanged(lab.programs / "vectors")
    report = lab.report("--range", "timed")
    upload, total = lab.line("vectors.cu", "thrust::copy("), lab.line("vectors.cu", "::reduce(")
    assert calls_by_place(report, ".*Memcpy.*") == {upload: PASSES, total: PASSES}
    assert calls_by_place(report, ".*Synchronize")[total] >= PASSES
    assert all("reduce" in name for name in library_functions(report, total))


def test_cufft(lab):
    lab.record_unchanged(lab.programs / "fourier")
    report = lab.report("--range", "timed")
    transform = lab.line("fourier.cu", "cufftExecC2C")
    assert calls_by_place(report, ".*Launch.*").keys() == {transform}
    # cufftExecC2C ends in a jump to cufftXtExec, so only the latter is on the stack.
    assert library_functions(report, transform) in ({"cufftExecC2C"}, {"cufftXtExec"})
    assert transfer_counts(report) == {"h2d": PASSES, "d2h": PASSES}


def test_driver_api(lab):
    assert checksum(lab.record(lab.programs / "driver")) == str(PASSES)
    report = lab.report()
    for api in "cuMemcpyHtoD", "cuLaunchKernel", "cuMemcpyDtoH":
        assert calls_by_place(report, api) == {lab.line("driver.c", api): PASSES}
    assert lab.count("kernels WHERE name = 'increment'") == PASSES


@pytest.mark.parametrize("program, source", [("openacc-c", "openacc.c"),
                                             ("openacc-fortran", "openacc.f90")])
def test_openacc(lab, program, source):
    if not (lab.programs / program).exists():
        pytest.skip("needs `make -C tests/gpu/programs openacc`")
    result = lab.record(lab.programs / program, variables={"ACC_DEVICE_TYPE": "nvidia"})
    assert checksum(result) == str(PASSES)
    report = lab.report()
    assert calls_by_place(report, "cuLaunchKernel") == {lab.line(source, "acc parallel"): PASSES}
    assert transfer_counts(report)["d2h"] == PASSES
    changes = [fix["change"] for finding in report["findings"] for fix in finding["fixes"]]
    assert any("acc data" in change or "data region" in change for change in changes), changes


def test_graph_nodes_belong_to_their_launch(lab):
    lab.record_unchanged(lab.programs / "graphs")
    assert lab.operations_in("timed") == {"kernel": 3 * PASSES, "copy": 2 * PASSES,
                                          "memset": PASSES}
    assert lab.query("""SELECT DISTINCT c.api FROM operations o LEFT JOIN calls c
                        ON c.id = o.call_id WHERE o.kind != 'memset'""") == [("cudaGraphLaunch",)]
    report = lab.report()
    assert transfer_counts(report) == {"h2d": PASSES, "d2h": PASSES}
    # The pause during the capture is no gap between the captured kernels.
    assert report["devices"][0]["idle_causes"]["host-waiting"] < 50e6


def test_events_batches_and_stream_ordered_memory(lab):
    lab.record_unchanged(lab.programs / "events")
    report = lab.report("--range", "timed")
    for api in ("cudaMallocAsync", "cudaMemcpyBatchAsync", "cudaEventRecord",
                "cudaStreamWaitEvent", "cudaFreeAsync"):
        assert list(calls_by_place(report, api).values()) == [PASSES], api
    assert lab.query("SELECT sum(batch_size), sum(bytes) FROM copies WHERE direction = 'h2d'") == \
        [(3 * PASSES, 3 * PASSES * 16384)]
    assert lab.count("kernels") == PASSES
    assert 0 < report["baseline_ns"] <= report["devices"][0]["window_ns"]
