"""Compares findings with the known answers, and the totals with the targets."""

import re
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum

from workloads.answers import Build, Field, Line
from workloads.observe import Access, Finding, short_function


class Figure(Enum):
    """A kind of trial: its title, and the part of the trials that must pass."""

    RANKED = "positives first, with the right verdict", 0.95
    QUIET = "negatives and twins not called contended", 1.0
    TRUE_SHARING = "true sharing not called false", 1.0
    ORDER = "3:2:1 lines in that order", 1.0
    NAMED = "accesses with the right data name", 0.9
    NOT_MISNAMED = "accesses without a wrong data name", 1.0
    FUNCTION = "accesses with the right function", 0.0
    FIELDS = "fields seen", 0.0
    INSTANCES = "right counts of instances", 0.0
    NO_EXTRA = "positives without a further finding", 0.0

    def __init__(self, title: str, target: float) -> None:
        self.title = title
        self.target = target


@dataclass
class Score:
    trials: Counter[Figure] = field(default_factory=Counter)
    misses: list[tuple[Figure, str]] = field(default_factory=list)

    def add(self, other: "Score") -> None:
        self.trials += other.trials
        self.misses += other.misses

    def trial(self, figure: Figure, passed: bool, miss: str) -> None:
        self.trials[figure] += 1
        if not passed:
            self.misses.append((figure, miss))

    def passed(self, figure: Figure) -> int:
        return self.trials[figure] - sum(kind is figure for kind, _ in self.misses)

    def meets(self, figure: Figure) -> bool:
        return self.passed(figure) >= figure.target * self.trials[figure]

    def explain(self, figure: Figure) -> str:
        """The figure, and each distinct miss."""
        passed, trials = self.passed(figure), self.trials[figure]
        text = f"{figure.title}: {passed} of {trials}"
        if trials:
            text += f" ({passed / trials:.1%})"
        if trials and figure.target:
            text += f", target {figure.target:.0%} {'met' if self.meets(figure) else 'MISSED'}"
        misses = Counter(miss for kind, miss in self.misses if kind is figure)
        return "\n".join([text, *(f"    {n} x {miss}" for miss, n in misses.items())])


def _within(name: str, outer: str) -> bool:
    """Whether the name is `outer` or a member or element of it."""
    return name == outer or name.startswith((f"{outer}.", f"{outer}["))


def judge_name(access: Access, fields: list[Field]) -> str:
    """Returns "right", "wrong", or "missing" for what is true but no field's name: nothing, a
    mapping, a symbol with an offset, or the object around the field."""
    name = re.sub(r"(\w+|\(anonymous namespace\))::|^main\.", "", access.data)
    expected = [right for known in fields for right in known.data]
    if access.offset is None:  # metrics leave indexes out
        expected = [re.sub(r"\[\d+\]", "[]", right) for right in expected]
    if any(_within(name, right) for right in expected):
        return "right"
    if symbol := re.fullmatch(r"(\w+)\+0x[0-9a-f]+", name):
        name = symbol[1]
    mapping = re.search(r"^\[|/|^memfd:", name)
    vague = not name or mapping or any(_within(right, name) for right in expected)
    return "missing" if vague else "wrong"


def _fields_of(access: Access, line: Line) -> list[Field]:
    """The field at the access's offset; without an offset, all that its function touches."""
    if access.offset is not None:
        known = line.field_at(access.offset)
        return [known] if known else []
    function = short_function(access.function)
    return [known for known in line.fields if function in known.by] or line.fields


def _is_line(finding: Finding, line: Line) -> bool:
    """Whether a name ties the finding to the line. Offsets do where there are no names."""
    return any(
        short_function(access.function) in known.by
        or judge_name(access, [known]) == "right"
        or not known.data
        for access in finding.accesses
        for known in _fields_of(access, line)
    )


def _describe(findings: list[Finding]) -> str:
    return "; ".join(
        f"{f.verdict} at {', '.join(sorted({a.data or a.function or '?' for a in f.accesses})[:4])}"
        for f in findings[:4]
    )


def _score_accesses(score: Score, name: str, finding: Finding, line: Line) -> None:
    seen = []
    for access in finding.accesses:
        fields = _fields_of(access, line)
        seen += [known for known in fields if judge_name(access, [known]) != "wrong"]
        where = name if access.offset is None else f"{name} +{access.offset}"
        miss = f"{where}: {access.data or 'no name'} in {access.function or 'no function'}"
        judgement = judge_name(access, fields)
        score.trial(Figure.NOT_MISNAMED, judgement != "wrong", miss)
        if not any(known.data for known in line.fields):
            continue
        in_library = any(known.library for known in fields)
        if judgement != "missing" or not in_library:
            score.trial(Figure.NAMED, judgement == "right", miss)
        if not in_library:
            function = short_function(access.function)
            score.trial(Figure.FUNCTION, any(function in known.by for known in fields), miss)
    for known in line.fields:
        score.trial(Figure.FIELDS, known in seen, f"{name}: nothing at +{known.at}")
    if finding.instances is not None:
        least, most = line.instances
        right = least <= finding.instances <= most
        score.trial(Figure.INSTANCES, right, f"{name}: {finding.instances} instances")


def score_run(build: Build, findings: list[Finding]) -> Score:
    score = Score()
    lines = build.lines
    found = f"{build.name}: {_describe(findings) or 'nothing'}"
    if not lines:
        score.trial(Figure.QUIET, not findings, found)
        return score

    # For each finding, the rank of the known line that it is.
    ranks = [next((i for i, line in enumerate(lines) if _is_line(f, line)), None) for f in findings]
    first = ranks[:1] == [0] and findings[0].verdict == lines[0].verdict
    score.trial(Figure.RANKED, first, found)
    score.trial(Figure.NO_EXTRA, len(findings) <= len(lines), found)
    if len(lines) > 1:
        score.trial(Figure.ORDER, ranks[: len(lines)] == list(range(len(lines))), found)
    if lines[0].verdict == "true_sharing":
        verdicts = [f.verdict for f, rank in zip(findings, ranks) if rank is not None]
        score.trial(Figure.TRUE_SHARING, "false_sharing" not in verdicts, found)
    for finding, rank in zip(findings, ranks):
        if rank is not None:
            _score_accesses(score, build.name, finding, lines[rank])
    return score


def _passes(build: Build, findings: list[Finding], *figures: Figure) -> bool:
    misses = score_run(build, findings).misses
    return bool(build.lines) and not any(figure in figures for figure, _ in misses)


def is_ranked(build: Build, findings: list[Finding]) -> bool:
    """Whether a positive's lines lead, in order and with the right verdict."""
    return _passes(build, findings, Figure.RANKED, Figure.ORDER)


def is_answered(build: Build, findings: list[Finding]) -> bool:
    """Whether every field is also seen and named."""
    return is_ranked(build, findings) and _passes(build, findings, Figure.NAMED, Figure.FIELDS)
