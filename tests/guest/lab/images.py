"""Builds and caches what a guest boots: a Debian kernel, and an initramfs with the stand-in."""

import fcntl
import functools
import hashlib
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, argv

SOURCES = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("LINEWATCH_GUEST_CACHE", BUILD / "guest")).resolve()


@dataclass(frozen=True)
class Image:
    kernel: Path
    initramfs: Path


def _build_initramfs(unpacked: Path, target: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        module = shutil.copytree(SOURCES / "standin", Path(scratch) / "standin")
        # The module needs no BTF, which would take pahole; and 5.10 would ask for gcc-10.
        settings = [f"M={module}", "CC=gcc", "CONFIG_DEBUG_INFO_BTF_MODULES="]
        make = argv("make", "-s", f"-j{os.cpu_count()}", "-C", unpacked / "headers", *settings)
        subprocess.run([*make, "modules"], check=True)

        root = shutil.copytree(unpacked / "root", Path(scratch) / "root")
        shutil.copy(module / "standin.ko", root)
        shutil.copy(SOURCES / "init", root)
        names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
        cpio = argv(root / "busybox", "cpio", "-o", "-H", "newc")
        archive = subprocess.run(
            cpio, input=names.encode(), cwd=root, capture_output=True, check=True
        )
    partial = target.with_suffix(".partial")
    partial.write_bytes(archive.stdout)
    partial.rename(target)


@functools.cache
def image(series: str) -> Image:
    """The image of kernel 5.10, 6.1 or 6.12. The first call downloads the kernel."""
    unpacked = CACHE / series
    inputs = [SOURCES / "init", *sorted((SOURCES / "standin").iterdir())]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()[:16]
    initramfs = unpacked / f"initramfs-{digest}.cpio"

    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{series}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not unpacked.exists():
            subprocess.run(argv(SOURCES / "fetch-kernel", series, unpacked), check=True)
        if not initramfs.exists():
            _build_initramfs(unpacked, initramfs)
    return Image(unpacked / "vmlinuz", initramfs)
