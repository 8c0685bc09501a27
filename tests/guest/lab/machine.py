"""A running guest, and the shell jobs in it."""

import contextlib
import itertools
import os
import select
import shlex
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from guest.lab.images import image
from guest.lab.profiles import Spec
from harness import ROOT, Argument, argv

# A shell script, or one command's words.
Command = str | Sequence[Argument]

ARM_BUILD = ROOT / "build-arm64"
LIFETIME_SECONDS = 1200
PATIENCE_SECONDS = 180


class GuestError(RuntimeError):
    pass


@dataclass(frozen=True)
class Job:
    """A command that was started in the guest, in a process group of its own."""

    guest: "Guest"
    number: int

    @property
    def pid(self) -> int:
        return self.guest.await_message(self.number, "pid")

    @property
    def stdout(self) -> str:
        return self._file("out")

    @property
    def stderr(self) -> str:
        return self._file("err")

    def _file(self, suffix: str) -> str:
        path = self.guest.share / f"{self.number}.{suffix}"
        return path.read_text(errors="replace") if path.exists() else ""

    def running(self) -> bool:
        return not self.guest.has_message(self.number, "exit")

    def wait(self) -> int:
        return self.guest.await_message(self.number, "exit")

    def output(self) -> str:
        """Waits for the job, which must succeed."""
        if status := self.wait():
            raise GuestError(f"{self._file('sh')}\nexited with {status}:\n{self.stderr}")
        return self.stdout

    def signal(self, name: str) -> None:
        self.guest.start(f"kill -{name} {self.pid}").wait()


class Guest:
    def __init__(self, spec: Spec, qemu: "subprocess.Popen[bytes]", share: Path) -> None:
        assert qemu.stdin and qemu.stdout
        self.spec = spec
        self.share = share  # /share in the guest
        self._to_guest = qemu.stdin.fileno()
        self._from_guest = qemu.stdout.fileno()
        self._unparsed = b""
        self._messages: dict[tuple[int, str], int] = {}
        self._numbers = itertools.count(1)
        self._jobs: list[Job] = []
        self._undo: list[Command] = []

    def console(self) -> str:
        return (self.share / "console").read_text(errors="replace")

    def _receive(self, seconds: float) -> None:
        if not select.select([self._from_guest], [], [], seconds)[0]:
            return
        if not (data := os.read(self._from_guest, 4096)):
            raise GuestError(f"the guest has stopped:\n{self.console()}")
        *lines, self._unparsed = (self._unparsed + data).split(b"\n")
        for line in lines:
            job, kind, value = line.decode().split()
            self._messages[int(job), kind] = int(value)

    def has_message(self, job: int, kind: str) -> bool:
        self._receive(0)
        return (job, kind) in self._messages

    def await_message(self, job: int, kind: str) -> int:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (job, kind) not in self._messages:
            if time.monotonic() > deadline:
                raise GuestError(
                    f"no {kind} of job {job}: {Job(self, job).stderr}\n{self.console()}"
                )
            self._receive(1)
        return self._messages[job, kind]

    def put(self, text: str) -> str:
        """Writes a new file, and returns its path in the guest."""
        name = f"{next(self._numbers)}.txt"
        (self.share / name).write_text(text)
        return f"/share/{name}"

    def start(self, command: Command) -> Job:
        job = Job(self, next(self._numbers))
        script = command if isinstance(command, str) else f"exec {shlex.join(argv(*command))}"
        (self.share / f"{job.number}.sh").write_text(f"set -e\n{script}\n")
        os.write(self._to_guest, f"{job.number}\n".encode())
        self._jobs.append(job)
        return job

    def run(self, command: Command) -> str:
        """The output of a command, which must succeed."""
        return self.start(command).output()

    def change(self, command: Command, undo: Command) -> None:
        """Changes the machine until the end of the test."""
        self.run(command)
        self._undo.append(undo)

    def reset(self) -> None:
        """Kills whatever is still running, and undoes each change."""
        left = [job for job in self._jobs if job.running()]
        if left:
            self.start(["kill", "-KILL", *(f"-{job.pid}" for job in left)]).wait()
        for job in left:
            job.wait()
        while self._undo:
            self.run(self._undo.pop())
        self._jobs.clear()


def _qemu_command(spec: Spec, share: Path) -> list[str]:
    boot = image(spec)
    kernel_line = (
        "quiet panic=-1 oops=panic mitigations=off tsc=reliable cryptomgr.notests "
        "maxcpus=1 rodata=off "  # see standin/stale_code.c
        f'project="{ROOT}" processor={spec.profile} cgroups={spec.cgroups} {spec.boot_options}'
    )
    if spec.is_arm:
        machine = ["qemu-system-aarch64", "-M", "virt", "-cpu", "neoverse-n1"]
        machine += ["-chardev", "stdio,id=jobs", "-device", "pci-serial,chardev=jobs"]
        machine += ["-serial", "chardev:console"]
        kernel_line += f" console=ttyAMA0 jobs=ttyS0 build={ARM_BUILD.name}"
    else:
        machine = ["qemu-system-x86_64", "-cpu", spec.qemu_cpu]
        machine += ["-serial", "chardev:console", "-serial", "stdio"]
        kernel_line += " console=ttyS0 jobs=ttyS1 build=build"
    command = argv("timeout", LIFETIME_SECONDS, *machine, "-accel", "tcg,thread=multi")
    command += argv("-smp", f"2,sockets={spec.sockets}", "-m", spec.megabytes)
    command += ["-nodefaults", "-nic", "none", "-display", "none", "-no-reboot"]
    command += ["-chardev", f"file,id=console,path={share}/console,append=on"]
    command += argv("-kernel", boot.kernel, "-initrd", boot.initramfs, "-append", kernel_line)
    for tag, path, readonly in [
        ("usr", ARM_BUILD / "root/usr" if spec.is_arm else "/usr", "on"),
        ("project", ROOT, "on"),
        ("share", share, "off"),
    ]:
        options = f"security_model=none,multidevs=remap,readonly={readonly}"
        command += ["-virtfs", f"local,path={path},mount_tag={tag},{options}"]
    return command


@contextlib.contextmanager
def boot(spec: Spec) -> Iterator[Guest]:
    """A guest with two CPUs and no network device, that sees /usr and the project read-only."""
    with tempfile.TemporaryDirectory(prefix="linewatch-guest-") as directory:
        share = Path(directory)
        pipe = subprocess.PIPE
        command = _qemu_command(spec, share)
        with (
            (share / "console").open("a") as log,
            subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log) as qemu,
        ):
            try:
                guest = Guest(spec, qemu, share)
                guest.await_message(0, "exit")
                guest.run("dmesg -c")
                yield guest
            finally:
                qemu.terminate()
