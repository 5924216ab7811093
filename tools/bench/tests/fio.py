# SPDX-License-Identifier: GPL-2.0-only
"""The real fio, stepped through its gates on plain files."""
from __future__ import annotations

import io
import json
import tempfile
import unittest
from pathlib import Path
from unittest.mock import patch

from ..fio import Fio, job_file, parse_load
from ..loads import BY_NAME
from ..messages import Failure
from ..nodes import Node

LOADS = [BY_NAME["64k-8"], BY_NAME["resources-2"]]


def output(error: int = 0, ios: int = 5) -> str:
    figures = {"iops": 32.0, "total_ios": ios,
               "lat_ns": {"percentile": {"50.000000": 2000, "99.000000": 9500}}}
    jobs = [{"jobname": "load0", "error": error, "write": figures}]
    return f"fio: a {{message}}\n{json.dumps({'jobs': jobs}, indent=1)}\nanother\n"


class Output(unittest.TestCase):
    def test_units(self) -> None:
        self.assertEqual(parse_load(output(), 0, LOADS[0]), {
            "iops": 32, "mib_per_s": 2, "latency_median_us": 2, "latency_p99_us": 9.5})

    def test_no_figures_from_a_bad_run(self) -> None:
        for text in output(error=5), output(ios=0), output()[:90], "":
            self.assertRaises(Failure, parse_load, text, 0, LOADS[0])
        self.assertRaises(Failure, parse_load, output(), 1, LOADS[1])


class Gates(unittest.TestCase):
    def setUp(self) -> None:
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        for module in "fio", "nodes":
            patcher = patch(f"bench.{module}.WORK", directory.name)
            patcher.start()
            self.addCleanup(patcher.stop)
        self.disks = [Path(directory.name, f"disk{number}") for number in range(2)]
        for disk in self.disks:
            disk.write_bytes(bytes(1 << 20))
        # Not every file system does direct I/O, nor every container AIO.
        self.jobs = (job_file(LOADS, 1, lambda resource: resource.number)
                     .replace("/dev/drbd", "disk").replace("libaio\ndirect=1", "psync"))
        self.fio = Fio(Node("here", "", ("bash", "-s"), True, io.StringIO()), 1)

    def written(self) -> list[bool]:
        return [any(disk.read_bytes()) for disk in self.disks]

    def test_each_load_waits_for_its_turn(self) -> None:
        self.fio.start(self.jobs)
        self.assertEqual(self.written(), [False, False])
        self.fio.run_next_load()
        self.assertEqual(self.written(), [True, False])
        self.fio.run_next_load()
        self.assertEqual(self.written(), [True, True])
        text = self.fio.finish(early=False)
        for number, load in enumerate(LOADS):
            self.assertGreater(parse_load(text, number, load)["iops"], 0)

    def test_ending_early_keeps_what_ran(self) -> None:
        self.fio.start(self.jobs)
        self.fio.run_next_load()
        self.assertGreater(parse_load(self.fio.finish(early=True), 0, LOADS[0])["iops"], 0)

    def test_a_fio_that_ends_is_noticed(self) -> None:
        with self.assertRaisesRegex(Failure, "fio ended early"):
            self.fio.start("[job]\nno_such_option=1\n")
