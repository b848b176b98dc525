"""Imports PyTorch once, then runs a script for each line of arguments on standard input."""

import argparse
import contextlib
import importlib
import io
import runpy
import sys


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("script")
    parser.add_argument("--profile", action="store_true", help="under torch.profiler, with stacks")
    options = parser.parse_args()
    torch = importlib.import_module("torch")
    importlib.import_module("torch._dynamo")  # else the first optimizer would, for seconds
    print("ready", flush=True)

    for line in sys.stdin:
        sys.argv = [options.script, *line.split()]
        output = io.StringIO()  # held back until the profiler has stopped and all is quiet
        with contextlib.ExitStack() as stack:
            stack.enter_context(contextlib.redirect_stdout(output))
            if options.profile:
                stack.enter_context(torch.profiler.profile(with_stack=True))
            runpy.run_path(options.script)
        print(output.getvalue(), end="", flush=True)


if __name__ == "__main__":
    main()
