# SPDX-License-Identifier: GPL-2.0-only
"""The report's tables, as plain text and as reStructuredText."""
from __future__ import annotations

from dataclasses import dataclass
from typing import Iterator

from .counters import COSTS
from .loads import BY_NAME, ONE_RESOURCE, RUN_ONCE
from .nodes import ROLES
from .summary import Spread, Summary, quotient
from .targets import judge

CORE_TITLES = {"drbd9": "DRBD 9", "intree": "The kernel's DRBD 8.4"}
UNKNOWN = "-"


def number(value: float | None) -> str:
    """Three digits are more than the noise leaves."""
    if value is None:
        return UNKNOWN
    return f"{value:.{0 if value >= 99.95 else 1 if value >= 9.995 else 2}f}"


def _range(figure: Spread | None) -> str:
    return f"{number(figure.least)}-{number(figure.most)}" if figure else UNKNOWN


@dataclass
class Table:
    title: str
    head: list[str]
    rows: list[list[str]]
    # So many columns hold words, and the others numbers.
    labels: int

    def _widths(self, rows: list[list[str]]) -> list[int]:
        return [max(map(len, column)) for column in zip(self.head, *rows)]

    def _line(self, row: list[str], widths: list[int]) -> str:
        return "  ".join(cell.ljust(width) if i < self.labels else cell.rjust(width)
                         for i, (cell, width) in enumerate(zip(row, widths))).rstrip()

    def text(self) -> str:
        widths = self._widths(self.rows)
        return "\n".join([self.title, *(self._line(row, widths)
                                        for row in (self.head, *self.rows))]) + "\n"

    def rst(self) -> str:
        # A lone dash would start a list.
        rows = [["\\-" if cell == UNKNOWN else cell for cell in row] for row in self.rows]
        widths = self._widths(rows)
        rule = ["=" * width for width in widths]
        return f".. table:: {self.title}\n\n" + "".join(
            f"   {self._line(row, widths)}\n" for row in (rule, self.head, rule, *rows, rule))


def _entries(summary: Summary) -> Iterator[tuple[str, str]]:
    return ((load, contender) for load in summary.loads for contender in summary.contenders(load))


def _speed(summary: Summary) -> Table:
    rows = []
    for load, contender in _entries(summary):
        speed = summary.figure(load, contender, "mib_per_s")
        medians = [summary.median(load, contender, key) for key in
                   ("iops", "mib_per_s", "latency_median_us", "latency_p99_us")]
        rows.append([load, contender, str(speed.count) if speed else "0", *map(number, medians[:2]),
                     _range(speed), *map(number, medians[2:])])
    return Table("speed", ["Load", "Contender", "Rounds", "IOPS", "MiB/s", "Range", "Median us",
                           "p99 us"], rows, 2)


def _costs(summary: Summary) -> Table:
    def both_nodes(load: str, contender: str, cost: str) -> str:
        medians = [summary.median(load, contender, f"{cost}_{role}") for role in ROLES]
        return UNKNOWN if None in medians else "+".join(map(number, medians))

    rows = [[load, contender, *(both_nodes(load, contender, cost) for cost in COSTS)]
            for load, contender in _entries(summary)
            if contender != "self" and BY_NAME[load].group not in RUN_ONCE]
    source = "kprobes" if summary.probed else "the engine"
    return Table(f"cost per I/O (resync: per MiB) as primary+secondary, verbs counted by {source}",
                 ["Load", "Contender", "CPU us", "Work requests", "Doorbells", "Completions",
                  "Bytes copied"], rows, 2)


def _ratios(summary: Summary) -> Table:
    others = {other: title for other, title in
              (("released", "To the release"), ("linbit", "To LINBIT's"), ("tcp", "To TCP"),
               ("self", "To itself"))
              if any(other == contender for _, contender in _entries(summary))}
    rows = [[load, *(cell for other in others for cell in (
        number(summary.ratio(load, "ours", other)),
        _range(summary.ratio_by_round(load, "ours", other))))]
        for load in summary.loads if any(summary.ratio(load, "ours", other) for other in others)]
    return Table("speed of ours as a ratio, with its range over the rounds",
                 ["Load", *(cell for title in others.values() for cell in (title, "Range"))],
                 rows, 1)


def _fairness(summary: Summary) -> Table:
    rows = [[load, contender,
             number(quotient(summary.median(load, contender, "iops"),
                             summary.median(ONE_RESOURCE, contender, "iops"))),
             number(100 * share), number(100 / len(BY_NAME[load].resources))]
            for load, contender in _entries(summary)
            if (share := summary.median(load, contender, "least_share")) is not None]
    return Table("busy resources", ["Load", "Contender", "IOPS, of one resource's",
                                    "Least share %", "Even share %"], rows, 2)


def _paths(summary: Summary) -> Table:
    one, two = (summary.median(load, "ours", "mib_per_s") for load in ("paths-1", "paths-2"))
    return Table("shaped links", ["One path, MiB/s", "Two paths, MiB/s", "Ratio"],
                 [[number(one), number(two), number(quotient(two, one))]] if one and two else [], 0)


def _targets(summary: Summary) -> Table:
    return Table("targets", ["Target", "Verdict", "Limit", "Measured"],
                 [[target.name, target.verdict, f"{target.relation} {target.limit:g}",
                   number(target.measured)] for target in judge(summary)], 2)


def tables(summary: Summary) -> list[Table]:
    made = [make(summary) for make in (_speed, _costs, _fairness, _paths, _ratios, _targets)]
    for table in made:
        table.title = f"{CORE_TITLES[summary.core]}: {table.title}"
    return [table for table in made if table.rows]
