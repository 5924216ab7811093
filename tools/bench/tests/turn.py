# SPDX-License-Identifier: GPL-2.0-only
"""A turn's bookkeeping when a connection is lost or a step fails, with the nodes mocked."""
from __future__ import annotations

import unittest
from unittest.mock import MagicMock, patch

from ..messages import Failure, Interrupted
from ..results import Sample
from ..turn import Turn

LOADS = ("4k-1", "4k-32", "1m-4")
LOST = "2026-01-01T10:00:00.000000+00:00 change connection name:r0 connection:NetworkFailure"


class Turns(unittest.TestCase):
    def setUp(self) -> None:
        self.drbd = MagicMock()
        self.drbd.minor.return_value = 900
        self.drbd.new_events.return_value = []
        self.addCleanup(patch.stopall)
        self.fio = patch("bench.turn.Fio").start().return_value
        patch("bench.turn.parse_load", return_value={"iops": 1}).start()
        patch("bench.turn.snapshot", return_value=[{"bytes 900": 0}] * 2).start()
        self.recorded: list[Sample] = []

    def take(self) -> list[bool]:
        """Return whether each load's sample counts."""
        samples = [Sample("drbd9", "linbit", load, 1) for load in LOADS]
        Turn(self.drbd, samples, self.recorded.append).take()
        self.assertEqual([sample.load for sample in self.recorded], list(LOADS))
        for sample in self.recorded:
            self.assertNotEqual(bool(sample.values), bool(sample.void))
        return [not sample.void for sample in self.recorded]

    def test_a_lost_connection_voids_one_sample(self) -> None:
        self.drbd.new_events.side_effect = [[], [LOST], [], []]
        self.assertEqual(self.take(), [True, False, True])
        self.drbd.await_in_sync.assert_called_once()

    def test_a_failure_voids_the_rest_of_the_turn(self) -> None:
        self.fio.run_next_load.side_effect = [None, Failure("fio hangs")]
        self.assertEqual(self.take(), [True, False, False])
        self.drbd.start_afresh.assert_called_once()

    def test_no_connection(self) -> None:
        self.drbd.connect.side_effect = Failure("not connected")
        self.assertEqual(self.take(), [False, False, False])

    def test_an_interrupt_keeps_the_finished_loads(self) -> None:
        self.fio.run_next_load.side_effect = [None, Interrupted()]
        self.assertRaises(Interrupted, self.take)
        self.assertEqual([sample.values for sample in self.recorded], [{"iops": 1}])
