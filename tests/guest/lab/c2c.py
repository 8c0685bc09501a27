"""`perf c2c` as a second judge of a script."""

import re

from guest.lab.machine import Guest

# perf's label for each of our counters.
COUNTERS = {
    "samples": "Total records",
    "locked": "Locked Load/Store Operations",
    "loads": "Load Operations",
    "load_uncached": "Loads - uncacheable",
    "load_io": "Loads - IO",
    "load_miss": "Loads - Miss",
    "load_lfb_hit": "Load Fill Buffer Hit",
    "load_l1_hit": "Load L1D hit",
    "load_l2_hit": "Load L2D hit",
    "load_llc_hit": "Load LLC hit",
    "local_hitm": "Load Local HITM",
    "remote_hitm": "Load Remote HITM",
    "load_remote_hit": "Load Remote HIT",
    "load_local_dram": "Load Local DRAM",
    "load_remote_dram": "Load Remote DRAM",
    "load_exclusive": "Load MESI State Exclusive",
    "load_shared": "Load MESI State Shared",
    "blocked_data": "Load access blocked by data",
    "blocked_address": "Load access blocked by address",
    "stores": "Store Operations",
    "store_uncached": "Store - uncacheable",
    "store_l1_hit": "Store L1D Hit",
    "store_l1_miss": "Store L1D Miss",
    "store_no_level": "Store No available memory level",
    "unparsable": "Unable to parse data source",
}


def c2c_counters(guest: Guest, command: list[str]) -> dict[str, int]:
    """What `perf c2c report --stats` makes of the command, under our names."""
    data = "/tmp/perf.data"
    # The ring holds the whole script, so that perf loses nothing however slowly it runs.
    options = ["-a", "-m", "4096", "--no-buildid", "--no-bpf-event", "--synth=no", "-o", data]
    guest.run(["perf", "c2c", "record", "--", *options, *command])
    text = guest.run(f"perf c2c report --stats --no-source -i {data}; rm {data}")
    return parse_totals(text)


def parse_totals(text: str) -> dict[str, int]:
    totals = text.partition("Global Shared Cache Line")[0]
    stats = dict(re.findall(r"^ +(\S.*?) +: +(\d+)$", totals, re.MULTILINE))
    counters = {name: int(stats[label]) for name, label in COUNTERS.items()}
    # perf prints the sum of these two.
    counters["load_llc_hit"] -= counters["local_hitm"]
    return counters
