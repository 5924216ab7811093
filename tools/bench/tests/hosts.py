# SPDX-License-Identifier: GPL-2.0-only
"""What is refused, and what is left alone, on hosts that have other work."""
from __future__ import annotations

import io
import unittest

from ..messages import Refusal
from ..nodes import Node
from ..survey import Facts, free_numbers, parse_facts
from ..transports import choose_contenders, unload_script

READY = """user 0
free_kib 4194304
rdma mlx5_0 Ethernet
address 192.0.2.1
drbd 9.3.3
front_end drbd_transport_rdma
linbit /lib/modules/drbd_transport_rdma.ko
"""


def facts(text: str) -> Facts:
    return parse_facts(Node("a", "192.0.2.1", ("false",), True, io.StringIO()), text)


class Hosts(unittest.TestCase):
    def test_obstacles(self) -> None:
        self.assertIsNone(facts(READY).obstacle(4096))
        for text, cause in ((READY + "loaded brd", "RAM disks"),
                            (READY + "ram_disk /dev/ram0", "RAM disks"),
                            (READY + "occupied yes", "another run"),
                            (READY + "taken drbd-rdma-bench-", "a resource is named"),
                            (READY + "lacks fio", "missing: fio"),
                            (READY.replace("user 0", "user 1000"), "root"),
                            (READY.replace("rdma mlx5_0", ""), "no RDMA device"),
                            (READY.replace("2.1", "2.11"), "no interface"),
                            (READY.replace("4194304", "4194303"), "memory")):
            self.assertIn(cause, facts(text).obstacle(4096) or "")

    def test_numbers_that_either_host_uses_are_skipped(self) -> None:
        both = [facts("taken 17789\ntaken 17792"), facts("tcp_port 457E\ntcp_port local_address")]
        self.assertEqual(free_numbers(both, 17789)[:2], [17791, 17793])

    def test_a_loaded_transport_is_never_exchanged(self) -> None:
        self.assertEqual(choose_contenders([facts(READY)], ())[0],
                         ["ours", "tcp", "linbit", "self"])
        ours = facts(READY + "loaded drbd_transport_rdma\nloaded drbd_rdma\nloaded ours")
        chosen, notes = choose_contenders([facts(READY), ours], ())
        self.assertEqual(chosen, ["ours", "tcp", "self"])
        self.assertIn("'linbit' is left out", notes[0])
        self.assertRaises(Refusal, choose_contenders, [ours], ("ours", "linbit"))

        theirs = facts(READY + "loaded drbd_transport_rdma")
        self.assertRaises(Refusal, choose_contenders, [theirs], ())
        self.assertEqual(choose_contenders([theirs], ("tcp", "linbit"))[0], ["tcp", "linbit"])

        self.assertEqual(unload_script(ours), "")
        self.assertIn("rmmod drbd_transport_rdma", unload_script(facts(READY)))
