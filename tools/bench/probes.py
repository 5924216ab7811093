# SPDX-License-Identifier: GPL-2.0-only
"""Kprobes in the rig's Soft-RoCE driver, which count any transport alike.

They cost time, so they are set only for a pass of their own.
"""
from __future__ import annotations

import re

from .nodes import Pair

TRACING = "/sys/kernel/tracing"
EVENTS = f"{TRACING}/events/bench"
IB_WC_RECV = 128


def set_probes(pair: Pair) -> None:
    # 12 is the offset of the opcode in struct ib_wc.
    pair.run(f"""echo 'p:bench/post rxe_post_send' >>{TRACING}/kprobe_events
        echo 'p:bench/complete rxe_cq_post opcode=+12($arg2):u32' >>{TRACING}/kprobe_events
        echo hist:keys=common_type >{EVENTS}/post/trigger
        echo hist:keys=opcode >{EVENTS}/complete/trigger""")


def remove_probes(pair: Pair) -> None:
    pair.run(f"""echo '!hist:keys=common_type' >{EVENTS}/post/trigger
        echo '!hist:keys=opcode' >{EVENTS}/complete/trigger
        echo >{TRACING}/kprobe_events""")


def parse_probes(outputs: list[str]) -> list[dict[str, int]]:
    """Each send work request completes one receive, so a node's are counted on its peer."""
    counts: list[dict[str, int]] = [{"work_requests": 0, "doorbells": 0, "completions": 0}
                                    for _ in outputs]
    for output, node, peer in zip(outputs, counts, reversed(counts)):
        for key, value, hits in re.findall(r"{ (\w+): +(\d+) } hitcount: +(\d+)", output):
            node["completions" if key == "opcode" else "doorbells"] += int(hits)
            if key == "opcode" and int(value) & IB_WC_RECV:
                peer["work_requests"] += int(hits)
    return counts


def read_probes(pair: Pair) -> list[dict[str, int]]:
    return parse_probes(pair.run(f"cat {EVENTS}/post/hist {EVENTS}/complete/hist"))
