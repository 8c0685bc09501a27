"""Writes traces of Arm's Statistical Profiling Extension, and the records that perf puts around."""

import struct
from dataclasses import dataclass

from recordings.writer import CODE, PID, Event, Has, Recording

NEOVERSE_N1, NEOVERSE_V2, AMPERE_ONE, HIP12 = 0x413FD0C1, 0x410FD4F0, 0xC00FAC40, 0x480FD060
UNKNOWN_CORE = 0x481FD010
# Neoverse's data sources.
L1, L2, PEER_CORE, CLUSTER, SYSTEM_CACHE, PEER_CLUSTER, OTHER_CHIP, DRAM = 0, *range(8, 15)
OPERATIONS = {"load": b"\x49\0", "store": b"\x49\1", "atomic": b"\x49\6", "branch": b"\x4a\1"}

PMU = 9
COMMON = Has.IP | Has.TID | Has.TIME | Has.CPU | Has.IDENTIFIER
EVENTS = (
    Event("arm_spe_0/ts_enable=1/", 3 << 33 | 1, PMU, COMMON | Has.DATA_SRC, precise=0),
    Event("dummy:u", 9, 1, COMMON, precise=0),
)
# The counter runs at 25 MHz, and perf's clock began earlier.
TICK, ZERO = 40, 1000


@dataclass(frozen=True)
class Operation:
    time: int | None
    address: int
    kind: str = "load"
    source: int | None = L1
    context: int | None = None
    pc: int = CODE
    latency: int = 100
    events: int = 0x16

    def __bytes__(self) -> bytes:
        level = 0xA0 if self.pc >> 63 else 0x80
        out = struct.pack("<BQ", 0xB0, self.pc % (1 << 56) | level << 56)
        if self.context is not None:
            out += struct.pack("<BI", 0x64, self.context)
        out += OPERATIONS[self.kind]
        form, header = ("<BI", 0x62) if self.events >> 16 else ("<BH", 0x52)
        out += struct.pack(form, header, self.events)
        out += struct.pack("<BHBH", 0x99, 7, 0x98, self.latency)
        if self.kind != "branch":
            out += struct.pack("<BQBH", 0xB2, self.address % (1 << 56), 0x9A, 1)
            out += struct.pack("<BQ", 0xB3, self.address % (1 << 32) | 1 << 63)
        if self.kind in ("load", "atomic") and self.source is not None:
            out += bytes([0x43, self.source])
        out += bytes(self.latency % 3)
        if self.time is None:
            return out + b"\1"
        return out + struct.pack("<BQ", 0x71, (self.time - ZERO) // TICK)


def recording(*cores: int, version: int = 1) -> Recording:
    """`cores` has the main id register of each CPU. Version 1 knows only the first."""
    out = Recording(EVENTS, arch="aarch64", cpuid=f"{cores[0]:#018x}", pmus={PMU: "arm_spe_0"})
    conversion = struct.pack("<5Q2B6x", 20, TICK << 20, ZERO, 0, (1 << 56) - 1, 1, 1)
    words = [PMU, 1]
    if version == 2:
        words = [2, 4, PMU, len(cores)]
        for cpu, core in enumerate(cores):
            words += [0x1010101010101010, cpu, 3, core, PMU, 256]
    info = struct.pack(f"<II{len(words)}Q", 4, 0, *words)
    out.records += [out.record(79, conversion, 0), out.record(70, info, 0)]
    return out


def add_trace(out: Recording, cpu: int, data: bytes, offset: int = 0, tid: int = -1) -> None:
    data += bytes(-len(data) % 8)
    body = struct.pack("<QQQIiiI", len(data), offset, 0, max(cpu, 0), tid, cpu, 0)
    out.records.append(out.record(71, body, 0) + data)


def add_switch(out: Recording, time: int, cpu: int, before: int, after: int, pid: int = PID) -> None:
    """The two records of a switch between threads of one process."""
    out.add(15, struct.pack("<II", pid, after), time, 1 << 13, (pid, before, cpu))
    out.add(15, struct.pack("<II", pid, before), time + 1, 0, (pid, after, cpu))
