"""Nothing in the repository, traces included, gives away the machine that it was made on."""

import subprocess

import pytest

from machine_paths import machine_paths

# These two spell out what is looked for.
EXEMPT = {"tests/project/machine_paths.py", "tests/project/test_tracked_files.py"}


def test_no_file_holds_a_build_machines_path(root):
    if not (root / ".git").exists():
        pytest.skip("needs a git checkout")
    names = subprocess.check_output(["git", "ls-files", "-z"], cwd=root, text=True).split("\0")
    found = {name: machine_paths((root / name).read_bytes(), root)
             for name in names if (root / name).is_file() and name not in EXEMPT}
    assert "meson.build" in found
    assert {name: paths for name, paths in found.items() if paths} == {}


def test_paths_are_found_in_text_and_inside_a_databases_rows():
    assert machine_paths(b"cd /src/gapprof/build", "/src/gapprof") == ["/src/gapprof/build"]
    assert machine_paths(b"\0\x17main/home/ci/flux.cu\0", "/src") == ["/home/ci/flux.cu"]
    assert machine_paths(b"/home/user/app.cu and $DIR/work/x", "/src") == []
