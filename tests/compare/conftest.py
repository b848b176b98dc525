import json
import shutil
import sqlite3
from contextlib import closing

import jsonschema
import pytest


@pytest.fixture(scope="session")
def as_json(root, gapprof):
    """Runs diff or check, and holds its output to that command's schema."""
    schemas = {path.name: json.loads(path.read_text()) for path in root.glob("docs/*.schema.json")}

    def run(command, *arguments, status=0):
        schema = schemas[f"{command}.schema.json"]
        jsonschema.Draft202012Validator.check_schema(schema)
        resolver = jsonschema.RefResolver(f"{command}.schema.json", schema, store=schemas)
        output = json.loads(gapprof(command, *arguments, "--format", "json", status=status).stdout)
        jsonschema.Draft202012Validator(schema, resolver=resolver).validate(output)
        return output
    return run


@pytest.fixture
def imported(root, gapprof, tmp_path):
    """One of the Nsight Systems exports as a trace."""
    def run(name):
        trace = tmp_path / f"imported-{name}.sqlite"
        gapprof("import", root / f"tests/nsys/{name}.sqlite", "-o", trace)
        return trace
    return run


@pytest.fixture
def recorded(root, tmp_path):
    """A copy of one of the traces from a real GPU."""
    return lambda name: shutil.copy(root / f"tests/traces/{name}.sqlite", tmp_path)


@pytest.fixture
def altered(tmp_path):
    """A copy of a trace after some SQL."""
    def run(trace, sql):
        copy = tmp_path / f"altered-{len(list(tmp_path.iterdir()))}.sqlite"
        shutil.copyfile(trace, copy)
        with closing(sqlite3.connect(copy)) as database:
            database.executescript(sql)
        return copy
    return run
