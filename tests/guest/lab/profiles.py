"""The processors that the stand-in can play, and the machines that tests ask for."""

import os
from dataclasses import dataclass, replace

import pytest

# What /proc/cpuinfo says: vendor, family and model.
PROCESSORS = {
    "skylake": ("GenuineIntel", 6, 0x55),
    "sapphire_rapids": ("GenuineIntel", 6, 0x8F),
    "alder_lake": ("GenuineIntel", 6, 0x97),
    "zen3": ("AuthenticAMD", 0x19, 0x01),
    "zen4": ("AuthenticAMD", 0x19, 0x11),
    "zen5": ("AuthenticAMD", 0x1A, 0x02),
    "zen5_ldlat": ("AuthenticAMD", 0x1A, 0x02),
    "zen5_ldst": ("AuthenticAMD", 0x1A, 0x02),
    "zen5_ldlat_ldst": ("AuthenticAMD", 0x1A, 0x02),
    "neoverse": ("GenuineIntel", 6, 0x55),  # Arm's PMUs, under an x86 kernel
}
X86 = [name for name in PROCESSORS if name != "neoverse"]


@dataclass(frozen=True)
class Spec:
    """One kind of guest."""

    kernel: str
    profile: str = ""  # without one there is no PMU, as in most cloud VMs
    cgroups: str = "v2"  # or "v1", or "hybrid"
    boot_options: str = ""
    architecture: str = "amd64"  # or "arm64"
    megabytes: int = 1024

    def __str__(self) -> str:
        parts = [self.profile or "no_pmu", self.kernel, self.cgroups, self.boot_options]
        return "-".join(part for part in parts if part) + ("-arm64" if self.is_arm else "")

    @property
    def is_arm(self) -> bool:
        return self.architecture == "arm64"

    @property
    def is_amd(self) -> bool:
        return self.profile.startswith("zen")

    @property
    def sockets(self) -> int:
        return 2 if self.profile == "sapphire_rapids" else 1

    @property
    def qemu_cpu(self) -> str:
        vendor, family, model = PROCESSORS[self.profile or "skylake"]
        return f"Nehalem,vendor={vendor},family={family},model={model}"


# The default run boots each of these once. Every processor is among them, and both kernels with
# each vendor and with none.
MACHINES = {
    "skylake": Spec("6.12", "skylake"),
    "sapphire_rapids": Spec("6.1", "sapphire_rapids", cgroups="hybrid"),
    "alder_lake": Spec("6.12", "alder_lake"),
    "zen3": Spec("6.12", "zen3", cgroups="v1"),
    "zen4": Spec("6.1", "zen4"),
    "zen5": Spec("6.12", "zen5"),
    "zen5_ldlat": Spec("6.1", "zen5_ldlat"),
    "zen5_ldst": Spec("6.1", "zen5_ldst"),
    "zen5_ldlat_ldst": Spec("6.12", "zen5_ldlat_ldst"),
    "neoverse": Spec("6.12", "neoverse"),
    "arm64": Spec("6.12", "neoverse", architecture="arm64"),  # only for scripts/build-arm64
    "nohz_full": Spec("6.1", "skylake", boot_options="nohz_full=1"),
    "no_pmu": Spec("6.12", boot_options="nohz_full=1"),
}

# Puts every machine on each of these kernels instead.
KERNELS = os.environ.get("LINEWATCH_GUEST_KERNELS", "").replace(",", " ").split()


def in_the_grid(*names: str) -> tuple[str, ...]:
    """These machines, but only in a run that names its kernels: for tests that take long."""
    return names if KERNELS else ()


def on_specs(*specs: Spec) -> pytest.MarkDecorator:
    unbuilt = pytest.mark.skipif(
        "LINEWATCH_GUEST_ARM64" not in os.environ, reason="`scripts/build-arm64 --test` runs it"
    )
    cases = [pytest.param(spec, marks=[unbuilt] if spec.is_arm else []) for spec in specs]
    return pytest.mark.parametrize("guest", cases, indirect=True, ids=str)


def on(*names: str) -> pytest.MarkDecorator:
    """Runs a test on each of these MACHINES, which it gets as the fixture `guest`."""
    machines = [MACHINES[name] for name in names]
    specs = [
        replace(spec, kernel=kernel) for spec in machines for kernel in KERNELS or [spec.kernel]
    ]
    # The IBS driver of 5.10 gives no addresses, which has a test of its own.
    return on_specs(*(spec for spec in specs if not (spec.is_amd and spec.kernel == "5.10")))
