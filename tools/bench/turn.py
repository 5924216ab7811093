# SPDX-License-Identifier: GPL-2.0-only
"""One contender's turn: connect, run its loads, disconnect."""
from __future__ import annotations

import time
from datetime import datetime
from typing import Callable, Sequence

from .counters import difference, per_io, snapshot
from .drbd import Drbd
from .fio import Fio, job_file, parse_load
from .loads import BY_NAME, OURS, RESOURCES, RESYNC, Load
from .messages import Failure, Interrupted, say
from .nodes import fields
from .probes import read_probes, remove_probes, set_probes
from .results import Sample

PROBED_SECONDS = 1
RESYNC_SECONDS = 600


def lost_connection(events: Sequence[str]) -> str | None:
    for event in map(fields, events):
        if event.get("connection", "Connected") != "Connected":
            return f"the connection of {event['name']} was lost ({event['connection']})"
    return None


def resync_seconds(events: Sequence[str]) -> float | None:
    """Return for how long the primary was the source, if that has ended."""
    began = None
    for event in events:
        state = fields(event).get("replication")
        if state == "SyncSource" and not began:
            began = datetime.fromisoformat(event.split()[0])
        elif state == "Established" and began:
            return (datetime.fromisoformat(event.split()[0]) - began).total_seconds()
    return None


class Turn:
    """Fills in the samples, and passes each to "record" once, as measured or as void."""

    def __init__(self, drbd: Drbd, samples: Sequence[Sample],
                 record: Callable[[Sample], None]) -> None:
        self.drbd = drbd
        self.pair = drbd.pair
        self.contender = samples[0].contender
        self.pending = list(samples)
        self.record = record
        self.events: list[str] = []

    def take(self) -> None:
        needed = {each for sample in self.pending for each in BY_NAME[sample.load].resources}
        timed = [sample for sample in self.pending if not sample.probed]
        probed = [sample for sample in self.pending if sample.probed]
        try:
            self.drbd.connect(self.contender, [each for each in RESOURCES if each in needed])
            self._run_loads(timed, self.drbd.settings.runtime)
            if probed:
                set_probes(self.pair)
                try:
                    self._run_loads(probed, PROBED_SECONDS)
                finally:
                    remove_probes(self.pair)
            self.drbd.disconnect()
        except Failure as failure:
            say(f"the turn of {self.contender} FAILED: {failure}")
            for sample in list(self.pending):
                sample.void = sample.void or str(failure)
                self._finish(sample)
            self.drbd.start_afresh()

    def _finish(self, sample: Sample) -> None:
        self.pending = [other for other in self.pending if other is not sample]
        if sample.void:
            sample.values = {}
        self.record(sample)

    def _run_loads(self, samples: Sequence[Sample], seconds: int) -> None:
        by_fio = [sample for sample in samples if sample.load != RESYNC.name]
        if by_fio:
            self._run_fio(by_fio, seconds)
        for sample in samples:
            if sample.load == RESYNC.name:
                self._run_resync(sample)

    def _run_fio(self, samples: Sequence[Sample], seconds: int) -> None:
        loads = [BY_NAME[sample.load] for sample in samples]
        fio = Fio(self.pair.primary, seconds)
        done = 0
        stopped: Exception | None = None
        try:
            fio.start(job_file(loads, seconds, self.drbd.minor))
            for sample in samples:
                self._observe(sample, fio.run_next_load)
                done += 1
        except (Failure, Interrupted) as reason:
            stopped = reason
        try:
            output = fio.finish(early=stopped is not None)
        except Failure as failure:
            raise stopped or failure
        for number, sample in enumerate(samples[:done]):
            try:
                figures = parse_load(output, number, loads[number])
                sample.values.update({} if sample.probed else figures)
            except Failure as failure:
                sample.void = sample.void or str(failure)
            self._finish(sample)
        if stopped:
            raise stopped

    def _run_resync(self, sample: Sample) -> None:
        resource, = RESYNC.resources
        minor = self.drbd.minor(resource)
        wait = f"wait-sync-resource {resource.name}" if self.drbd.core == "drbd9" else \
            f"wait-sync {minor}"

        def resync() -> None:
            self.pair.secondary.run(f"drbdsetup invalidate {minor}")
            deadline = time.monotonic() + RESYNC_SECONDS
            while not resync_seconds(self.events) and not lost_connection(self.events):
                if time.monotonic() > deadline:
                    raise Failure(f"the resync took over {RESYNC_SECONDS} s")
                self.pair.secondary.run(f"timeout 10 drbdsetup {wait} || true")
                self.events += self.drbd.new_events()

        self._observe(sample, resync)
        seconds = resync_seconds(self.events)
        if seconds and not sample.probed:
            sample.values["mib_per_s"] = self.drbd.settings.resync_mib / seconds
        self._finish(sample)

    def _counts(self, load: Load, probed: bool, before: bool) -> list[dict[str, int]]:
        ports = [self.drbd.ports[each.number] for each in load.resources]
        counts = snapshot(self.pair, [self.drbd.minor(each) for each in load.resources],
                          ports if self.contender in OURS and not probed else (), before)
        if probed:
            for node, probes in zip(counts, read_probes(self.pair)):
                del node["cpu_us"]
                node.update(probes)
        return counts

    def _observe(self, sample: Sample, action: Callable[[], None]) -> None:
        """Run one load, and put what it cost into the sample."""
        load = BY_NAME[sample.load]
        if lost_connection(self.events):
            self.drbd.await_in_sync()
            self.drbd.new_events()
        self.events = []
        before = self._counts(load, sample.probed, before=True)
        action()
        after = self._counts(load, sample.probed, before=False)
        self.events += self.drbd.new_events()
        # Writes that went on without the peer would flatter the figures.
        sample.void = lost_connection(self.events)

        counts = [difference(*each) for each in zip(before, after)]
        moved = [counts[0][f"bytes {self.drbd.minor(each)}"] for each in load.resources]
        ios = self.drbd.settings.resync_mib if load is RESYNC else sum(moved) / load.size
        if ios:
            sample.values.update(per_io(counts, ios))
            if len(moved) > 1 and not sample.probed:
                sample.values["least_share"] = min(moved) / sum(moved)
