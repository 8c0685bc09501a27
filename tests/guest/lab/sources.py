"""Values of data_src, and the counters that a sample with each must add to.

The counters were worked out from perf's reading of each value and the meanings in docs/metrics.md,
not with linewatch's decoder.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Source:
    value: int
    counters: str  # besides `samples`; empty for an operation that touches no memory

    @property
    def is_load(self) -> bool:
        return "loads" in self.counters.split()

    @property
    def is_store(self) -> bool:
        return "stores" in self.counters.split()


def _load(value: int, counters: str) -> Source:
    return Source(value, f"loads {counters}")


def _store(value: int, counters: str) -> Source:
    return Source(value, f"stores {counters}")


INTEL_L1 = _load(0x10268100142, "load_l1_hit")
INTEL_HITM = _load(0x10668800842, "local_hitm")
INTEL_DRAM = _load(0x11A68201042, "load_local_dram load_shared")
INTEL_STORE = _store(0x1E05080144, "store_l1_hit")
INTEL_STORE_MISS = _store(0x1E05080184, "store_l1_miss")

# From public recordings of Ivy Bridge, Skylake-SP, Coffee Lake and Tiger Lake processors.
INTEL_REAL = [
    INTEL_L1,
    INTEL_HITM,
    INTEL_DRAM,
    INTEL_STORE,
    INTEL_STORE_MISS,
    _store(0x5080144, "store_l1_hit"),
    _store(0x5080184, "store_l1_miss"),
    _load(0x68100142, "load_l1_hit"),
    _load(0x68100242, "load_lfb_hit"),
    _load(0x68100442, "load_l2_hit"),
    _load(0x6A100142, "load_l1_hit locked"),
    _load(0x252100142, "load_l1_hit locked tlb_miss"),
    _load(0x268100142, "load_l1_hit"),
    _load(0x26A100142, "load_l1_hit locked"),
    _load(0x668100842, "load_llc_hit"),
    _load(0x668200842, "load_llc_hit"),
    _load(0x1868100242, "load_lfb_hit"),
    _load(0x1A68201042, "load_local_dram load_shared"),
    _load(0x10250100142, "load_l1_hit tlb_miss"),
    _load(0x1026A100142, "load_l1_hit locked"),
    _load(0x10450100442, "load_l2_hit tlb_miss"),
    _load(0x10468100442, "load_l2_hit"),
    _load(0x10650100842, "load_llc_hit tlb_miss"),
    _load(0x10650400842, "load_llc_hit tlb_miss"),
    _load(0x10668080082, "load_miss"),
    _load(0x10668100842, "load_llc_hit"),
    _load(0x10668200842, "load_llc_hit"),
    _load(0x10668400842, "load_llc_hit"),
    _load(0x1066A200842, "load_llc_hit locked"),
    _load(0x1066A400842, "load_llc_hit locked"),
    _load(0x1066A800842, "local_hitm locked"),
    _load(0x11868100242, "load_lfb_hit"),
    _load(0x11A50201042, "load_local_dram load_shared tlb_miss"),
    _load(0x11E68140042, "load_uncached"),
]

# Put together from what the drivers can emit. No recording that we know has these.
INTEL_REMOTE_HITM = _load(0x13668800042, "remote_hitm")
INTEL_REMOTE_FORWARD = _load(0x17668000042, "load_remote_hit")
INTEL_REMOTE_DRAM = _load(0x13A68100042, "load_remote_dram load_exclusive")
INTEL_PMEM = _load(0x11C68200042, "load_pmem")
INTEL_SERVER = [INTEL_REMOTE_HITM, INTEL_REMOTE_FORWARD, INTEL_REMOTE_DRAM, INTEL_PMEM]

# The first is quoted from a hybrid's P-core.
GOLDEN_COVE = [
    _load(0x40268100142, "load_l1_hit blocked_address"),
    _load(0x20268100142, "load_l1_hit blocked_data"),
    _store(0x10468100444, "store_l1_miss"),
]

IBS_L1 = _load(0x229080142, "load_l1_hit")
IBS_STORE = _store(0x229080144, "store_l1_hit")
IBS_NO_MEMORY = Source(0x1E05080021, "")
IBS_HITM = _load(0x629800842, "local_hitm")
IBS_DRAM = _load(0x1A29081042, "load_local_dram load_exclusive")

# Quoted in public reports of AMD processors.
IBS_REAL = [
    IBS_L1,
    IBS_STORE,
    IBS_NO_MEMORY,
    IBS_HITM,
    IBS_DRAM,
    _load(0x1A49081042, "load_local_dram load_exclusive"),
    _store(0x1E29080024, "store_no_level"),
]

# Zen 3 gives this for a line in another core's cache, modified or not.
ZEN3_CACHE = _load(0x81629088842, "load_llc_hit")

ZEN4_FAR_HITM = _load(0x103629810042, "remote_hitm")
ZEN4_CXL = _load(0x1229080002, "load_cxl")
