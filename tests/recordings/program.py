"""A recording that has a binary."""

import re
import subprocess
from dataclasses import replace

import harness
from recordings.scenes import fight
from recordings.writer import PID, Recording


class Program:
    """A real binary, and a recording of its two updates."""

    path = harness.WORKLOADS / "two_globals-clang-O2"  # Debian's compilers give a build id
    BASE = 0x555500000000

    def __init__(self) -> None:
        def output(*command: str) -> str:
            return subprocess.check_output([*command, self.path], text=True)

        self.build_id = re.findall(r"Build ID: (\w+)", output("readelf", "-n"))[0]
        self.segments = re.findall(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) (...)", output("readelf", "-lW"))
        pattern = r"(\w+):\s+lock .*# (\w+) <next_(?:order|session)>"
        self.updates = re.findall(pattern, output("objdump", "-d", "--no-show-raw-insn"))

    def recording(self, name: str, file: int | bytes = 77) -> Recording:
        recording, base = Recording().start(), self.BASE
        for offset, start, size, rights in self.segments:
            offset, start = int(offset, 16), base + int(start, 16)
            span = range(start & -4096, (start + int(size, 16) + 4095) & -4096)
            rights = "r" + "w" * ("W" in rights) + "x" * ("E" in rights)
            recording.mmap(2, PID, span, name, rights, offset & -4096, file)
        for sample in fight():
            ip, address = (base + int(word, 16) for word in self.updates[sample.tid - PID])
            recording.samples([replace(sample, ip=ip, address=address)])
        return recording
