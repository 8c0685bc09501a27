"""95% confidence intervals, and their comparison with targets."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

# Student's t by degrees of freedom. Between two rows, the wider one is used.
T_95 = {1: 12.71, 2: 4.31, 3: 3.19, 4: 2.78, 5: 2.58, 7: 2.37, 9: 2.27, 14: 2.15, 29: 2.05}


@dataclass(frozen=True)
class Interval:
    mean: float
    low: float
    high: float

    def __add__(self, other: "Interval") -> "Interval":
        """For means that were measured apart."""
        mean = self.mean + other.mean
        margin = math.hypot(self.high - self.mean, other.high - other.mean)
        return Interval(mean, mean - margin, mean + margin)

    def times(self, factor: float) -> "Interval":
        low, high = sorted((self.low * factor, self.high * factor))
        return Interval(self.mean * factor, low, high)

    def __format__(self, spec: str) -> str:
        return f"{self.mean:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


def of_mean(observations: Iterable[float]) -> Interval:
    values = list(observations)
    mean = statistics.fmean(values)
    t = T_95[max(degrees for degrees in T_95 if degrees < len(values))]
    margin = t * statistics.stdev(values) / math.sqrt(len(values))
    return Interval(mean, mean - margin, mean + margin)


def of_ratio(ratios: Iterable[float]) -> Interval:
    """The interval of their geometric mean."""
    logs = of_mean(map(math.log, ratios))
    return Interval(math.exp(logs.mean), math.exp(logs.low), math.exp(logs.high))


def show(title: str, figure: str) -> None:
    print(f"  {title:44} {figure}", flush=True)


def _judge(title: str, figure: str, met: bool, missed: bool) -> bool:
    outcome = "met" if met else "MISSED" if missed else "NOT SHOWN, try more --seconds"
    show(title, f"{figure}: {outcome}")
    return met


def at_most(title: str, value: Interval, limit: float, spec: str) -> bool:
    """Prints the figure, and says whether its whole interval is within the limit."""
    figure = f"{value:{spec}}, at most {limit:{spec}}"
    return _judge(title, figure, value.high <= limit, value.low > limit)


def above(title: str, value: Interval, floor: float, spec: str) -> bool:
    figure = f"{value:{spec}}, above {floor:{spec}}"
    return _judge(title, figure, value.low > floor, value.high <= floor)


def counted(title: str, value: float, limit: float) -> bool:
    """For a count or an extreme, which has no interval."""
    return _judge(title, f"{round(value, 1):g}, at most {limit:g}", value <= limit, value > limit)
