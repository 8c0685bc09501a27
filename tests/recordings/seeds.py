"""Writes small recordings of each form into a directory, as first inputs for the fuzzer."""

import sys
from pathlib import Path

from recordings import spe
from recordings.scenes import fight
from recordings.writer import CODE, HEAP, PID, Recording


def main(directory: Path) -> None:
    packed = Recording().start().samples(fight(count=8))
    packed.records = packed.compressed(packed.records)
    traced = spe.recording(spe.NEOVERSE_N1, version=2).start()
    for cpu in (0, 1):
        operation = spe.Operation(10_000, HEAP + 8 * cpu, "load", pc=CODE, context=PID + cpu)
        spe.add_trace(traced, cpu, bytes(operation) * 3)
    swapped = Recording(order=">").start().samples(fight(count=12))
    for number, one in enumerate([Recording().start().samples(fight(count=12)), swapped, packed, traced]):
        (directory / f"file-{number}").write_bytes(one.file())
        (directory / f"pipe-{number}").write_bytes(one.pipe())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
