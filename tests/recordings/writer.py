"""Writes perf.data in each of its forms."""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntFlag
from pathlib import Path

import zstandard

Has = IntFlag(
    "Has",
    "IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER STACK_USER "
    "WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP DATA_PAGE_SIZE "
    "CODE_PAGE_SIZE WEIGHT_STRUCT",
)
BARE = Has.IP | Has.TID | Has.ADDR | Has.DATA_SRC
USUAL = BARE | Has.TIME | Has.ID | Has.CPU | Has.PERIOD | Has.WEIGHT

# Words of data_src from a Skylake server.
L1_LOAD, L2_LOAD, LFB_LOAD, L3_LOAD = 0x268100142, 0x468100442, 0x1868100242, 0x668100842
HITM, LOCKED_HITM, REMOTE_HITM = 0x668800842, 0x66A800842, 0x3668800042
DRAM_LOAD, STORE, STORE_MISS, NOT_MEMORY = 0x1A68201042, 0x5080144, 0x5080184, 0x5080021

KERNEL = 0xFFFFFFFF81000000
CODE = 0x400000
HEAP = 0x7F0000000000
PID = 100


@dataclass(frozen=True)
class Event:
    name: str
    config: int
    type: int = 4
    has: Has = USUAL
    read_format: int = 0
    branch_type: int = 0
    precise: int = 2


LOADS = Event("cpu/mem-loads,ldlat=30/P", 0x1CD)
STORES = Event("cpu/mem-stores/P", 0x82D0)


@dataclass(frozen=True)
class Sample:
    time: int
    address: int
    source: int
    tid: int = PID
    cpu: int = 0
    pid: int = PID
    ip: int = CODE
    latency: int = 100
    period: int = 1000
    cgroup: int = 0
    event: int | None = None  # by default the first for loads, and the last for stores


@dataclass
class Recording:
    events: Sequence[Event] = (LOADS, STORES)
    order: str = "<"
    attr_size: int = 128
    arch: str = "x86_64"
    cpuid: str = "GenuineIntel,6,85,4"
    nodes: Sequence[str] = ("0-7", "8-15")
    pmus: dict[int, str] = field(default_factory=lambda: {4: "cpu"})
    build_ids: dict[str, bytes] = field(default_factory=dict)
    records: list[bytes] = field(default_factory=list)

    def pack(self, form: str, *values: int | bytes) -> bytes:
        return struct.pack(self.order + form, *values)

    def record(self, kind: int, body: bytes, misc: int = 2) -> bytes:
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add(
        self, kind: int, body: bytes, time: int, misc: int = 2, who: tuple[int, int, int] = (0, 0, 0)
    ) -> None:
        """One of the kernel's records. `who` is the pid, tid and CPU of its trailer."""
        ident = self.pack("Q", 1 if time else 0)
        parts = {
            Has.TID: self.pack("ii", *who[:2]),
            Has.TIME: self.pack("Q", time),
            Has.ID: ident,
            Has.STREAM_ID: ident,
            Has.CPU: self.pack("II", who[2], 0),
            Has.IDENTIFIER: ident,
        }
        trailer = b"".join(part for bit, part in parts.items() if bit in self.events[0].has)
        self.records.append(self.record(kind, body + trailer, misc))

    def comm(self, time: int, pid: int, tid: int, name: str, execs: bool = False) -> None:
        self.add(3, self.pack("II", pid, tid) + padded(name), time, execs << 13)

    def fork(self, time: int, pid: int, tid: int, parent: int) -> None:
        self.add(7, self.pack("IIIIQ", pid, parent, tid, parent, time), time)

    def exit(self, time: int, pid: int) -> None:
        self.add(4, self.pack("IIIIQ", pid, 1, pid, 1, time), time)

    def mmap(
        self,
        time: int,
        pid: int,
        span: range,
        name: str = "//anon",
        rights: str = "rw-p",
        offset: int = 0,
        file: int | bytes = 0,
    ) -> None:
        """`file` is an inode or a build id."""
        misc = 2 if "x" in rights else 2 | 1 << 13
        if isinstance(file, bytes):
            identity, misc = self.pack("B3x20s", len(file), file), misc | 1 << 14
        else:
            identity = self.pack("IIQQ", 8 if file else 0, 0, file, 0)
        protection = 1 | 2 * ("w" in rights) | 4 * ("x" in rights)
        body = self.pack("IIQQQ", pid, pid, span.start, span.stop - span.start, offset) + identity
        body += self.pack("II", protection, 1 if "s" in rights else 2) + padded(name)
        self.add(10, body, time, misc)

    def start(self, pid: int = PID, threads: int = 2, time: int = 1) -> "Recording":
        """A process with some code and a heap."""
        self.comm(time, pid, pid, "app", execs=True)
        self.mmap(time, pid, range(CODE, CODE + 0x100000), "/absent/app", "r-xp", file=77)
        self.mmap(time, pid, range(HEAP, HEAP + (1 << 36)))
        for tid in range(pid + 1, pid + threads):
            self.fork(time, pid, tid, pid)
        return self

    def samples(self, samples: Iterable[Sample]) -> "Recording":
        for sample in samples:
            default = len(self.events) - 1 if sample.source & 4 else 0
            index = default if sample.event is None else sample.event
            event = self.events[index]
            parts = self.parts(sample, event, index + 1)
            body = b"".join(part for bit, part in parts.items() if bit in event.has)
            self.records.append(self.record(9, body, 1 if sample.ip >= KERNEL else 2))
        return self

    def parts(self, sample: Sample, event: Event, ident: int) -> dict[Has, bytes]:
        def words(*values: int) -> bytes:
            return self.pack(f"{len(values)}Q", *values)

        count = sample.time % 3
        times = [5] * (event.read_format & 3).bit_count()
        extras = [ident] * bool(event.read_format & 4) + [0] * bool(event.read_format & 16)
        group = [2, *times, *[sample.time, *extras] * 2]
        branches = [count] + [0] * (event.branch_type >> 17 & 1)
        branches += [7] * count * (3 + (event.branch_type >> 19 & 1))
        registers = words(2, 1, 2, 3) if count else words(0)
        return {
            Has.IDENTIFIER: words(ident),
            Has.IP: words(sample.ip),
            Has.TID: self.pack("ii", sample.pid, sample.tid),
            Has.TIME: words(sample.time),
            Has.ADDR: words(sample.address),
            Has.ID: words(ident),
            Has.STREAM_ID: words(ident),
            Has.CPU: self.pack("II", sample.cpu, 0),
            Has.PERIOD: words(sample.period),
            Has.READ: words(*group if event.read_format & 8 else [sample.time, *times, *extras]),
            Has.CALLCHAIN: words(count, *[sample.ip] * count),
            Has.RAW: self.pack("I", 4 + 8 * count) + bytes(4 + 8 * count),
            Has.BRANCH_STACK: words(*branches),
            Has.REGS_USER: registers,
            Has.STACK_USER: words(16, 9, 9, 8) if count else words(0),
            Has.WEIGHT: words(sample.latency),
            Has.WEIGHT_STRUCT: words(sample.latency | 11 << 32 | 12 << 48),
            Has.DATA_SRC: words(sample.source),
            Has.TRANSACTION: words(13),
            Has.REGS_INTR: registers,
            Has.PHYS_ADDR: words(sample.address & 0xFFFFFF),
            Has.CGROUP: words(sample.cgroup),
            Has.DATA_PAGE_SIZE: words(2 << 20),
            Has.CODE_PAGE_SIZE: words(4096),
            Has.AUX: words(0),
        }

    def attr(self, event: Event) -> bytes:
        flags = (1 << 18 | event.precise << 15).to_bytes(8, "little")
        if self.order == ">":
            flags = bytes(int(f"{byte:08b}"[::-1], 2) for byte in flags)
        values = (event.type, self.attr_size, event.config, 1000, event.has, event.read_format)
        attr = self.pack("IIQQQQ", *values) + flags
        attr += self.pack("24xQQIIQ", event.branch_type, 7, 16, 0, 7)
        return attr.ljust(self.attr_size, b"\0")[: self.attr_size]

    def text(self, text: str) -> bytes:
        return self.pack("I", len(padded(text))) + padded(text)

    def features(self) -> dict[int, bytes]:
        def listed(items: Sequence[bytes], head: bytes = b"") -> bytes:
            return self.pack("I", len(items)) + head + b"".join(items)

        ids = [
            self.record(0, self.pack("i20sB3x", -1, value, len(value)) + padded(path), 2 | 1 << 15)
            for path, value in self.build_ids.items()
        ]
        names = [
            self.attr(event) + self.pack("I", 1) + self.text(event.name) + self.pack("Q", i + 1)
            for i, event in enumerate(self.events)
        ]
        nodes = [self.pack("IQQ", i, 9, 9) + self.text(cpus) for i, cpus in enumerate(self.nodes)]
        return {
            2: b"".join(ids),
            3: self.text("host"),
            4: self.text("6.1.0"),
            6: self.text(self.arch),
            7: self.pack("II", 16, 16),
            9: self.text(self.cpuid),
            12: listed(names, self.pack("I", self.attr_size)),
            14: listed(nodes),
            16: listed([self.pack("I", kind) + self.text(pmu) for kind, pmu in self.pmus.items()]),
        }

    def frame(self, size: int, more: dict[int, bytes] | None = None) -> tuple[bytes, bytes]:
        """What a file has before and after so many bytes of records."""
        count = len(self.events)
        ids = self.pack(f"{count}Q", *range(1, count + 1))
        attrs = b"".join(
            self.attr(event) + self.pack("QQ", 104 + 8 * i, 8) for i, event in enumerate(self.events)
        )
        start = 104 + len(ids) + len(attrs)
        features = self.features() | (more or {})
        sections = (104 + len(ids), len(attrs), start, size, 0, 0)
        bits = sum(1 << number for number in features)
        head = self.magic() + self.pack("9Q24x", 104, self.attr_size + 16, *sections, bits)
        table, at = b"", start + size + 16 * len(features)
        for section in features.values():
            table += self.pack("QQ", at, len(section))
            at += len(section)
        return head + ids + attrs, table + b"".join(features.values())

    def magic(self) -> bytes:
        return self.pack("Q", int.from_bytes(b"PERFILE2", "little"))

    def file(self, more: dict[int, bytes] | None = None) -> bytes:
        data = b"".join(self.records)
        before, after = self.frame(len(data), more)
        return before + data + after

    def pipe(self) -> bytes:
        attrs = [self.attr(event) + self.pack("Q", i + 1) for i, event in enumerate(self.events)]
        features = [self.pack("Q", number) + body for number, body in self.features().items()]
        first = [self.record(64, a, 0) for a in attrs] + [self.record(80, f, 0) for f in features]
        return b"".join([self.magic(), self.pack("Q", 16), *first, *self.records])

    def compressed(self, records: Sequence[bytes], kind: int = 81) -> list[bytes]:
        """As one zstd stream, cut so that records straddle the pieces. `kind` is 81 or 83."""
        data = b"".join(records)
        stream = zstandard.ZstdCompressor().compressobj()
        pieces = []
        for at in range(0, len(data), 1500):
            piece = stream.compress(data[at : at + 1500])
            piece += stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
            if kind == 83:
                piece = self.pack("Q", len(piece)) + piece + bytes(-len(piece) % 8)
            pieces += [self.record(kind, piece, 0), self.record(68, b"", 0)]
        return pieces

    def directory(self, path: Path, parts: Sequence[Sequence[bytes]]) -> None:
        """What `perf record --threads` writes. Each part is one thread's records."""
        path.mkdir()
        (path / "data").write_bytes(self.file({24: self.pack("Q", 1)}))
        for number, records in enumerate(parts):
            (path / f"data.{number}").write_bytes(b"".join(records))


def padded(text: str) -> bytes:
    return text.encode() + bytes(8 - len(text.encode()) % 8)
