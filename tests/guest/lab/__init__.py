"""The guest lab: QEMU machines with a stand-in PMU. See docs/guest-lab.md."""
