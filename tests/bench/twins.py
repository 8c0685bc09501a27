"""Shows that each positive's contention is real: its twin, which has it fixed, is faster."""

import dataclasses
import subprocess

from bench import interval
from workloads import answers
from workloads.answers import Build

# The JVM must compile its loops first.
SECONDS = {"java": 0.5}
USUAL_SECONDS = 0.08


def seconds_for(build: Build) -> float:
    return SECONDS.get(build.variant, USUAL_SECONDS)


def speedup(build: Build, twin_first: bool) -> float:
    rates = {}
    for twin in (twin_first, not twin_first):
        command = dataclasses.replace(build, twin=twin).command(seconds_for(build))
        rates[twin] = answers.rate(subprocess.check_output(command, text=True))
    return rates[True] / rates[False]


def measure(seconds: float) -> bool:
    positives = [name for name, lines in answers.ANSWERS.items() if lines]
    ratios: dict[Build, list[float]] = {Build(p, answers.variants(p)[0]): [] for p in positives}
    rounds = max(3, int(seconds / sum(2 * seconds_for(build) for build in ratios)))
    # Each program's pairs are spread over the whole time, as the hypervisor moves the CPUs about.
    for number in range(rounds):
        for build, values in ratios.items():
            values.append(speedup(build, twin_first=number % 2 == 1))
    print(f"The twin's rate of work over the program's, in {rounds} pairs")
    return all([interval.above(b.name, interval.of_ratio(r), 1, ".2f") for b, r in ratios.items()])
