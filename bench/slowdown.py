"""Times each program's timed region under each tool, in shuffled rounds."""

import argparse
import contextlib
import random
import re
import time
from collections.abc import Callable
from functools import partial
from statistics import median

from contenders import WORKLOADS, Tool, Workload, check_trace, run_program
from harness import (Command, Failure, Problems, Resident, Timing, bootstrap_interval, print_table,
                     program_server, script_server, timing_of)

# nsys writes 50 bytes or more for a call. A file with less than this shows that it did not record.
MIN_NSYS_BYTES_A_CALL = 10

Times = dict[str, dict[int, float]]  # in ms, by tool and round


def schedule(tools: list[Tool], options: argparse.Namespace) -> list[tuple[int, Tool]]:
    """Each run with its round. The host drifts, so a tool that runs less often is spread out."""
    order = random.Random(0)
    with_references = {turn * options.runs // options.reference_runs
                       for turn in range(options.reference_runs)}
    return [(turn, tool) for turn in range(options.runs) for tool in order.sample(tools, len(tools))
            if turn in with_references or not tool.reference]


def start_resident(workload: Workload, tool: Tool, options: argparse.Namespace) -> Resident | None:
    """Python and nsys take seconds to start, so they start once."""
    if workload.language == "python":
        server: Command = [*tool.python_flags,
                           *script_server(workload.program, *tool.script_options)]
    elif tool.prefix:
        server = program_server(options.examples / workload.program)
    else:
        return None
    for output in [*tool.nsys_outputs(), *filter(None, [tool.trace])]:
        output.unlink(missing_ok=True)
    return Resident([*tool.prefix, *server], tool.variables)


def check_resident(workload: Workload, tool: Tool, runs: int) -> None:
    if tool.trace:
        check_trace(tool.trace, workload, with_device=True)
    calls = runs * workload.iterations * (workload.calls_each or 1)
    size_bytes = sum(output.stat().st_size for output in tool.nsys_outputs())
    if tool.prefix and size_bytes < calls * MIN_NSYS_BYTES_A_CALL:
        raise Failure(f"it wrote {size_bytes} bytes, too few for {calls} calls")


def time_workload(workload: Workload, tools: list[Tool], options: argparse.Namespace,
                  problems: Problems) -> Times:
    tools = [tool for tool in tools if workload.language in tool.languages]
    timings: dict[str, dict[int, Timing]] = {tool.name: {} for tool in tools}
    residents: dict[str, Resident] = {}

    def attempt(tool: Tool, step: Callable[[Tool], None]) -> None:
        """A tool that fails once is left out, as its figure would not be a fair one."""
        before = problems.count
        if tool.name in timings:
            with problems.noting(f"{workload.program} under {tool.name}"):
                step(tool)
        if problems.count > before:
            del timings[tool.name]

    def start(tool: Tool) -> None:
        if resident := start_resident(workload, tool, options):
            residents[tool.name] = resident
            stack.callback(resident.close)

    def time_once(turn: int, tool: Tool) -> None:
        timing = (residents[tool.name].time("slow", workload.iterations) if tool.name in residents
                  else timing_of(run_program(workload, tool, options)))
        timings[tool.name][turn] = timing
        # At once, so that a benchmark that is cut short leaves its runs, and shows what was slow.
        print(f"{time.strftime('%T')} {workload.program} {tool.name} {timing.ms:.1f} ms",
              flush=True)

    with contextlib.ExitStack() as stack:
        for tool in tools:
            attempt(tool, start)
        staying = [tool for tool in tools if tool.name in residents]
        for tool in staying:
            attempt(tool, lambda tool: residents[tool.name].wait_until_ready())
        for turn, tool in schedule(tools, options):
            attempt(tool, partial(time_once, turn))
    for tool in staying:
        attempt(tool, lambda tool: check_resident(workload, tool, len(timings[tool.name])))
    if len({timing.checksum for runs in timings.values() for timing in runs.values()}) > 1:
        problems.add(f"{workload.program}: the checksums differ")
    return {name: {turn: timing.ms for turn, timing in runs.items()}
            for name, runs in timings.items() if runs}


def points_between(ms: Times, tool: str, other: str, plain: str) -> str:
    """By how many hundredths of the plain run `tool` is slower, with a 90% bootstrap interval.

    Runs are compared within their round, as the host drifts by more than the tools differ.
    """
    if not {tool, other, plain} <= ms.keys():
        return ""
    points = [100 * (own_ms - ms[other][turn]) / ms[plain][turn]
              for turn, own_ms in ms[tool].items()]
    chance = random.Random(0)
    low, high = bootstrap_interval(lambda: median(chance.choices(points, k=len(points))))
    return f"{median(points):+.1f} ({low:+.1f} to {high:+.1f})"


def ratio(ms: Times, tool: Tool) -> str:
    plain = f"plain{tool.build}"
    if tool.name not in ms or plain not in ms:
        return ""
    if tool.name == plain:
        return f"{median(ms[plain].values()):.0f} ms"
    return f"{median(own_ms / ms[plain][turn] for turn, own_ms in ms[tool.name].items()):.2f}×"


def measure_slowdown(tools: list[Tool], options: argparse.Namespace, problems: Problems) -> None:
    results = {f"`{workload.program}`": time_workload(workload, tools, options, problems)
               for workload in WORKLOADS if re.search(options.only, workload.program)}
    print()
    print_table(["Timed region", *(tool.name for tool in tools)],
                [[name, *(ratio(ms, tool) for tool in tools)] for name, ms in results.items()])
    pairs = [("gapprof", "nsys", "plain"), ("gapprof", "plain", "plain"),
             ("host-only", "plain-shared", "plain-shared")]
    print_table(["Points", *(f"{tool} − {other}" for tool, other, _ in pairs)],
                [[name, *(points_between(ms, *pair) for pair in pairs)]
                 for name, ms in results.items()])
