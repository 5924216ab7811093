# SPDX-License-Identifier: GPL-2.0-only
"""The project's targets for speed, which apply with DRBD 9."""
from __future__ import annotations

from dataclasses import dataclass

from .loads import BY_NAME, DEPTH_SERIES, RUN_ONCE
from .nodes import ROLES
from .summary import Summary, quotient

# As ratios to LINBIT's transport: the least, and the aim
SPEED = {"4k-1": (1.1, 1.5), "4k-32": (1.5, 2.0), "64k-8": (1.5, 2.0), "1m-4": (1.5, 2.0)}


@dataclass(frozen=True)
class Target:
    name: str
    relation: str
    limit: float
    measured: float | None
    verdict: str


def _at_least(name: str, limit: float, measured: float | None, noise: float | None,
              aim: float | None = None) -> Target:
    if measured is None:
        verdict = "not measured"
    elif measured < limit:
        verdict = "missed, within the noise" if measured >= limit * (1 - (noise or 0)) else "missed"
    else:
        verdict = "met, and the aim" if aim and measured >= aim else "met"
    return Target(name, "at least", limit, measured, verdict)


def _at_most(name: str, limit: float, measured: float | None) -> Target:
    verdict = "not measured" if measured is None else "met" if measured <= limit else "missed"
    return Target(name, "at most", limit, measured, verdict)


def _slowest_load(summary: Summary) -> Target:
    loads = [load for load in summary.loads if BY_NAME[load].group not in RUN_ONCE]
    known = {load: ratio for load in loads if (ratio := summary.ratio(load, "ours", "linbit"))}
    name = "Worst ratio to LINBIT's"
    if not known:
        return _at_least(name, 1, None, None)
    worst = min(known, key=lambda load: known[load])
    return _at_least(f"{name} in {len(known)} of {len(loads)} loads: {worst}", 1, known[worst],
                     summary.noise())


def _rising_depth(summary: Summary) -> Target:
    """Each depth is held against the best before it, so that small falls cannot add up unseen."""
    iops = [value for load in DEPTH_SERIES if (value := summary.median(load, "ours", "iops"))]
    worst = None
    if len(iops) == len(DEPTH_SERIES):
        worst = min(quotient(iops[i], max(iops[:i])) or 0 for i in range(1, len(iops)))
    return _at_least("IOPS up to depth 256, of the best at a lower depth", 1, worst,
                     summary.noise())


def judge(summary: Summary) -> list[Target]:
    if summary.core != "drbd9":
        return []
    doorbells = [summary.median("4k-32", "ours", f"doorbells_{role}") for role in ROLES]
    return [
        *(_at_least(f"{load}: ratio to LINBIT's (aim {aim:g})", least,
                    summary.ratio(load, "ours", "linbit"), summary.noise(), aim)
          for load, (least, aim) in SPEED.items()),
        _slowest_load(summary),
        _rising_depth(summary),
        _at_most("4k-32: doorbells per write, on the busier node", 0.5,
                 max((each for each in doorbells if each is not None), default=None)),
        _at_most("4k-1: median latency, of LINBIT's", 1,
                 summary.ratio("4k-1", "ours", "linbit", "latency_median_us")),
        # Headers are copied and counted, so the limit is anything short of a page.
        _at_most("1m-4: bytes copied per write, on both nodes", 4095,
                 summary.median("1m-4", "ours", "copied_bytes")),
    ]
