"""The fixture `guest`. Tests are ordered by machine, so that each machine boots once."""

import contextlib

import pytest

from guest.lab.machine import GuestError, boot
from guest.lab.profiles import Spec


def spec_of(item):
    spec = getattr(item, "callspec", None) and item.callspec.params.get("guest")
    return spec if isinstance(spec, Spec) else None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    places = [place for place, item in enumerate(items) if spec_of(item)]
    ordered = sorted((items[place] for place in places), key=lambda item: str(spec_of(item)))
    for place, item in zip(places, ordered):
        items[place] = item


class Rack:
    """Holds the one guest that is running."""

    def __init__(self):
        self.stack = contextlib.ExitStack()
        self.guest = None

    def get(self, spec):
        if not self.guest or self.guest.spec != spec:
            self.switch_off()
            self.guest = self.stack.enter_context(boot(spec))
        return self.guest

    def switch_off(self):
        self.guest = None
        self.stack.close()


@pytest.fixture(scope="package")
def rack():
    rack = Rack()
    yield rack
    rack.switch_off()


@pytest.fixture
def guest(request, rack):
    guest = rack.get(request.param)
    yield guest
    try:
        guest.reset()
        log = guest.run("dmesg -c")
    except GuestError:
        rack.switch_off()
        raise
    assert "WARNING:" not in log and "BUG:" not in log, log
