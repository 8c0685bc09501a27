"""How long the commands take that have nothing to do."""

import subprocess
import time

import harness
from bench import interval

# Each with perf's nearest, and its limit in milliseconds.
COMMANDS = [
    ("run -- true", "record -q -e cpu-clock --no-bpf-event -o /dev/null -- true", 150),
    ("list", "list sw", 20),
    ("--help", "--help", 20),
]


def milliseconds(program: harness.Argument, words: str) -> float:
    start = time.perf_counter()
    subprocess.run(harness.argv(program, *words.split()), capture_output=True, check=True)
    return 1000 * (time.perf_counter() - start)


def measure(seconds: float) -> bool:
    met = True
    for ours, theirs, limit in COMMANDS:
        pairs = [
            (milliseconds(harness.LINEWATCH, ours), milliseconds("perf", theirs))
            for _ in range(round(seconds / 2))
        ]
        took = interval.of_mean(our for our, _ in pairs)
        met &= interval.at_most(f"linewatch {ours}, in ms", took, limit, ".1f")
        interval.show(f"  perf {theirs.split()[0]}", f"{interval.of_mean(their for _, their in pairs):.1f}")
    return met
