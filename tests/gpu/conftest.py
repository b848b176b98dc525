"""Fixtures for the tests that need a GPU. README.md says how to run them."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from gpu_lab import Lab

# Read now, as the tests run without any GAPPROF_ variable.
PREBUILT = os.environ.get("GAPPROF_EXAMPLES")
KEEP = os.environ.get("GAPPROF_KEEP")
NSYS = os.environ.get("GAPPROF_NSYS") or shutil.which("nsys")
CUPTI_12 = os.environ.get("GAPPROF_CUPTI_12")


@pytest.fixture(scope="session")
def common_folder(tmp_path_factory):
    """The same for all of xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session")
def programs(root, build, common_folder):
    """The folder of the built examples and test programs."""
    if PREBUILT:
        return Path(PREBUILT).resolve()
    with open(common_folder / "make.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "-C", root / "tests/gpu/programs",
                        f"OUT={build / 'examples'}"], check=True)
    return build / "examples"


@pytest.fixture
def lab(request, root, gapprof, library, programs, common_folder, tmp_path):
    yield Lab(root, gapprof, library, programs, common_folder / "gpu.lock", tmp_path)
    if KEEP:
        shutil.copytree(tmp_path, Path(KEEP) / request.node.name.removeprefix("test_"),
                        dirs_exist_ok=True)


@pytest.fixture
def nsys():
    return NSYS or pytest.skip("needs nsys on the PATH, or GAPPROF_NSYS")


@pytest.fixture
def cupti_12():
    if not CUPTI_12:
        pytest.skip("needs CUDA 12's libcupti.so in GAPPROF_CUPTI_12")
    return Path(CUPTI_12).resolve()
