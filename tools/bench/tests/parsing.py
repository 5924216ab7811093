# SPDX-License-Identifier: GPL-2.0-only
"""Reading what the kernel, drbdsetup and perftest print."""
import unittest

from ..counters import difference, parse_snapshot, per_io
from ..loads import BY_NAME
from ..messages import Failure
from ..perftest import parse_perftest
from ..probes import parse_probes
from ..turn import lost_connection, resync_seconds

SNAPSHOT = """cpu  502 1 1042 1941 7 2 44 9 0 0
disk 900 3        0        24        0       74        0      592      876        0      876
connection state:up send-buffer:4194304 queued:0 unread:0
  sent bytes:9 frames:10 resent:0 doorbells:4 completions:3 copied:100
  received bytes:9 frames:20 pages-handed-over:0 copied:50
  path local:192.0.2.1:40000 peer:192.0.2.2:17789 link:up
connection state:up send-buffer:4194304 queued:0 unread:0
  sent bytes:9 frames:1000 resent:0 doorbells:1000 completions:1000 copied:1000
  received bytes:9 frames:1000 pages-handed-over:0 copied:1000
  path local:192.0.2.1:7789 peer:192.0.2.2:7789 link:up
"""
HISTOGRAMS = """{ common_type:       1701 } hitcount:        %d
{ opcode:          0 } hitcount:        %d
{ opcode:        128 } hitcount:        %d
Totals:
    Hits: 99
"""
PERFTEST = """ #bytes     #iterations    BW peak[MB/sec]    BW average[MB/sec]   MsgRate[Mpps]
 4096       1800             0.00               3.50   \t\t   0.000896
"""


def event(second: str, words: str) -> str:
    return f"2026-01-01T10:00:{second}+00:00 change peer-device name:r0 {words}"


class Parsing(unittest.TestCase):
    def test_only_our_own_connections_are_counted(self) -> None:
        self.assertEqual(parse_snapshot(SNAPSHOT, [17789]), {
            "cpu_us": 15910000, "bytes 900": 616 * 512, "work_requests": 10, "doorbells": 4,
            "completions": 23, "copied_bytes": 150})
        self.assertEqual(parse_snapshot(SNAPSHOT, [7789])["doorbells"], 1000)

    def test_a_missing_counter_is_not_zero(self) -> None:
        without = SNAPSHOT.replace(" copied:50", "")
        self.assertNotIn("copied_bytes", parse_snapshot(without, [17789]))
        counts = [difference({"cpu_us": 10, "doorbells": 1}, {"cpu_us": 50, "doorbells": 2}),
                  difference({"cpu_us": 0}, {"cpu_us": 20, "doorbells": 2})]
        self.assertEqual(per_io(counts, 4),
                         {"cpu_us": 15, "cpu_us_primary": 10, "cpu_us_secondary": 5})

    def test_work_requests_are_the_peers_receives(self) -> None:
        self.assertEqual(parse_probes([HISTOGRAMS % (5, 6, 7), HISTOGRAMS % (1, 2, 30)]), [
            {"doorbells": 5, "completions": 13, "work_requests": 30},
            {"doorbells": 1, "completions": 32, "work_requests": 7}])

    def test_a_connection_that_came_back_was_lost_all_the_same(self) -> None:
        back = event("02.000000", "connection:Connected")
        self.assertIsNone(lost_connection([back, event("03.000000", "replication:SyncSource")]))
        self.assertIn("Timeout", lost_connection([event("01.000000", "connection:Timeout"), back])
                      or "")

    def test_resync_time(self) -> None:
        events = [event("00.000000", "replication:Established"),
                  event("01.000000", "replication:WFBitMapS"),
                  event("01.250000", "replication:SyncSource")]
        self.assertIsNone(resync_seconds(events))
        self.assertEqual(resync_seconds([*events, event("03.750000", "replication:Established")]),
                         2.5)

    def test_perftest(self) -> None:
        self.assertEqual(parse_perftest(PERFTEST, BY_NAME["raw-4k"]),
                         {"mib_per_s": 3.5, "iops": 896})
        self.assertRaises(Failure, parse_perftest, PERFTEST, BY_NAME["raw-64k"])
