"""On a real GPU, bursts give each example the first finding that a full trace gives it."""

import re

import pytest

from first_findings import assert_same_first_finding, leading
from gpu_lab import SLOW_EXAMPLES, python_with

pytestmark = pytest.mark.gpu

BURSTS = ["--every", "400ms", "--duration", "150ms"]
LOOP_MS = 1600  # for at least three whole bursts


@pytest.mark.parametrize("row", SLOW_EXAMPLES, ids=lambda row: row["program"])
def test_first_finding(lab, row):
    name, iterations = row["program"], int(row["iterations"])
    program = ([python_with("torch"), f"examples/{name}"] if name.endswith(".py") else
               [lab.programs / name])
    result = lab.record(*program, row["variant"], iterations, alone=True)
    full = lab.report()
    lab.trace.rename(lab.folder / "full.trace")  # out of the next report

    loop_ms = float(re.search(r" ms=(\S+)", result.stdout)[1])
    lab.record(*program, row["variant"], round(iterations * LOOP_MS / loop_ms), flags=BURSTS,
               alone=True)
    over_bursts = lab.report()
    print(name, leading(full)[:1], leading(over_bursts)[:1])  # shown by pytest -rP
    assert len(over_bursts["bursts"]["list"]) >= 3
    assert_same_first_finding(full, over_bursts)
