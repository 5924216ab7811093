# SPDX-License-Identifier: GPL-2.0-only
"""Progress lines, and the ways in which a run or a part of it ends early."""
import os
import sys
import time

BEGAN = int(os.environ.get("BEGAN") or time.time())


class Refusal(Exception):
    """The settings or the nodes do not allow a run."""


class Failure(Exception):
    """A step failed. The run goes on without the samples that depend on it."""


class Interrupted(Exception):
    """A signal asked the run to end."""


def say(text: str) -> None:
    print(f"[{int(time.time()) - BEGAN:3}s] {text}", file=sys.stderr, flush=True)
