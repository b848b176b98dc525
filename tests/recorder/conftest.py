"""`doubles` runs programs on the test doubles. `cuda` does so too, and then on a real GPU."""

import json
import subprocess
from pathlib import Path

import pytest
from recording import Runner

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(scope="session")
def toolkit(library, build):
    """The folders of the toolkit that the recorder was built with."""
    found = json.loads((build / "tests/recorder/toolkit.json").read_text())
    target = Path(found["target"])
    libraries = next(target.glob("lib*/**/libcudart.so.1[0-9]")).parent
    return {"nvcc": Path(found["root"]) / "bin/nvcc", "include": target / "include",
            "lib": libraries}


@pytest.fixture(scope="session")
def doubles(library, build, tmp_path_factory):
    return Runner(library, build / "tests/recorder",
                  {"LD_LIBRARY_PATH": build / "tests/doubles"}, tmp_path_factory)


@pytest.fixture(scope="session")
def gpu(library, root, toolkit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    sources = [PROGRAMS / name for name in ("common.c", "harm.c", "main.c", "work.c", "kernels.cu")]
    shared = ["-cudart", "shared", f"-Xlinker=-rpath,{toolkit['lib']}"]
    per_thread = ["--default-stream", "per-thread", "-DCUDA_API_PER_THREAD_DEFAULT_STREAM=1"]
    builds = {"scenario": [], "scenario-shared": shared, "scenario-per-thread": shared + per_thread}
    compilers = [subprocess.Popen([toolkit["nvcc"], "-O1", "-g", "-arch=native", "-D_GNU_SOURCE",
                                   f"-I{root}", *flags, *sources, "-o", folder / name])
                 for name, flags in builds.items()]
    assert [compiler.wait() for compiler in compilers] == [0] * len(builds)
    return Runner(library, folder, {}, tmp_path_factory)


@pytest.fixture(scope="session", params=[
    "doubles", pytest.param("gpu", marks=[pytest.mark.gpu, pytest.mark.unsanitized])])
def cuda(request):
    return request.getfixturevalue(request.param)
