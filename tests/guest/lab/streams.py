"""The scripts that several tests play."""

from guest.lab import sources
from guest.lab.profiles import Spec
from guest.lab.script import ARENA, UNMAPPED_CODE, Row
from guest.lab.sources import Source

HOT_LINE = ARENA + 0x1000
COLD_LINES = ARENA + 0x100_0000


def transfer(spec: Spec) -> Source:
    """A load of a line that another core has just written."""
    if spec.profile == "zen3":
        return sources.ZEN3_CACHE
    return sources.IBS_HITM if spec.is_amd else sources.INTEL_HITM


def store(spec: Spec) -> Source:
    return sources.IBS_STORE if spec.is_amd else sources.INTEL_STORE


def dram(spec: Spec) -> Source:
    return sources.IBS_DRAM if spec.is_amd else sources.INTEL_DRAM


def contended(spec: Spec, count: int, line: int = HOT_LINE, gap: int = 8, ip: int = 0) -> list[Row]:
    """Two threads each load and store a word `count` times, `gap` bytes apart."""
    return [
        Row(source, count, cpu, line + gap * cpu, latency=300, ip=ip)
        for cpu in (0, 1)
        for source in (transfer(spec), store(spec))
    ]


def repertoire(spec: Spec) -> list[Source]:
    """The real values of the machine's vendor, and those that only its own kind of core gives."""
    if spec.profile == "zen3":
        return [transfer(spec), *(s for s in sources.IBS_REAL if s != sources.IBS_HITM)]
    if spec.is_amd:
        return [*sources.IBS_REAL, sources.ZEN4_FAR_HITM, sources.ZEN4_CXL]
    own = {
        "skylake": sources.INTEL_SERVER,
        "sapphire_rapids": sources.INTEL_SERVER + sources.GOLDEN_COVE,
        "alder_lake": sources.GOLDEN_COVE,
    }
    return sources.INTEL_REAL + own[spec.profile]


def assorted(values: list[Source], count: int) -> list[Row]:
    """At least `count` operations on both CPUs, each value on a line and with a count of its own."""
    rows = []
    for index, source in enumerate(values):
        for cpu in (0, 1):
            share = count // (2 * len(values)) + 1 + 7 * index + cpu
            address = ARENA + 0x10_0000 * (cpu + 1) + 256 * index
            rows.append(Row(source, share, cpu, address, latency=40 + 5 * index, ip=UNMAPPED_CODE))
    return rows


def mixed(spec: Spec, count: int) -> list[Row]:
    """The machine's whole repertoire around one falsely shared line."""
    return assorted(repertoire(spec), count) + contended(spec, count // 20)
