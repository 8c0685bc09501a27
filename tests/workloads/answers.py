"""The workloads' known answers (answers.toml) and their builds."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness

HERE = Path(__file__).resolve().parent
NATIVE = ("gcc-O2", "clang-O2", "gcc-O0", "clang-O0")
VARIANTS = {
    ".c": NATIVE,
    ".cpp": NATIVE,
    ".rs": ("rustc-O2", "rustc-O0"),
    ".go": ("go-O2", "go-O0"),
    ".java": ("java",),
}


@dataclass(frozen=True)
class Field:
    at: int
    size: int
    data: list[str]
    by: list[str]
    library: bool = False


@dataclass(frozen=True)
class Line:
    verdict: str
    memory: str
    fields: list[Field]
    instances: tuple[int, int] = (1, 1)
    period: int = 64

    def field_at(self, offset: int) -> Field | None:
        return next((f for f in self.fields if 0 <= offset % self.period - f.at < f.size), None)


@dataclass(frozen=True)
class Build:
    """One executable."""

    program: str
    variant: str
    twin: bool = False

    @property
    def name(self) -> str:
        return f"{self.program}{'-twin' if self.twin else ''}-{self.variant}"

    @property
    def lines(self) -> list[Line]:
        """Its contended lines, costliest first."""
        return [] if self.twin else ANSWERS[self.program]

    def command(self, seconds: float) -> list[str]:
        return harness.argv(harness.WORKLOADS / self.name, seconds)


SERVER = Build("server", "gcc-O2")  # the usual contended program


def _line(row: dict[str, Any]) -> Line:
    fields = [Field(**field) for field in row.pop("fields")]
    return Line(fields=fields, **row)


ANSWERS = {
    program: [_line(row) for row in rows]
    for program, rows in tomllib.loads((HERE / "answers.toml").read_text()).items()
}


def sources() -> dict[str, Path]:
    """Each program's source file: those with a main function."""
    return {
        re.sub(r"\B([A-Z])", r"_\1", path.stem).lower(): path
        for path in HERE.rglob("*")
        if path.suffix in VARIANTS and " main(" in path.read_text()
    }


def variants(program: str) -> tuple[str, ...]:
    """The most usual one comes first."""
    return VARIANTS[_SOURCES[program].suffix]


def builds() -> list[Build]:
    return [
        Build(program, variant, twin)
        for program, lines in ANSWERS.items()
        for variant in variants(program)
        for twin in ((False, True) if lines else (False,))
    ]


def rate(output: str) -> float:
    """The millions of operations a second that a workload printed."""
    return float(output.removesuffix(" million operations/s\n"))


_SOURCES = sources()
