# SPDX-License-Identifier: GPL-2.0-only
"""The benchmark behind "make bench"; see Documentation/performance.rst."""
