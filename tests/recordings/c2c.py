"""Reads the output of `perf c2c report --stdio` under our counters' names."""

import re
from typing import Any

from guest.lab.c2c import parse_totals

COMMAND = ["perf", "c2c", "report", "--stdio", "--no-source", "--show-all", "-f", "-i"]
# The columns of its table of lines, after the share and the sum that it sorts by.
COLUMNS = (
    "local_{0} remote_{0} samples loads stores store_l1_hit store_l1_miss store_no_level "
    "load_lfb_hit load_l1_hit load_l2_hit load_llc_hit local_hitm load_remote_hit remote_hitm "
    "load_local_dram load_remote_dram"
)


def parse_lines(text: str, transfer: str) -> list[tuple[str, dict[str, int]]]:
    """The address and counters of each line with a transfer, which is "hitm" or "peer"."""
    table = text.partition("Shared Data Cache Line Table")[2].partition("Distribution Pareto")[0]
    lines = []
    for address, numbers in re.findall(r"^ +\d+ +(0x\w+) .*% +(.*)$", table, re.MULTILINE):
        transfers, *values = map(int, numbers.split())
        if transfers:
            lines.append((address, dict(zip(COLUMNS.format(transfer).split(), values, strict=True))))
    return lines


def as_perf_counts(ours: dict[str, Any], theirs: dict[str, int]) -> dict[str, int]:
    """Our counters under perf's keys, with the difference that docs/hardware.md lists first."""
    counts = {name: ours.get(name, 0) for name in theirs}
    for name in counts.keys() & {"load_remote_dram", "load_exclusive"}:
        counts[name] += ours.get("remote_hitm", 0)
    return counts


def check_agreement(report: dict[str, Any], text: str, transfer: str = "hitm") -> int:
    """Compares a report made with --show-all --sort. Returns the number of lines."""
    totals, lines = parse_totals(text), parse_lines(text, transfer)
    assert as_perf_counts(report["totals"], totals) == totals
    assert [line["address"] for line in report["lines"]] == [address for address, _ in lines]
    for ours, (address, theirs) in zip(report["lines"], lines):
        # For a line, perf's records and loads are sums of the levels.
        for name in ("samples", "loads"):
            theirs[name] -= ours.get("remote_hitm", 0)
        assert as_perf_counts(ours, theirs) == theirs, address
    return len(lines)
