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

from guest.lab.profiles import Spec
from harness import BUILD, argv

SOURCES = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("LINEWATCH_GUEST_CACHE", BUILD / "guest")).resolve()


@dataclass(frozen=True)
class Image:
    kernel: Path
    initramfs: Path


def _build_initramfs(spec: Spec, unpacked: Path, target: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        module = shutil.copytree(SOURCES / "standin", Path(scratch) / "standin")
        # The module needs no BTF, which would take pahole. It takes the compiler of its kernel, or
        # for 5.10 the nearest.
        settings = [f"M={module}", "CONFIG_DEBUG_INFO_BTF_MODULES="]
        settings += ["ARCH=arm64", "CROSS_COMPILE=aarch64-linux-gnu-"] if spec.is_arm else ["CC=gcc-12"]
        make = argv("make", "-s", f"-j{os.cpu_count()}", "-C", unpacked / "headers", *settings)
        subprocess.run([*make, "modules"], check=True)

        root = shutil.copytree(unpacked / "root", Path(scratch) / "root")
        shutil.copy(module / "standin.ko", root)
        shutil.copy(SOURCES / "init", root)
        names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
        cpio = ["cpio", "-o", "-H", "newc"]
        archive = subprocess.run(
            cpio, input=names.encode(), cwd=root, capture_output=True, check=True
        )
    partial = target.with_suffix(".partial")
    partial.write_bytes(archive.stdout)
    partial.rename(target)


@functools.cache
def image(spec: Spec) -> Image:
    """The first call downloads the kernel."""
    unpacked = CACHE / f"{spec.kernel}-{spec.architecture}"
    inputs = [SOURCES / "init", *sorted((SOURCES / "standin").iterdir())]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()[:16]
    initramfs = unpacked / f"initramfs-{digest}.cpio"

    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{unpacked.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not unpacked.exists():
            fetch = argv(SOURCES / "fetch-kernel", spec.kernel, spec.architecture, unpacked)
            subprocess.run(fetch, check=True)
        if not initramfs.exists():
            _build_initramfs(spec, unpacked, initramfs)
    return Image(unpacked / "vmlinuz", initramfs)
