"""Runs train.py, the cuBLAS program and the graph program in turn, to have their work counted.

Usage: counted.py BUILT [FOLDER]. Each runs in an NVTX range of its name. Given a folder, each also
runs under torch.profiler, which writes NAME.json there.
"""
import contextlib
import ctypes
import runpy
import sys
import time
from pathlib import Path

import torch

TRAIN = Path(__file__).parents[3] / "examples/train.py"
MARGIN_S = 0.05  # torch.profiler discards work that seems to lie just outside its window

built = Path(sys.argv[1])
folder = Path(sys.argv[2]) if len(sys.argv) > 2 else None


def run_train():
    sys.argv = [str(TRAIN), "slow", "20"]
    runpy.run_path(str(TRAIN))


def run_library(name):
    ctypes.CDLL(str(built / f"{name}.so")).main(1, (ctypes.c_char_p * 2)(name.encode(), None))


@contextlib.contextmanager
def profiled(name):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        yield
    profile.export_chrome_trace(str(folder / f"{name}.json"))


torch.zeros(1, device="cuda").item()
for name in ("train", "blas", "graphs"):
    with profiled(name) if folder else contextlib.nullcontext(), torch.cuda.nvtx.range(name):
        time.sleep(MARGIN_S)
        if name == "train":
            run_train()
        else:
            run_library(name)
        torch.cuda.synchronize()
        time.sleep(MARGIN_S)
