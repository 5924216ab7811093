# SPDX-License-Identifier: GPL-2.0-only
"""Medians, spread and ratios. Void samples count in none of them."""
from __future__ import annotations

from dataclasses import dataclass
from statistics import median
from typing import Iterable, Sequence

from .loads import CONTENDERS, CORES, GROUPS, LOADS
from .results import RAW_CONTENDER, Sample


@dataclass(frozen=True)
class Spread:
    median: float
    least: float
    most: float
    count: int


def spread(values: Sequence[float]) -> Spread:
    return Spread(median(values), min(values), max(values), len(values))


class Summary:
    """Of the samples of one core"""

    def __init__(self, core: str, samples: Iterable[Sample]) -> None:
        self.core = core
        self.samples = [sample for sample in samples if sample.core == core]
        self.loads = [load.name for load in LOADS
                      if any(sample.load == load.name for sample in self.samples)]
        self.probed = any(sample.probed for sample in self.samples)

    def contenders(self, load: str) -> list[str]:
        present = {sample.contender for sample in self.samples if sample.load == load}
        return [each for each in (*CONTENDERS, RAW_CONTENDER) if each in present]

    def _by_round(self, load: str, contender: str, key: str) -> dict[int, float]:
        """What the probes have counted is preferred, since they count all contenders alike."""
        found = [sample for sample in self.samples if not sample.void and key in sample.values
                 and (sample.load, sample.contender) == (load, contender)]
        return {sample.round: sample.values[key]
                for sample in [each for each in found if each.probed] or found}

    def figure(self, load: str, contender: str, key: str) -> Spread | None:
        values = list(self._by_round(load, contender, key).values())
        return spread(values) if values else None

    def median(self, load: str, contender: str, key: str) -> float | None:
        figure = self.figure(load, contender, key)
        return figure.median if figure else None

    def ratio(self, load: str, contender: str, other: str, key: str = "mib_per_s") -> float | None:
        """Return the ratio of the two medians."""
        return quotient(self.median(load, contender, key), self.median(load, other, key))

    def ratio_by_round(self, load: str, contender: str, other: str) -> Spread | None:
        above, below = (self._by_round(load, each, "mib_per_s") for each in (contender, other))
        ratios = [above[number] / below[number] for number in above if below.get(number)]
        return spread(ratios) if ratios else None

    def noise(self) -> float | None:
        """Return by what fraction ours differs from itself, in the load where it does most."""
        ratios = [self.ratio(load, "ours", "self") for load in GROUPS["main"]]
        return max((abs(ratio - 1) for ratio in ratios if ratio), default=None)


def quotient(above: float | None, below: float | None) -> float | None:
    return above / below if above is not None and below else None


def summarize(samples: Sequence[Sample]) -> list[Summary]:
    return [summary for core in CORES if (summary := Summary(core, samples)).samples]
