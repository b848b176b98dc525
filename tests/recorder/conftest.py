"""`doubles` runs programs on the test doubles. `cuda` does so too, and then on a real GPU."""

import os
import subprocess
from pathlib import Path

import pytest
from recording import Runner

# Read now, as the tests run without any GAPPROF_ variable.
PREBUILT = os.environ.get("GAPPROF_EXAMPLES")


@pytest.fixture(scope="session")
def toolkit(library, build):
    """The folders of the toolkit that the recorder was built with."""
    target = Path((build / "tests/recorder/toolkit.txt").read_text().strip())
    libraries = next(target.glob("lib*/**/libcudart.so.1[0-9]")).parent
    return {"include": target / "include", "lib": libraries}


@pytest.fixture(scope="session")
def doubles(library, build, tmp_path_factory):
    return Runner(library, build / "tests/recorder",
                  {"LD_LIBRARY_PATH": build / "tests/doubles"}, tmp_path_factory)


@pytest.fixture(scope="session")
def gpu(library, root, tmp_path_factory):
    folder = Path(PREBUILT or tmp_path_factory.mktemp("programs")).resolve()
    if not PREBUILT:
        subprocess.run(["make", "-s", "-j", "-C", root / "tests/gpu/programs", f"OUT={folder}",
                        "scenario", "scenario-shared", "scenario-per-thread"], check=True)
    return Runner(library, folder, {}, tmp_path_factory)


@pytest.fixture(scope="session", params=[
    "doubles", pytest.param("gpu", marks=[pytest.mark.gpu, pytest.mark.unsanitized])])
def cuda(request):
    return request.getfixturevalue(request.param)
