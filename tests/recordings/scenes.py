"""Samples with known answers."""

import random

from recordings import writer
from recordings.writer import CODE, HEAP, HITM, PID, STORE, Sample

LOADS = [writer.L1_LOAD, writer.L2_LOAD, writer.LFB_LOAD, writer.L3_LOAD, writer.DRAM_LOAD]
TRANSFERS = [HITM, writer.LOCKED_HITM, writer.REMOTE_HITM]
MIX = LOADS + TRANSFERS + [STORE, STORE, writer.STORE_MISS]


def fight(
    line: int = HEAP,
    offsets: tuple[int, int] = (0, 8),
    start: int = 1000,
    count: int = 40,
    pids: tuple[int, int] | None = None,
    code: int = CODE,
) -> list[Sample]:
    """Two threads, or two processes, that each load and store one offset."""
    samples = []
    for i in range(count):
        side, stores = i % 2, i // 2 % 2
        pid, tid = (pids[side], pids[side]) if pids else (PID, PID + side)
        source, ip = STORE if stores else HITM, code + 32 * side + 4 * stores
        samples.append(Sample(start + i, line + offsets[side], source, tid, 8 * side, pid, ip))
    return samples


def scatter(seed: int, count: int, lines: int, threads: int = 4) -> list[Sample]:
    """Every kind of sample on random lines, of which the first are the busiest."""
    draw = random.Random(seed)
    samples = []
    for i in range(count):
        thread = draw.randrange(threads)
        address = HEAP + 64 * int(lines * draw.random() ** 2) + 8 * draw.randrange(8)
        ip, latency = CODE + 4 * draw.randrange(16), draw.randrange(30, 900)
        source = draw.choice(MIX)
        samples.append(Sample(1000 + i, address, source, PID + thread, thread * 3, PID, ip, latency))
    return samples
