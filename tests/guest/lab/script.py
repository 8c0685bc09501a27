"""Scripts for the player, and what the stand-in says about a run."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from guest.lab.machine import Guest
from guest.lab.sources import Source

# Where the player maps 256 MB.
ARENA = 0x10_0000_0000
OTHER_CODE = 1
UNMAPPED_CODE = 0x20_0000_0000
KERNEL_CODE = 0xFFFF_FFFF_8100_0000
KERNEL_DATA = 0xFFFF_8880_0100_0000


@dataclass(frozen=True)
class Row:
    """`count` operations of the thread on one CPU, spread evenly over the run."""

    source: Source
    count: int
    cpu: int = 0
    address: int = ARENA
    stride: int = 0  # added to the address after each operation
    latency: int = 100
    period: int = 0  # 0 for the event's own
    ip: int = 0  # 0 for the player's load_word or store_word; or OTHER_CODE
    event: int = 0  # one of Intel's data-address events, or the code of SPE's data source

    def __str__(self) -> str:
        numbers = (self.cpu, self.count, self.stride, self.ip, self.address, self.source.value)
        return " ".join(f"{n:x}" for n in (*numbers, self.period, self.latency, self.event))


def player(guest: Guest, rows: Iterable[Row], **settings: int) -> list[str]:
    """The command that plays the rows. tools/play.cpp lists the settings; `await_` is `await`."""
    script = guest.put("".join(f"{row}\n" for row in rows))
    return ["play", script, *(f"{name.rstrip('_')}={value}" for name, value in settings.items())]


def said(output: str, name: str) -> int:
    """From the player's output: its `pid`, or how many samples the PMU has `taken`."""
    [value] = re.findall(rf"\b{name}=(\d+)", output)
    return int(value)


def play(guest: Guest, rows: Iterable[Row], **settings: int) -> int:
    """Plays the rows, and returns how many samples the PMU took."""
    return said(guest.run(player(guest, rows, **settings)), "taken")


def total(rows: Iterable[Row]) -> int:
    return sum(row.count for row in rows)


def counters(rows: Iterable[Row]) -> dict[str, int]:
    """The counters that the rows' loads and stores must add up to, without those that stay 0."""
    sums: Counter[str] = Counter()
    for row in rows:
        if row.source.counters:
            sums.update(dict.fromkeys(["samples", *row.source.counters.split()], row.count))
    return dict(sums)


def opened_events(guest: Guest) -> list[dict[str, str]]:
    """The events that the stand-in has accepted since the last call, as it logs them."""
    lines = re.findall(r"standin: (pmu=.*)", guest.run("dmesg -c"))
    return [dict(word.split("=") for word in line.split()) for line in lines]
