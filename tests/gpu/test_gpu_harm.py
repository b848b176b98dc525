"""With a real driver and CUPTI, a program behaves under gapprof as it does without."""

import pytest

from gpu_lab import calls_by_place, checksum, transfer_counts

pytestmark = pytest.mark.gpu


def test_under_nsys(lab, nsys):
    program = [lab.programs / "flux-shared", "slow", 20]
    variables = ",".join(f"{name}={value}" for name, value in lab.preload().items())
    # Where nsys lacks its importer, its own status is a failure.
    result = lab.run(nsys, "profile", "-t", "cuda", "-s", "none", "-e", variables,
                     "-o", lab.folder / "peer", *program, status=None)
    assert checksum(result) == checksum(lab.run(*program))
    assert "gapprof" in result.stdout + result.stderr
    report = lab.report()
    assert not report["health"]["device_activity"]
    assert calls_by_place(report, "cudaMemcpy")[("flux.cu", 32)] == 24 * 20
    (peer,) = lab.folder.glob("peer.*")
    peer.unlink()  # it holds the environment


def test_cupti_of_cuda_12(lab, cupti_12):
    """CUPTI may refuse a newer driver. Then the program still runs, and a warning says so."""
    program = [lab.programs / "flux-shared", "slow", 20]
    result = lab.record(*program, flags=["--cupti", cupti_12])
    assert checksum(result) == checksum(lab.run(*program))
    report = lab.report()
    assert calls_by_place(report, "cudaMemcpy")[("flux.cu", 32)] == 24 * 20
    if report["health"]["device_activity"]:
        assert lab.query("SELECT value < 130000 FROM meta WHERE key = 'cupti_version'") == [(1,)]
        assert transfer_counts(report) == {"h2d": 24 * 20, "d2h": 8 * 20}
    else:
        assert "CUPTI" in result.stderr


def test_unwritable_output(lab):
    program = [lab.programs / "flux", "slow", 20]
    (lab.folder / "file").touch()
    result = lab.run(*program, variables=lab.preload(output=lab.folder / "file/trace.sqlite"))
    assert checksum(result) == checksum(lab.run(*program))
    assert result.stderr.count("\n") == 1 and "file/trace.sqlite" in result.stderr
