"""Builds the container image without a registry."""

import os
import subprocess
from pathlib import Path

import harness

NAME = "localhost/linewatch:0.1.0"


def build(folder: Path, then: str) -> str:
    """Its base is a new Debian root. Gives the output of a script that runs beside buildah's store."""
    (folder / "storage.conf").write_text(
        f'[storage]\ndriver = "vfs"\ngraphroot = "{folder}/images"\nrunroot = "{folder}/run"\n'
    )
    script = f"""set -e; source scripts/packages.sh
    {{ debian_root {folder}/base.tar --variant=apt
       base=$(buildah from scratch)
       buildah add -q "$base" {folder}/base.tar /
       buildah commit -q --rm "$base" base
       scripts/package {NAME} --build-arg BASE=localhost/base --pull=never --isolation=chroot
    }} >&2
    {then}"""
    environment = os.environ | {"CONTAINERS_STORAGE_CONF": str(folder / "storage.conf")}
    command = ["bash", "-c", script]
    return subprocess.check_output(command, cwd=harness.ROOT, env=environment, text=True).strip()
