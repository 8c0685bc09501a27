"""Scores linewatch, at its default settings, on every build of every workload."""

import argparse
import functools
import subprocess
import sys
from fnmatch import fnmatch

from workloads import answers, observe
from workloads.answers import Build
from workloads.score import Figure, Score, is_ranked, score_run

KINDS = ("positive", "negative", "twin")
EXAMPLES = """examples:
  scripts/bench grid                                  # five runs of everything
  scripts/bench grid --runs 1 --variant '*-O0' 'shared_*'
  scripts/bench grid --serve --runs 1 --kind positive"""


def kind_of(build: Build) -> str:
    return "twin" if build.twin else "positive" if build.lines else "negative"


def matches(name: str, patterns: list[str] | None) -> bool:
    return not patterns or any(fnmatch(name, pattern) for pattern in patterns)


def trial(build: Build, serve: bool, seconds: float | None) -> Score:
    if serve:
        findings = observe.under_serve(build, seconds or 60, functools.partial(is_ranked, build))
    else:
        findings = observe.under_run(build, seconds or 2)
    return score_run(build, findings)


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="scripts/bench grid",
        description=__doc__,
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("programs", nargs="*", help="names or patterns; all by default")
    parser.add_argument("--variant", action="append", help="such as gcc-O2 or 'clang-*'")
    parser.add_argument("--kind", action="append", choices=KINDS)
    parser.add_argument("--runs", type=int, default=5, help="of each build; 5 by default")
    parser.add_argument("--serve", action="store_true", help="read the /metrics of serve")
    parser.add_argument("--seconds", type=float, help="of each run: 2, or with --serve up to 60")
    options = parser.parse_args()
    builds = [
        build
        for build in answers.builds()
        if matches(build.program, options.programs)
        and matches(build.variant, options.variant)
        and matches(kind_of(build), options.kind)
    ]
    if not builds or options.runs < 1:
        parser.error(f"nothing is selected; the programs are {', '.join(answers.ANSWERS)}")

    total = Score()
    failures = 0
    for run in range(1, options.runs + 1):
        for build in builds:
            try:
                score = trial(build, options.serve, options.seconds)
            except (RuntimeError, OSError, subprocess.TimeoutExpired) as error:
                failures += 1
                outcome = f"FAILED: {error}"
            else:
                total.add(score)
                outcome = " ".join(sorted({kind.name.lower() for kind, _ in score.misses}))
                outcome = f"missed: {outcome}" if outcome else "ok"
            print(f"run {run}  {build.name:32} {outcome}", file=sys.stderr)

    print(*(total.explain(figure) for figure in Figure), sep="\n")
    if failures:
        print(f"runs that failed and are in no figure: {failures}")
    return int(failures > 0 or not all(total.meets(figure) for figure in Figure))


if __name__ == "__main__":
    sys.exit(main())
