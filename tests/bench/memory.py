"""The memory of `linewatch serve`, with its per-CPU buffers sized for machines of several sizes."""

import contextlib
import os
import re
import time
from pathlib import Path

import harness
from bench import interval
from workloads.answers import Build

ROUNDS = 3
LOAD = Build("many_objects", "gcc-O2")
BPF_MAP_TYPE_RINGBUF = 27


def budget_megabytes(cpus: int) -> float:
    return 50 + 0.256 * max(0, cpus - 64)


def numbers(text: str) -> dict[str, int]:
    return {key: int(value) for key, value in re.findall(r"^(\w+):\s+(\d+)", text, re.MULTILINE)}


def mappings(pid: int) -> list[tuple[str, dict[str, int]]]:
    """Each mapping's heading, and its figures in KiB."""
    blocks = re.split(r"^(?=[0-9a-f]+-)", Path(f"/proc/{pid}/smaps").read_text(), flags=re.M)
    return [(block.splitlines()[0], numbers(block)) for block in blocks if block]


def resident_bytes(pid: int, keys: tuple[str, ...]) -> int:
    """Without mapped BPF maps and perf rings, which count as the kernel's."""
    own = (sizes for heading, sizes in mappings(pid) if "anon_inode:" not in heading)
    return 1024 * sum(sizes[key] for sizes in own for key in keys)


def kernel_bytes(pid: int) -> int:
    """BPF maps and programs, each once however many descriptors it has, and perf rings."""
    objects = {}
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            info = numbers(path.read_text())
            # Older kernels leave a ring's pages out of memlock.
            ring = info["max_entries"] if info.get("map_type") == BPF_MAP_TYPE_RINGBUF else 0
            if "memlock" in info:
                objects[info.get("map_id"), info.get("prog_id")] = max(info["memlock"], ring)
    rings = (sizes["Size"] for heading, sizes in mappings(pid) if "[perf_event]" in heading)
    return sum(objects.values()) + 1024 * sum(rings)


def held_megabytes(
    agent: harness.Agent, own: Path, metrics: harness.Metrics
) -> tuple[float, float]:
    """The agent's own memory, with its children's private pages; and the kernel's."""
    pid = agent.process.pid
    resident = resident_bytes(pid, ("Rss",))
    for child in set(map(int, (own / "cgroup.procs").read_text().split())) - {pid}:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            resident += resident_bytes(child, ("Private_Clean", "Private_Dirty"))
    # /proc misses a map that only a program holds, and the agent may miss what /proc has.
    kernel = max(kernel_bytes(pid), metrics.total("linewatch_agent_kernel_bytes"))
    return resident / 1e6, kernel / 1e6


def megabytes(watched: Path, cpus: int, seconds: float) -> tuple[float, float]:
    with (
        harness.own_cgroup("agent") as own,
        harness.serve("--cgroup", watched, "--allocate-cpus", cpus, cgroup=own) as agent,
    ):
        time.sleep(seconds)
        harness.wait_for(
            lambda: agent.scrape().select("linewatch_site_samples_total"), "a named finding", 60
        )
        return held_megabytes(agent, own, agent.scrape())


def measure(seconds: float) -> bool:
    present = os.cpu_count() or 1
    sizes = [present, *(cpus for cpus in (64, 256) if cpus > present)]
    results: dict[int, list[tuple[float, float]]] = {cpus: [] for cpus in sizes}
    with harness.own_cgroup("load") as watched:
        with harness.running(LOAD.command(3600 + 2 * seconds), watched):
            for cpus in sizes * ROUNDS:
                results[cpus].append(megabytes(watched, cpus, seconds / len(sizes) / ROUNDS))

    print(f"In MB of a million bytes, after watching {LOAD.name}")
    met = True
    for cpus, rounds in results.items():
        total = interval.of_mean(map(sum, rounds))
        met &= interval.at_most(f"allocated for {cpus} CPUs", total, budget_megabytes(cpus), ".1f")
        for title, part in zip(("resident", "BPF and perf rings"), zip(*rounds)):
            interval.show(f"  {title}", f"{interval.of_mean(part):.1f}")
    return met
