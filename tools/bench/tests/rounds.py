# SPDX-License-Identifier: GPL-2.0-only
"""Who runs what, and in which order, with the nodes mocked."""
from __future__ import annotations

import unittest
from unittest.mock import MagicMock, patch

from ..results import Results, Sample
from ..rounds import Run
from ..settings import read_settings
from . import speeds
from .hosts import READY, facts


def turns(earlier: list[Sample], **variables: str) -> list[str]:
    """Return each turn as its contender and loads, with a star for those under probes."""
    settings = read_settings({"ROUNDS": "2", "LOADS": "4k-1 resync", **variables})
    with patch("bench.rounds.survey", return_value=[facts(READY)] * 2), \
            patch("bench.rounds.Drbd"), patch("bench.rounds.Turn") as turn:
        Run(MagicMock(), settings, Results(samples=earlier)).measure()
    return [" ".join([samples[0].contender, *(each.load + "*" * each.probed for each in samples)])
            for (_, samples, _), _ in turn.call_args_list]


class Rounds(unittest.TestCase):
    def test_order(self) -> None:
        self.assertEqual(turns([]), [
            "ours 4k-1 resync 4k-1* resync*", "tcp 4k-1 resync", "linbit 4k-1 resync 4k-1* resync*",
            "self 4k-1", "self 4k-1", "linbit 4k-1 resync", "tcp 4k-1 resync", "ours 4k-1 resync"])

    def test_hosts_are_never_probed(self) -> None:
        on_hosts = turns([], HOSTS="a b", ADDRESSES="192.0.2.1 192.0.2.2")
        self.assertEqual(len(on_hosts), 8)
        self.assertNotIn("*", "".join(on_hosts))

    def test_the_noise_is_measured_once_unless_asked_for(self) -> None:
        earlier = speeds("self", "4k-1", 1)
        self.assertNotIn("self 4k-1", turns(earlier))
        self.assertIn("self 4k-1", turns(earlier, CONTENDERS="self"))
