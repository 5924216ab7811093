# SPDX-License-Identifier: GPL-2.0-only
"""usage: run.py TEST

Run one test for scripts/test-command, in an empty directory.
"""

import os
import sys
import tempfile

import test_check
import test_netlink
import test_usage
from kernel import Kernel

tests = {**vars(test_check), **vars(test_netlink), **vars(test_usage)}
with tempfile.TemporaryDirectory() as directory:
    os.chdir(directory)
    tests[sys.argv[1]](Kernel())
