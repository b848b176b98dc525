"""gapprof calibrate where it finds no GPU. tests/gpu/ runs it on one."""

import json
import os
from pathlib import Path

import jsonschema
import pytest


def test_without_a_gpu_it_says_so_and_keeps_nothing(gapprof):
    result = gapprof("calibrate", status=2, env={**os.environ, "CUDA_VISIBLE_DEVICES": ""})
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1 and "cannot calibrate" in result.stderr
    assert not list(Path(os.environ["XDG_CACHE_HOME"]).iterdir())


@pytest.mark.parametrize("device", ["first", "-1", "1.5", ""])
def test_a_device_is_a_number(gapprof, device):
    assert "--device" in gapprof("calibrate", f"--device={device}", status=2).stderr


def test_the_built_in_figures_are_a_calibration(root):
    jsonschema.validate(json.loads((root / "analyzer/calibration/built_in.json").read_text()),
                        json.loads((root / "docs/calibrate.schema.json").read_text()))
