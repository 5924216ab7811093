# SPDX-License-Identifier: GPL-2.0-only
"""Medians, ratios and verdicts."""
from __future__ import annotations

import unittest

from ..loads import DEPTH_SERIES
from ..results import Sample
from ..summary import Spread, Summary
from ..targets import Target, judge
from . import speeds


def target(samples: list[Sample], name: str) -> Target:
    found, = (each for each in judge(Summary("drbd9", samples)) if each.name.startswith(name))
    return found


class Statistics(unittest.TestCase):
    def test_an_outlier_moves_the_range_only(self) -> None:
        summary = Summary("drbd9", speeds("ours", "4k-1", 3, 100, 1, 2))
        self.assertEqual(summary.figure("4k-1", "ours", "mib_per_s"), Spread(2.5, 1, 100, 4))

    def test_void_samples_do_not_count(self) -> None:
        samples = speeds("ours", "4k-1", 4, 6, 8) + speeds("linbit", "4k-1", 900, 2, 4)
        samples[3].void = "lost"
        summary = Summary("drbd9", samples)
        self.assertEqual(summary.ratio("4k-1", "ours", "linbit"), 2)
        self.assertEqual(summary.ratio_by_round("4k-1", "ours", "linbit"), Spread(2.5, 2, 3, 2))

    def test_cores_are_kept_apart(self) -> None:
        summary = Summary("intree", speeds("ours", "4k-1", 1))
        self.assertIsNone(summary.median("4k-1", "ours", "iops"))

    def test_probes_outrank_the_engine_where_they_count(self) -> None:
        summary = Summary("drbd9", [
            Sample("drbd9", "ours", "4k-1", 1, {"doorbells": 2}, probed=True),
            Sample("drbd9", "ours", "4k-1", 1, {"doorbells": 1, "copied_bytes": 40})])
        self.assertEqual(summary.median("4k-1", "ours", "doorbells"), 2)
        self.assertEqual(summary.median("4k-1", "ours", "copied_bytes"), 40)

    def test_verdicts(self) -> None:
        for ours, verdict in ((20, "met, and the aim"), (15, "met"), (13, "missed"),
                              (14.5, "missed, within the noise")):
            samples = (speeds("ours", "1m-4", ours) + speeds("self", "1m-4", ours * 1.05)
                       + speeds("linbit", "1m-4", 10))
            self.assertEqual(target(samples, "1m-4: ratio").verdict, verdict)

    def test_no_target_is_met_without_figures(self) -> None:
        verdicts = {each.verdict for each in judge(Summary("drbd9", speeds("ours", "4k-1", 1)))}
        self.assertEqual(verdicts, {"not measured"})

    def test_the_worst_load_decides(self) -> None:
        samples = (speeds("ours", "4k-1", 3) + speeds("linbit", "4k-1", 1)
                   + speeds("ours", "resync", 1) + speeds("linbit", "resync", 2))
        worst = target(samples, "Worst ratio to LINBIT's in 2 of 2 loads: resync")
        self.assertEqual((worst.measured, worst.verdict), (0.5, "missed"))

    def test_small_falls_with_depth_add_up(self) -> None:
        samples = [sample for load, speed in zip(DEPTH_SERIES, (1, 5, 10, 9, 8))
                   for sample in speeds("ours", load, speed)]
        self.assertEqual(target(samples, "IOPS up to").measured, 0.8)
