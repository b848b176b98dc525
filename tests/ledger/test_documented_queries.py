"""Every ```sql block in the README and docs/ gives rows on a real trace."""

import contextlib
import re
import shutil
import sqlite3
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
QUERIES = {f"{page.name}-{number}": query
           for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]
           for number, query in enumerate(
               re.findall(r"^```sql\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL), 1)}


@pytest.mark.parametrize("name", QUERIES)
def test_query_gives_rows(name, tmp_path):
    statements = [text for text in re.split(r";\s*\n", QUERIES[name]) if text.strip()]
    assert statements
    trace = shutil.copy(ROOT / "tests/traces/flux.sqlite", tmp_path)
    with contextlib.closing(sqlite3.connect(trace)) as db:
        for statement in statements:
            # A sum over nothing still gives a row, of nulls.
            assert any(None not in row for row in db.execute(statement)), statement
