"""Reads the tables that describe the examples."""

import csv
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


def read_table(name):
    with open(EXAMPLES / name, newline="") as table:
        return list(csv.DictReader(table, delimiter="\t"))
