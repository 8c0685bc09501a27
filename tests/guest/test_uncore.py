"""Memory bandwidth, from stand-in controllers that add scripted counts to every open event."""

import json

from guest.lab.product import as_text, serve, top
from guest.lab.profiles import on
from guest.lab.tools import move_data

# PMU, socket, the configs of reads and of writes, and the bytes of a count; 0 where the same traffic
# is counted elsewhere.
CONTROLLERS = {
    "sapphire_rapids": [
        *((f"uncore_imc_{n}", socket, 0xCF05, 0xF005, 64) for n in (0, 1) for socket in (0, 1)),
        ("uncore_imc_free_running_0", 0, 0x20FF, 0x30FF, 0),
    ],
    "alder_lake": [("uncore_imc_free_running_0", 0, 0x20FF, 0x30FF, 64)],
    "zen5": [(f"amd_umc_{n}", 0, 0x10A, 0x20A, 64) for n in (0, 1)],
    "neoverse": [("hisi_sccl1_ddrc0_1", 0, 0x84, 0x83, 32), ("hisi_sccl3_ddrc1", 0, 1, 0, 32)],
}


def move_all(guest):
    """Returns the bytes by socket, controller and direction."""
    moved = {}
    count = 5_000_000_000
    for pmu, socket, reads, writes, size in CONTROLLERS[guest.spec.profile]:
        for direction, config in (("read", reads), ("write", writes)):
            count += 1001
            move_data(guest, pmu, config, count, socket)
            moved[socket, pmu, direction] = count * size
    return {key: amount for key, amount in moved.items() if amount}


def bytes_in(metrics):
    return {
        (int(s.labels["socket"]), s.labels["controller"], s.labels["direction"]): s.value
        for s in metrics.select("linewatch_memory_bytes_total")
    }


@on(*CONTROLLERS)
def test_serve_counts_each_byte_once(guest):
    agent = serve(guest)
    moved = move_all(guest)
    metrics = agent.scrape_until(lambda m: all(bytes_in(m).values()), "the traffic")
    assert bytes_in(metrics) == moved


@on("sapphire_rapids")
def test_top_and_list_show_them(guest):
    with top(guest, "-a") as report:
        moved = move_all(guest)
    assert {(r["socket"], r["pmu"], r["direction"]): r["amount"] for r in report["uncore"]} == moved
    assert "socket 1 reads" in as_text(report)
    rows = json.loads(guest.run("linewatch list --format json"))["uncore"]
    assert [(row["name"], row["pmus"], row["sockets"]) for row in rows] == [
        (name, ["uncore_imc_0", "uncore_imc_1"], [0, 1]) for name in ("cas_count_read", "cas_count_write")
    ]


@on("neoverse")
def test_caches_and_aliases_are_counted_too(guest):
    alias = {"EventName": "Own", "Unit": "hisi_sccl,hha", "ConfigCode": "0x33", "ScaleUnit": "2KiB"}
    aliases = guest.put(json.dumps([alias]))
    agent = serve(guest, "--uncore-aliases", aliases, "--uncore", "own")
    move_data(guest, "hisi_sccl1_l3c0", 0xB8, 700)
    move_data(guest, "hisi_sccl3_hha2", 0x01, 80)
    move_data(guest, "hisi_sccl3_hha2", 0x33, 9)
    name = "linewatch_uncore_events_total"
    metrics = agent.scrape_until(lambda m: m.total(name, event="own"), "the events")
    assert {s.labels["event"]: s.value for s in metrics.select(name)} == {
        "l3c_ref": 700,
        "l3c_hit": 0,
        "rx_outer": 80,
        "rx_sccl": 0,
        "own": 9 * 2048,
    }
