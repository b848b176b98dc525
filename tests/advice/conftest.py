import shutil

import pytest


@pytest.fixture
def recorded(root, tmp_path):
    """A copy of one of the traces from a real GPU, since reading a trace can add to it."""
    def copy(name):
        return shutil.copy(root / f"tests/traces/{name}.sqlite", tmp_path)
    return copy
