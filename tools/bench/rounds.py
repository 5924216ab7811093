# SPDX-License-Identifier: GPL-2.0-only
"""The order of a run on one pair of nodes."""
from __future__ import annotations

from typing import Sequence, TypeVar

from .drbd import Drbd, needed_memory_mib
from .loads import RUN_ONCE, Load
from .messages import Failure, Refusal, say
from .nodes import ROLES, Pair
from .perftest import measure_raw, why_no_perftest
from .results import RAW_CONTENDER, Results, Sample
from .rig import SHAPED_RATE, shape_links
from .settings import Settings
from .survey import survey
from .transports import choose_contenders
from .turn import Turn

Item = TypeVar("Item")


def in_order(items: Sequence[Item], round_number: int) -> list[Item]:
    """Every other round runs backwards, so that drift favours none."""
    return list(items if round_number % 2 else reversed(items))


class Run:
    def __init__(self, pair: Pair, settings: Settings, results: Results) -> None:
        self.settings = settings
        self.results = results
        self.rounds = range(1, settings.rounds + 1)
        self.in_rig = not settings.hosts

        both = survey(pair, settings.linbit_module, needed_memory_mib(settings))
        self.core = both[0].core
        if settings.cores and self.core not in settings.cores:
            raise Refusal(f"CORE={settings.cores[0]}, but the hosts have DRBD "
                          f"{both[0].one('drbd')}")
        self.contenders, notes = choose_contenders(both, settings.contenders)
        results.notes += notes
        # The noise is the machine's, so one core is enough to show it.
        if not settings.contenders and any(each.contender == "self" for each in results.samples):
            self.contenders.remove("self")
        for role, facts in zip(ROLES, both):
            results.environment[f"{self.core} {role}"] = facts.describe()
        self.drbd = Drbd(pair, both, settings)

    def _record(self, sample: Sample) -> None:
        if sample.void:
            say(f"VOID: {sample.load} of {sample.contender}, round {sample.round}: {sample.void}")
        self.results.samples.append(sample)
        self.results.save(self.settings.directory / "results.json")

    def _loads(self, *groups: str) -> list[Load]:
        return [load for load in self.settings.loads if load.group in groups]

    def measure(self) -> None:
        self.drbd.set_up()
        for number in self.rounds:
            for contender in in_order(self.contenders, number):
                self._take_turn(contender, number)
        # The link is the same under both cores.
        if not any(sample.contender == RAW_CONTENDER for sample in self.results.samples):
            self._measure_link()
        if self.in_rig and self.core == "drbd9" and "ours" in self.contenders:
            self._compare_paths()

    def _take_turn(self, contender: str, number: int) -> None:
        loads = self._loads("main") if contender == "self" else \
            [load for load in self.settings.loads if load.group not in RUN_ONCE]
        samples = [Sample(self.core, contender, load.name, number) for load in loads]
        # LINBIT's transport has no counters. Ours is probed too, to be counted alike.
        if self.in_rig and number == 1 and "linbit" in self.contenders and \
                contender in ("ours", "linbit"):
            samples += [Sample(self.core, contender, load.name, number, probed=True)
                        for load in loads]
        if samples:
            say(f"{self.core}: round {number} of {self.settings.rounds}: {contender}")
            Turn(self.drbd, samples, self._record).take()

    def _measure_link(self) -> None:
        if not self._loads("raw"):
            return
        reason = why_no_perftest(self.drbd.pair)
        if reason:
            self.results.notes.append(f"perftest is left out: {reason}.")
            return
        say("raw sends with perftest")
        for number in self.rounds:
            for load in in_order(self._loads("raw"), number):
                sample = Sample(self.core, RAW_CONTENDER, load.name, number)
                try:
                    sample.values = measure_raw(self.drbd.pair, load, self.settings.runtime,
                                                self.drbd.spare_port, self.in_rig)
                except Failure as failure:
                    sample.void = str(failure)
                self._record(sample)

    def _compare_paths(self) -> None:
        samples = [Sample(self.core, "ours", load.name, number) for number in self.rounds
                   for load in in_order(self._loads("paths"), number)]
        if samples:
            say("one path and two, on shaped links")
            self.results.environment["shaped links"] = f"{SHAPED_RATE} each, for the paths loads"
            shape_links(self.drbd.pair)
            Turn(self.drbd, samples, self._record).take()
