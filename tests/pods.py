"""What a kubelet leaves on a node: a pod's cgroups, and the link to its log."""

import contextlib
import hashlib
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import harness


@dataclass(frozen=True)
class Pod:
    namespace: str
    name: str
    container: str = "app"

    @property
    def workload(self) -> str:
        return f"{self.namespace}/{self.name}/{self.container}"

    @property
    def id(self) -> str:
        return hashlib.sha256(self.workload.encode()).hexdigest()

    @property
    def uid(self) -> uuid.UUID:
        return uuid.UUID(self.id[:32])

    @property
    def cgroup(self) -> Path:
        return Path(f"pod{self.uid}", self.id)

    @contextlib.contextmanager
    def linked(self, host: Path) -> Iterator[None]:
        links = host / "var/log/containers"
        links.mkdir(parents=True, exist_ok=True)
        link = links / f"{self.name}_{self.namespace}_{self.container}-{self.id}.log"
        link.symlink_to(f"/var/log/pods/{self.namespace}_{self.name}_{self.uid}/{self.container}/0.log")
        yield
        link.unlink()

    @contextlib.contextmanager
    def made(self, parent: Path, host: Path) -> Iterator[Path]:
        """Gives the container's cgroup. `host` is for --hostfs."""
        path = parent / self.cgroup
        with self.linked(host), harness.cgroup_at(path.parent), harness.cgroup_at(path):
            yield path
