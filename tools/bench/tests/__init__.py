# SPDX-License-Identifier: GPL-2.0-only
"""Tests that need no guest; scripts/test-bench runs them."""
from __future__ import annotations

import os
import subprocess

from ..results import Sample
from ..settings import TOP


def speeds(contender: str, load: str, *rounds: float) -> list[Sample]:
    return [Sample("drbd9", contender, load, number, {"mib_per_s": speed, "iops": 256 * speed})
            for number, speed in enumerate(rounds, 1)]


def bench(**variables: str) -> subprocess.CompletedProcess[str]:
    inherited = {name: os.environ[name] for name in ("PATH", "HOME")}
    return subprocess.run([TOP / "scripts/bench"], env={**inherited, **variables},
                          capture_output=True, text=True)
