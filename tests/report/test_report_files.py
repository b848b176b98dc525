"""Where a report goes, and what it may never replace."""

import json
import os
import pty
import resource
import signal
import stat

import pytest
from written_traces import write_loop


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_format_follows_the_name_unless_it_is_given(gapprof, loop, tmp_path):
    for name in ("r.JSON", "r.html", "r.out"):
        assert gapprof("report", loop, "-o", tmp_path / name).stdout == ""
    assert json.loads((tmp_path / "r.JSON").read_text())["format"] == 1
    assert (tmp_path / "r.html").read_text().lower().startswith("<!doctype html")
    assert (tmp_path / "r.out").read_text() == gapprof("report", loop, "-o", "-").stdout
    gapprof("report", loop, "-o", tmp_path / "r.html", "--format", "text")
    assert (tmp_path / "r.html").read_text().startswith("app on Test GPU")


@pytest.mark.parametrize("command", ["report", "summary"])
def test_a_trace_is_never_overwritten(gapprof, loop, tmp_path, command):
    other = write_loop(tmp_path / "other.sqlite")
    (tmp_path / "link").symlink_to(loop)
    before = loop.read_bytes(), other.read_bytes()
    for target in (loop, other, tmp_path / "link"):
        assert "not be overwritten" in gapprof(command, loop, "-o", target, status=2).stderr
    assert (loop.read_bytes(), other.read_bytes()) == before


def test_a_failure_keeps_the_old_file_and_leaves_no_other(gapprof, loop, tmp_path):
    def with_a_full_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    old = tmp_path / "old.txt"
    old.write_text("old")
    gapprof("report", loop, "--range", "nope", "-o", old, status=2)
    result = gapprof("report", loop, "-o", old, status=2, preexec_fn=with_a_full_disk)
    assert f"cannot write {old}" in result.stderr
    assert (old.read_text(), names(tmp_path)) == ("old", ["loop.sqlite", "old.txt"])


def test_write_errors_are_reported(gapprof, loop, tmp_path):
    assert "No such file" in gapprof("report", loop, "-o", tmp_path / "no/r", status=2).stderr
    assert "Is a directory" in gapprof("report", loop, "-o", tmp_path, status=2).stderr
    with open("/dev/full", "w") as full:
        assert "No space" in gapprof("report", loop, stdout=full, status=2).stderr


@pytest.mark.parametrize("mode", [0o600, 0o640])
def test_at_exit_writes_both_reports_as_privately_as_the_trace(gapprof, loop, tmp_path, mode):
    loop.chmod(mode)
    result = gapprof("report", "--at-exit", loop, cwd=tmp_path, umask=0o022)
    assert result.stdout == ""
    assert result.stderr.startswith("gapprof: app on Test GPU: ")
    assert result.stderr.endswith("gapprof: report: loop.txt and loop.html\n")
    assert (tmp_path / "loop.txt").read_text() == gapprof("report", loop, "--all").stdout
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {mode}


def test_at_exit_replaces_no_file(gapprof, loop, tmp_path):
    (tmp_path / "loop.txt").write_text("mine")
    (tmp_path / "loop.html").symlink_to("elsewhere")
    assert "loop.txt exists" in gapprof("report", "--at-exit", loop).stderr
    assert (tmp_path / "loop.txt").read_text() == "mine"
    assert names(tmp_path) == ["loop-2.html", "loop-2.txt", "loop.html", "loop.sqlite", "loop.txt"]


@pytest.mark.parametrize("no_color, coloured", [("", True), ("1", False)])
def test_colour_needs_a_terminal_and_no_objection(gapprof, loop, no_color, coloured):
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    assert "\x1b" not in gapprof("summary", loop, env=environment).stdout
    screen, terminal = pty.openpty()
    gapprof("summary", loop, stdout=terminal, env=environment)
    assert (b"\x1b[" in os.read(screen, 4096)) == coloured
    os.close(screen)
    os.close(terminal)
