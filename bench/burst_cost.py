"""Measures what it costs to leave gapprof on: waiting for a demand, and recording in bursts.

A percent is far less than one run differs from the next. So each way of running has a process that
stays, and their main threads take many short turns on one CPU. They are replaced several times, as
a process can be slow for all of its life.

Bursts of 1 s in 60 are estimated from bursts of 250 ms in 500. Those record for 30 times as much of
the run, and switch 120 times as often, so a thirtieth of what they add is an upper estimate. It is
added to the cost between bursts, which is measured in a process that has had one.
"""

import argparse
import contextlib
import os
import random
import re
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import geometric_mean, mean, median

from contenders import Workload
from harness import Failure, Problems, Resident, bootstrap_interval, print_table, run, script_server

# A shared host's speed changes within a tenth of a second, so a turn takes about 20 ms. That of
# frames or train.py is longer, as each begins with a long set-up.
WORKLOADS = [Workload("launches", 300), Workload("flux", 50), Workload("frames", 40),
             Workload("train.py", 25), Workload("python/masks.py", 80)]
WAYS: dict[str, dict[str, str]] = {
    "plain": {},
    "waiting": {"GAPPROF_CAPTURE": "demand"},
    "between": {"GAPPROF_CAPTURE": "demand"},
    "short": {"GAPPROF_EVERY": "500ms", "GAPPROF_DURATION": "250ms"},
}
SHORT_BURSTS_PER_BURST = 30

Generation = dict[str, list[float]]  # the times of one set of processes in ms, by way


def start(workload: Workload, way: str, options: argparse.Namespace, scratch: Path) -> Resident:
    recorder = {"LD_PRELOAD": str(options.library), "GAPPROF_NO_REPORT": "1",
                "GAPPROF_OUTPUT": str(scratch / f"{way}.sqlite"), **WAYS[way]}
    command = (script_server(workload.program) if workload.language == "python" else
               [sys.executable, "bench/resident.py", options.examples / f"{workload.program}.so"])
    return Resident(command, recorder if WAYS[way] else {})


def close_all(residents: Iterable[Resident]) -> None:
    with ThreadPoolExecutor() as pool:
        pool.map(Resident.close, residents)


def check_traces(scratch: Path) -> None:
    if (scratch / "waiting.sqlite").exists():
        raise Failure("a process that was never asked wrote a trace")
    for way in "between", "short":
        with contextlib.closing(sqlite3.connect(scratch / f"{way}.sqlite")) as database:
            if not database.execute("SELECT 1 FROM kernels WHERE call_id").fetchone():
                raise Failure(f"no kernel was recorded in the bursts ({way})")


def time_generation(workload: Workload, options: argparse.Namespace,
                    order: random.Random) -> Generation:
    times: Generation = {way: [] for way in WAYS}
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        with contextlib.ExitStack() as stack:
            residents = {way: start(workload, way, options, Path(scratch))
                         for way in order.sample(list(WAYS), len(WAYS))}
            stack.callback(close_all, residents.values())
            for resident in residents.values():
                resident.time("slow", workload.iterations)
            asked = residents["between"]
            capture = pool.submit(run, [options.gapprof, "capture", str(asked.process.pid),
                                        "--duration", "1s"])
            while not capture.done():
                asked.time("slow", workload.iterations)
            capture.result()
            cpu = order.choice(sorted(os.sched_getaffinity(0)))
            for resident in residents.values():
                os.sched_setaffinity(resident.process.pid, {cpu})
            end_s = time.monotonic() + options.seconds
            while time.monotonic() < end_s:
                for way in order.sample(list(WAYS), len(WAYS)):
                    times[way].append(residents[way].time("slow", workload.iterations).ms)
        check_traces(Path(scratch))
    print(workload.program, {way: [round(ms, 1) for ms in runs] for way, runs in times.items()},
          flush=True)
    return times


def ratio(generations: list[Generation], way: str) -> float:
    """Turns under short bursts differ by design, so they are averaged. The others have a median."""
    middle = mean if way == "short" else median
    return geometric_mean(middle(own / plain for own, plain in zip(times[way], times["plain"]))
                          for times in generations)


def estimate(generations: list[Generation]) -> float:
    between = ratio(generations, "between")
    return between + (ratio(generations, "short") - between) / SHORT_BURSTS_PER_BURST


def with_interval(generations: list[Generation],
                  figure: Callable[[list[Generation]], float]) -> str:
    """The 90% bootstrap interval, which draws generations and then their turns."""
    chance = random.Random(0)

    def redraw(times: Generation) -> Generation:
        turns = chance.choices(range(len(times["plain"])), k=len(times["plain"]))
        return {way: [runs[turn] for turn in turns] for way, runs in times.items()}

    low, high = bootstrap_interval(lambda: figure(
        [redraw(times) for times in chance.choices(generations, k=len(generations))]))
    return f"{figure(generations):.3f}× ({low:.3f}–{high:.3f})"


def measure_bursts(options: argparse.Namespace, problems: Problems) -> None:
    order = random.Random(0)
    rows = []
    for workload in filter(lambda each: re.search(options.only, each.program), WORKLOADS):
        with problems.noting(workload.program):
            times = [time_generation(workload, options, order) for _ in range(options.generations)]
            rows.append([f"`{Path(workload.program).name}`",
                         with_interval(times, lambda drawn: ratio(drawn, "waiting")),
                         with_interval(times, lambda drawn: ratio(drawn, "between")),
                         f"{ratio(times, 'short'):.2f}×", with_interval(times, estimate)])
    print_table(["Program", "Waiting for a demand", "Between bursts", "250 ms in 500",
                 "1 s in 60, estimated"], rows)
