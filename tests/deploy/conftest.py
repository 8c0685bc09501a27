import os
import shutil
import subprocess

import harness
import pytest

PROGRAMS = ("kubernetes-server", "kubernetes-client", "kubernetes-helm", "etcd")


@pytest.fixture(scope="session")
def kubernetes_tools():
    """An environment whose PATH has Kubernetes, Helm and etcd."""
    prefix = harness.BUILD / "kubernetes"
    if not (prefix / "bin/helm").exists():
        if not shutil.which("micromamba"):
            pytest.skip("Kubernetes and Helm come from conda-forge, and micromamba is missing")
        create = ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *PROGRAMS]
        subprocess.run(create, check=True)
    return os.environ | {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}
