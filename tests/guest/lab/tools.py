"""Other users of the PMU, and the stand-in's own settings."""

from guest.lab.machine import PATIENCE_SECONDS, Guest, GuestError
from harness import wait_for

# Settings for open_event.
IBS = "type=$(cat /sys/bus/event_source/devices/ibs_op/type)"
ATOM = "type=$(cat /sys/bus/event_source/devices/cpu_atom/type)"


def hold(guest: Guest, settings: str) -> None:
    """Keeps an event open for the rest of the test."""
    job = guest.start(f"exec open_event hold=1 {settings}")
    if (answer := wait_for(lambda: job.stdout, settings, PATIENCE_SECONDS)) != "ok\n":
        raise GuestError(f"{settings}: {answer}")


def _set(guest: Guest, parameter: str, value: str, usual: str) -> None:
    path = f"/sys/module/standin/parameters/{parameter}"
    guest.change(f"echo {value} > {path}", undo=f"echo {usual} > {path}")


def hide_threads(guest: Guest) -> None:
    """Has SPE's records name no thread, as without CONFIG_PID_IN_CONTEXTIDR."""
    _set(guest, "contextless", "1", "0")


def move_data(guest: Guest, pmu: str, config: int, count: int, socket: int = 0) -> None:
    """Has one event of a memory controller or cache happen `count` times."""
    guest.run(f"echo {pmu} {socket} {config:x} {count} > /sys/module/standin/parameters/traffic")


def make_busy(guest: Guest) -> None:
    """Has the PMU refuse every event, for the rest of the test."""
    _set(guest, "busy", "1", "0")


def run_freely(guest: Guest, mode: str) -> None:
    """Has the PMU sample whatever runs, for the rest of the test: `sane` or `nonsense`."""
    _set(guest, "freerun", mode, "off")
