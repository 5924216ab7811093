# SPDX-License-Identifier: GPL-2.0-only
"""The report, redone from saved samples as a user would."""
import json
import subprocess
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from ..report import write_report
from ..results import Results, Sample, load_results
from . import bench, speeds

AWKWARD = 'on <b> & "c": *bad* `text` | a_\\'


class Report(unittest.TestCase):
    def setUp(self) -> None:
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.directory = Path(directory.name)
        self.saved = self.directory / "results.json"
        self.results = Results({"emulated": AWKWARD}, [AWKWARD], [
            *speeds("ours", "4k-32", 11, 12, 16), *speeds("tcp", "4k-32", 24, 24, 24),
            *speeds("linbit", "4k-32", 4, 4), Sample("drbd9", "linbit", "4k-32", 3, void=AWKWARD),
            Sample("drbd9", "linbit", "resync", 1, void="lost")])
        write_report(self.results, self.directory, with_json=True)

    def test_text(self) -> None:
        text = (self.directory / "report.txt").read_text()
        lines = [" ".join(line.split()) for line in text.splitlines()]
        for line in ("4k-32 ours 3 3072 12.0 11.0-16.0 - -",
                     "4k-32 linbit 2 1024 4.00 4.00-4.00 - -",
                     "resync linbit 0 - - - - -",
                     "4k-32 3.00 2.75-3.00 0.50 0.46-0.67",
                     f"VOID: drbd9, linbit, 4k-32, round 3: {AWKWARD}",
                     "INCOMPLETE: the run failed or was cut short."):
            self.assertIn(line, lines)

    def test_json(self) -> None:
        self.assertEqual(load_results(self.saved), self.results)
        ours = json.loads(self.saved.read_text())["summary"]["drbd9"]["4k-32"]["ours"]
        self.assertEqual(ours["mib_per_s"], {"median": 12, "least": 11, "most": 16, "count": 3})
        self.assertEqual(ours["ratio_to_linbit"], 3)

    def test_rst(self) -> None:
        page = subprocess.run(["/usr/bin/rst2html", "--strict", self.directory / "report.rst"],
                              capture_output=True, text=True, check=True).stdout
        self.assertIn("<td>11.0-16.0</td>", page)
        self.assertIn("<td>-</td>", page)
        self.assertIn("*bad* `text` | a_\\", page)

    def test_chart(self) -> None:
        chart = ElementTree.parse(self.directory / "chart.svg").getroot()
        self.assertIn("on <b> &", "".join(chart.itertext()))
        ours, tcp = ([float(box.attrib["width"]) for box in chart if box.get("fill") == colour][-1]
                     for colour in ("#0072b2", "#999999"))
        self.assertEqual(ours / tcp, 0.5)

    def test_redoing_gives_the_same_and_leaves_the_samples_alone(self) -> None:
        before = {path.name: path.read_bytes() for path in self.directory.iterdir()}
        for name in "report.txt", "report.rst", "chart.svg":
            (self.directory / name).unlink()
        self.assertEqual(bench(FROM=str(self.saved), BENCH_DIR=str(self.directory)).returncode, 0)
        after = {path.name: path.read_bytes() for path in self.directory.iterdir()}
        self.assertEqual(after, before)
