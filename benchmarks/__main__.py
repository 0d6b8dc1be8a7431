"""Every benchmark, or those that are named. Exits with 1 if a target is missed."""

import argparse
import subprocess
import sys

from . import recorded

NAMES = (
    "kernels",
    "pipeline",
    "accuracy",
    "campaign",
    "parts",
    "papers",
    "commands",
    "live",
    "window",
)
_TAKE_FOLDERS = ("pipeline", "accuracy")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    recorded.add_options(parser)
    options = vars(parser.parse_args())
    names = options.pop("names") or NAMES
    folders = [f"--{key}={folder}" for key, folder in options.items() if folder]
    if unknown := set(names) - set(NAMES):
        parser.error(f"no benchmark is named {', '.join(sorted(unknown))}")

    missed = False
    for name in names:
        print(f"\n## {name}\n", flush=True)
        # Each has a process to itself, so that none inherits another's memory or threads.
        command = [sys.executable, "-m", f"benchmarks.{name}", *folders * (name in _TAKE_FOLDERS)]
        missed |= subprocess.run(command).returncode != 0
    return missed


if __name__ == "__main__":
    sys.exit(main())
