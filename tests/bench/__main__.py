"""Measures what linewatch costs, with 95% confidence intervals. It needs an idle machine."""

import argparse
import signal
import subprocess
import sys

from bench import churn, faults, files, fleet, hardware, large_dwarf, memory, profile, run, start, twins

BENCHMARKS = {
    "twins": twins.measure,
    "serve": fleet.measure,
    "run": run.measure,
    "memory": memory.measure,
    "dwarf": large_dwarf.measure,
    "files": files.measure,
    "hardware": hardware.measure,
    "profile": profile.measure,
    "start": start.measure,
    "faults": faults.measure,
    "churn": churn.measure,
    "soak": churn.soak,
}


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description=__doc__,
        epilog="`scripts/bench grid` scores the verdicts and names; it has its own --help.",
    )
    parser.add_argument("names", nargs="*", help=f"of {', '.join(BENCHMARKS)}; by default all but the last")
    parser.add_argument("--seconds", type=float, default=60, help="for each; about 60 by default")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"no benchmark {', '.join(unknown)}; choose from {', '.join(BENCHMARKS)}")
    if options.seconds < 10:
        parser.error("--seconds must be 10 or more")

    # So that the programs and cgroups of a benchmark go with it.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    missed = []
    for name in options.names or list(BENCHMARKS)[:-1]:
        print(f"\n== {name}", flush=True)
        try:
            met = BENCHMARKS[name](options.seconds)
        except (RuntimeError, OSError, subprocess.SubprocessError) as error:
            print(f"failed: {error}")
            met = False
        if not met:
            missed.append(name)
    print(f"\nNot met: {', '.join(missed)}" if missed else "\nEvery target is met.")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
