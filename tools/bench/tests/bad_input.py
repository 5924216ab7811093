# SPDX-License-Identifier: GPL-2.0-only
"""Bad settings get one line and status 2, before anything runs."""
import json
import tempfile
import unittest
from pathlib import Path

from ..messages import Refusal
from ..settings import read_settings
from . import bench

# No test may reach a host, even if a check is broken.
HOSTS = {"HOSTS": "a b", "ADDRESSES": "192.0.2.1 192.0.2.2", "SSH": "false"}


class BadInput(unittest.TestCase):
    def refused(self, cause: str, **variables: str) -> None:
        with self.subTest(variables), tempfile.TemporaryDirectory() as directory:
            earlier = Path(directory, "results.json")
            earlier.write_text("earlier")
            run = bench(**{**HOSTS, "BENCH_DIR": directory, **variables})
            self.assertEqual(run.returncode, 2)
            self.assertRegex(run.stderr, rf"\Aerror: .*{cause}.*\n\Z")
            self.assertEqual(earlier.read_text(), "earlier")

    def test_variables(self) -> None:
        for name, value in (("ROUNDS", "0"), ("ROUNDS", "five"), ("RUNTIME", "1.5"),
                            ("RESYNC_MIB", "-1"), ("LOADS", "main 5k"), ("CONTENDERS", "udp"),
                            ("CORE", "9"), ("NET_OPTIONS", "timeout 90"), ("SSH", "'"),
                            ("NET_OPTIONS", "protocol A;"), ("HOSTS", "a"), ("HOSTS", "a a"),
                            ("HOSTS", "a -b"), ("ADDRESSES", ""),
                            ("ADDRESSES", "a b"), ("ADDRESSES", "192.0.2.1 2001:db8::2")):
            self.refused(name, **{name: value})
        self.assertRaisesRegex(Refusal, "needs HOSTS", read_settings, {**HOSTS, "HOSTS": ""})
        self.refused("do not run on HOSTS", LOADS="paths")
        self.refused("does not run on HOSTS", CONTENDERS="ours released")

    def test_a_host_that_does_not_answer(self) -> None:
        self.refused("on a: status 1")
        self.refused("No such file", SSH="/nonexistent/ssh")

    def test_saved_results(self) -> None:
        self.refused("No such file", FROM="/nonexistent/results.json")
        sample = {"core": "drbd9", "contender": "ours", "load": "4k-1", "round": 1}
        good = {"format": 1, "environment": {}, "notes": [], "complete": True}
        for text in ("{", "[]", "{}", json.dumps({**good, "format": 2}),
                     json.dumps({**good, "samples": [{**sample, "load": "5k"}]}),
                     json.dumps({**good, "samples": [{**sample, "values": {"iops": "many"}}]})):
            with tempfile.NamedTemporaryFile("w") as file:
                file.write(text)
                file.flush()
                self.refused(file.name, FROM=file.name)

    def test_groups_and_names_mix(self) -> None:
        loads = read_settings({"LOADS": "resync,resources 4k-8"}).loads
        self.assertEqual([load.name for load in loads],
                         ["4k-8", "resources-2", "resources-8", "resync"])
