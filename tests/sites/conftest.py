"""Builds small programs against the real cudart, whose calls are recorded though they fail."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"


class Workbench:
    """A folder with copies of the programs, in which they are built, run and reported on."""

    def __init__(self, folder, toolkit, library, gapprof):
        self.folder, self.toolkit, self.library, self.gapprof = folder, toolkit, library, gapprof
        self.cudart = next(toolkit.glob("lib*/libcudart.so"))
        self.trace = folder / "trace.sqlite"
        shutil.copytree(PROGRAMS, folder)

    def run(self, *command, **environment):
        if not shutil.which(command[0]) and not (self.folder / command[0]).exists():
            pytest.skip(f"needs {command[0]}")
        return subprocess.run(command, cwd=self.folder, env={**os.environ, **environment},
                              check=True, timeout=300, stdout=subprocess.PIPE, text=True).stdout

    def build(self, *command):
        linker = "-Xlinker"
        self.run(*command, "-o", "app", f"-L{self.cudart.parent}", "-lcudart",
                 linker, "-rpath", linker, self.cudart.parent)

    def record(self, *command):
        self.run(*(command or ["./app"]), LD_PRELOAD=str(self.library), GAPPROF_NO_REPORT="1",
                 GAPPROF_HOST_ONLY="1", GAPPROF_OUTPUT=str(self.trace))

    def report(self, **options):
        """The JSON report, with its notes as one text and its sites in the order of their size."""
        result = self.gapprof("report", self.trace, "--format", "json", **options)
        report = json.loads(result.stdout)
        return (sorted(report["sites"], key=lambda site: site["bytes"]),
                " ".join(report["health"]["notes"]))

    def lines(self, name, comment):
        text = (PROGRAMS / name).read_text().splitlines()
        return [number for number, line in enumerate(text, 1)
                if f"// {comment}" in line or f"! {comment}" in line]


@pytest.fixture(scope="session")
def toolkit(root):
    nvcc = shutil.which("nvcc")
    for folder in (os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"),
                   nvcc and Path(nvcc).parent.parent, "/usr/local/cuda", root / ".deps/cuda"):
        if folder and any(Path(folder).glob("lib*/libcudart.so")):
            return Path(folder)
    pytest.skip("needs a CUDA toolkit")


@pytest.fixture
def bench(tmp_path, toolkit, library, gapprof):
    return Workbench(tmp_path / "café au lait", toolkit, library, gapprof)
