"""The commands that the README and docs/ show print what they are shown to print.

In a ```console block, each `$ gapprof …` command is run if it reads a file of the repository, or
one that an earlier command of that page wrote, or if it needs no trace. The lines up to the next
`$` are its standard output and error. A line of only `…` stands for any number of lines.
"""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
NEEDS_NO_TRACE = {"explain", "--help", "--version"}
NEEDS_A_GPU = {"run", "calibrate"}


def sessions(page):
    """(command, output shown) for each gapprof command on a page."""
    for block in re.findall(r"^```console\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        for entry in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            command, _, shown = entry.partition("\n")
            if command.startswith("gapprof "):
                yield command, shown


def can_run(command, folder):
    words = shlex.split(command, comments=True)[1:]
    if words[0] in NEEDS_A_GPU:
        return "--help" in words
    # A file of the repository that has gone missing must fail the test, not escape it.
    return any(word in NEEDS_NO_TRACE or (folder / word.split("/")[0]).exists()
               for word in words if not word.startswith(("/", ".")))


def lines(text):
    return [line.rstrip() for line in text.strip("\n").splitlines()]


def matches(shown, printed):
    pattern = "".join(r"(?:.*\n)*?" if line.strip() in ("…", "...") else re.escape(line + "\n")
                      for line in lines(shown))
    return re.fullmatch(pattern, "".join(line + "\n" for line in lines(printed))) is not None


PAGES = [page for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]
         if any(can_run(command, ROOT) for command, _ in sessions(page.read_text()))]


@pytest.mark.parametrize("page", PAGES, ids=[page.name for page in PAGES])
def test_page(page, gapprof, tmp_path):
    # Reporting can write to a trace, so the commands get copies.
    for folder in ("examples", "tests"):
        subprocess.run(["cp", "-r", ROOT / folder, tmp_path], check=True)
    environment = {**os.environ, "PATH": f"{gapprof.path.parent}:{os.environ['PATH']}"}

    for command, shown in sessions(page.read_text()):
        if not can_run(command, tmp_path):
            continue
        result = subprocess.run(["bash", "-c", command], cwd=tmp_path, env=environment,
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")
        # A failure that the page shows has a message; a crash may print nothing.
        assert result.returncode in ((0, 1, 2, 3) if lines(shown) else (0,)), \
            f"$ {command}\n{result.stdout}"
        assert matches(shown, result.stdout), f"$ {command}\nnow prints:\n{result.stdout}"


def test_an_ellipsis_stands_for_whole_lines_and_nothing_else_is_forgiven():
    assert matches("idle 79%\n…\nend\n", "idle 79%  \n\nmore\nend\n")
    assert not matches("idle 79%\n…\n", "idle 78%\nmore\n")
    assert not matches("idle 79%\n", "idle 79%\nmore\n")
