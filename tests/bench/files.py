"""Times `linewatch report` beside `perf c2c report` on generated recordings."""

import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import harness
import numpy
import numpy.typing
from bench import interval
from recordings import writer

Numbers = numpy.typing.NDArray[numpy.int64]

MILLION = 1_000_000
THREADS, SITES, ROUND = 8, 64, 10_000
MIX = {
    writer.L1_LOAD: 0.2,
    writer.LFB_LOAD: 0.15,
    writer.L3_LOAD: 0.1,
    writer.DRAM_LOAD: 0.05,
    writer.HITM: 0.15,
    writer.REMOTE_HITM: 0.05,
    writer.STORE: 0.25,
    writer.STORE_MISS: 0.05,
}
OURS = harness.argv(harness.LINEWATCH, "report", "-i")
PERF = ["perf", "c2c", "report", "--stdio", "--no-source", "-i"]


def rounds(samples: int, lines: int) -> Iterator[Numbers]:
    """Rows of ip, thread, address, latency and source, all of which are independent."""
    draw = numpy.random.default_rng(1)
    for _ in range(samples // ROUND):
        source = draw.choice(list(MIX), size=ROUND, p=list(MIX.values()))
        stores = source >> 2 & 1
        columns = [
            writer.CODE + 4 * (draw.integers(SITES // 2, size=ROUND) * 2 + stores),
            draw.integers(THREADS, size=ROUND),
            writer.HEAP + 8 * draw.integers(8 * lines, size=ROUND),
            draw.integers(30, 900, size=ROUND) * (1 - stores),
            source,
        ]
        yield numpy.stack(columns, axis=1)


def write(path: Path, samples: int, lines: int) -> int:
    """Returns the number of HITMs."""
    recording = writer.Recording().start(threads=THREADS)
    start = b"".join(recording.records)
    before, after = recording.frame(len(start) + samples * 80 + samples // ROUND * 8)
    hitms = 0
    with path.open("wb") as file:
        file.write(before + start)
        for number, drawn in enumerate(rounds(samples, lines)):
            ip, thread, address, latency, source = drawn.T
            columns = [
                numpy.full(ROUND, 9 | 2 << 32 | 80 << 48),
                ip,
                writer.PID | (writer.PID + thread) << 32,
                1000 * (number * ROUND + 1 + numpy.arange(ROUND)),
                address,
                1 + (source >> 2 & 1),
                2 * thread,
                numpy.full(ROUND, 1000),
                latency,
                source,
            ]
            # perf writes one CPU's buffer after another.
            rows = numpy.stack(columns, axis=1)[numpy.argsort(thread, kind="stable")]
            file.write(rows.astype("<u8").tobytes() + recording.record(68, b""))
            hitms += int(numpy.count_nonzero(source >> 23 & 1))
        file.write(after)
    return hitms


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def run(command: list[str], path: Path) -> Cost:
    # A child's peak starts at its parent's, so a small program must be the parent.
    timed = ["time", "-f", "%M", *command, str(path)]
    start = time.perf_counter()
    result = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return Cost(time.perf_counter() - start, int(result.stderr.split()[-1]) / 1024)


def prepare(path: Path, samples: int, lines: int) -> Path:
    hitms = write(path, samples, lines)
    totals = json.loads(subprocess.check_output([*OURS, path, "--format", "json"]))["totals"]
    if (totals["samples"], totals["local_hitm"] + totals["remote_hitm"]) != (samples, hitms):
        raise RuntimeError(f"the report miscounts: {totals}")
    return path


def in_pairs(
    seconds: float, *contenders: tuple[str, list[str], Path]
) -> tuple[interval.Interval, interval.Interval]:
    """The second's time and memory over the first's, from at least three pairs."""
    pairs: list[list[Cost]] = []
    deadline = time.monotonic() + seconds
    while len(pairs) < 3 or time.monotonic() < deadline:
        pairs.append([run(command, path) for _, command, path in contenders])
    for (title, _, _), costs in zip(contenders, zip(*pairs)):
        took = statistics.median(cost.seconds for cost in costs)
        peak = max(cost.megabytes for cost in costs)
        interval.show(title, f"{took:.3f} s, {peak:.0f} MB, in {len(costs)} runs")
    return (
        interval.of_ratio(second.seconds / first.seconds for first, second in pairs),
        interval.of_ratio(second.megabytes / first.megabytes for first, second in pairs),
    )


def measure(seconds: float) -> bool:
    met = []
    with tempfile.TemporaryDirectory() as folder:
        for lines, floor, part in (200_000, 30, 0.4), (500, 10, 0.15):
            print(f"{MILLION:,} samples on {lines:,} lines")
            small = prepare(Path(folder, "small"), MILLION, lines)
            ours = ("linewatch report", OURS, small)
            speed, memory = in_pairs(seconds * part, ours, ("perf c2c report", PERF, small))
            met.append(interval.above("times faster", speed, floor, ".1f"))
            if lines > 500:
                met.append(interval.above("times less memory", memory, 10, ".1f"))
            large = prepare(Path(folder, "large"), 10 * MILLION, lines)
            growth, _ = in_pairs(seconds * 0.15, ours, ("with ten times the samples", OURS, large))
            met.append(interval.at_most("times as long", growth, 12, ".1f"))
    return all(met)
