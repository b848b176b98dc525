"""gapprof run leaves the command as it is, and finds the recorder wherever it is."""

import os
import pty
import shutil
import signal
import subprocess
import sys

import pytest

pytestmark = [pytest.mark.usefixtures("library"), pytest.mark.unsanitized]

# Takes each signal as it comes, and ends on SIGUSR2.
LISTENER = """
import signal
awaited = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR2}
signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
print("ready", flush=True)
while (number := signal.sigwait(awaited)) != signal.SIGUSR2:
    print(number.name, flush=True)
raise SystemExit(7)
"""


def environment_under(command, *flags, **variables):
    result = subprocess.run([command, "run", *flags, "env", "-0"], env={**os.environ, **variables},
                            capture_output=True, text=True, check=True)
    assert "cannot be preloaded" not in result.stderr
    return dict(entry.split("=", 1) for entry in result.stdout.split("\0") if entry)


def test_input_output_arguments_and_status_are_the_commands(gapprof, tmp_path):
    result = gapprof("run", "sh", "-c", 'cat; echo "$@"; exit 42', "sh", "--help", "-o", "a b",
                     input="in\n", status=42, cwd=tmp_path, env={**os.environ, "TMPDIR": tmp_path})
    assert result.stdout == "in\n--help -o a b\n"
    [line] = result.stderr.splitlines()
    assert "no process here used CUDA" in line
    assert list(tmp_path.iterdir()) == []


def test_a_command_that_cannot_start(gapprof, tmp_path):
    (tmp_path / "data").touch()
    (tmp_path / "app").touch(0o755)
    for command, status, cause in [("./none", 127, "No such file or directory"),
                                   ("./data", 126, "Permission denied"),
                                   ("app", 127, "not on PATH; try ./app")]:
        result = gapprof("run", command, status=status, cwd=tmp_path)
        assert result.stderr == f"gapprof: cannot run {command}: {cause}\n"


def test_a_signal_ends_it_as_in_a_shell(gapprof):
    assert "Killed" in gapprof("run", "sh", "-c", "kill -9 $$", status=137).stderr


def test_inherited_signal_settings_reach_the_command(gapprof):
    def ignore():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    show = ["grep", "^Sig[BI]", "/proc/self/status"]
    plain = subprocess.run(show, preexec_fn=ignore, capture_output=True, text=True)
    assert gapprof("run", *show, preexec_fn=ignore).stdout == plain.stdout
    gapprof("run", "false", preexec_fn=ignore, status=1)


def test_signals_are_passed_on_and_ctrl_c_arrives_once(gapprof):
    keyboard, terminal = pty.openpty()
    with subprocess.Popen(["setsid", "--ctty", gapprof.path, "run", sys.executable, "-c", LISTENER],
                          stdin=terminal, stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout.readline() == "ready\n"
        os.write(keyboard, b"\x03")
        assert run.stdout.readline() == "SIGINT\n"
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            run.send_signal(number)
            assert run.stdout.readline() == f"{number.name}\n"
        run.send_signal(signal.SIGUSR2)
        assert (run.stdout.read(), run.wait()) == ("", 7)
    os.close(keyboard)
    os.close(terminal)


def listening(gapprof, prelude=""):
    run = subprocess.Popen([gapprof.path, "run", sys.executable, "-c", prelude + LISTENER],
                           stdout=subprocess.PIPE, text=True, start_new_session=True)
    assert run.stdout.readline() == "ready\n"
    return run


@pytest.mark.parametrize("prelude", ["", "import os; os.setpgid(0, 0)"], ids=["in", "left"])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_to_the_whole_group_arrives_once(gapprof, number, prelude):
    with listening(gapprof, prelude) as run:
        # While gapprof stands still, a second signal cannot merge with the first.
        run.send_signal(signal.SIGSTOP)
        os.killpg(run.pid, number)
        first = "" if prelude else run.stdout.readline()
        run.send_signal(signal.SIGCONT)
        first = first or run.stdout.readline()
        run.send_signal(signal.SIGUSR2)
        assert (first, run.stdout.read(), run.wait()) == (f"{number.name}\n", "", 7)


def test_signals_are_passed_on_without_cat(gapprof, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    with listening(gapprof) as run:
        run.send_signal(signal.SIGUSR2)
        assert run.wait() == 7


def test_flags_become_variables_and_others_are_kept(gapprof, library):
    seen = environment_under(gapprof.path, "--hash", "--delay", "1.5s", GAPPROF_DELAY="9",
                             LD_PRELOAD="libm.so.6", NVTX_INJECTION64_PATH="/other/tool.so")
    assert (seen["GAPPROF_HASH"], seen["GAPPROF_DELAY"]) == ("1", "1.5s")
    assert seen["LD_PRELOAD"] == f"libm.so.6:{library}"
    assert seen["CUDA_INJECTION64_PATH"] == str(library)
    assert seen["NVTX_INJECTION64_PATH"] == "/other/tool.so"


def test_a_bad_variable_is_refused_before_the_run(gapprof):
    result = gapprof("run", "echo", "ran", env={**os.environ, "GAPPROF_DURATION": "x"}, status=2)
    assert result.stdout == "" and "GAPPROF_DURATION is 'x'" in result.stderr


@pytest.mark.parametrize("name", ["moved", "with space", "with:colon", "with$LIB"])
def test_the_tree_can_be_anywhere(gapprof, library, tmp_path, name):
    tree = tmp_path / name
    moved_library = tree / os.path.relpath(library, gapprof.path.parents[2])
    moved_command = tree / os.path.relpath(gapprof.path, gapprof.path.parents[2])
    for source, target in ((library, moved_library), (gapprof.path, moved_command)):
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
    (tmp_path / "link").symlink_to(moved_command)
    result = subprocess.run([tmp_path / "link", "run", "cat", "/proc/self/maps"], text=True,
                            capture_output=True, env={**os.environ, "TMPDIR": tmp_path})
    assert str(moved_library) in result.stdout
    assert {path.name for path in tmp_path.iterdir()} == {name, "link"}

    moved_library.unlink()
    result = subprocess.run([moved_command, "run", "true"], capture_output=True, text=True)
    assert result.returncode == 2 and "there is no libgapprof.so" in result.stderr


def test_the_manual_lists_every_setting(gapprof, root):
    flags = {word for word in gapprof("run", "--help").stdout.split("Options:")[1].split()
             if word.startswith("--")} - {"--help", "--size"}
    manual = (root / "docs/usage.md").read_text()
    assert "--delay" in flags and {flag for flag in flags if f"`{flag}" not in manual} == set()
