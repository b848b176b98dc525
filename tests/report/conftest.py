import json

import jsonschema
import pytest
from written_traces import write_loop


@pytest.fixture(scope="session")
def schema(root):
    document = json.loads((root / "docs/report.schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(document)
    return jsonschema.Draft202012Validator(document)


@pytest.fixture
def report(gapprof, schema):
    """The JSON report, which is held to the schema every time."""
    def run(*arguments):
        document = json.loads(gapprof("report", *arguments, "--format", "json").stdout)
        schema.validate(document)
        return document
    return run


@pytest.fixture
def loop(tmp_path):
    return write_loop(tmp_path / "loop.sqlite")
