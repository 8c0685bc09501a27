"""What live tests need of the machine."""

import os

import pytest

live = pytest.mark.skipif(
    os.geteuid() != 0 or len(os.sched_getaffinity(0)) < 2, reason="needs root and two CPUs"
)
unsanitized = pytest.mark.skipif("LINEWATCH_BINARY" in os.environ, reason="a sanitizer maps terabytes")
