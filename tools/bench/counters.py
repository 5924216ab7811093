# SPDX-License-Identifier: GPL-2.0-only
"""What the nodes count anyway: CPU time, sectors, and the engine's own counters.

They are read before and after a load, never during it.
"""
from __future__ import annotations

from collections import Counter
from typing import Collection, Mapping, Sequence

from .nodes import ROLES, Pair, fields

MICROSECONDS_PER_TICK = 10000
COSTS = ("cpu_us", "work_requests", "doorbells", "completions", "copied_bytes")
# The engine's counters that add up to each cost
ENGINE = {
    "work_requests": ("sent frames",),
    "doorbells": ("sent doorbells",),
    "completions": ("sent completions", "received frames"),
    "copied_bytes": ("sent copied", "received copied"),
}


def _engine_counters(output: str, ports: Collection[int]) -> Counter[str]:
    """Add up the connections that use one of the ports; a host may have others."""
    total: Counter[str] = Counter()
    for block in ("\n" + output).split("\nconnection ")[1:]:
        lines = [(line.split()[0], fields(line)) for line in block.splitlines() if line.strip()]
        ends = [words.get(end, "") for kind, words in lines if kind == "path"
                for end in ("local", "peer")]
        if any(end.endswith(f":{port}") for end in ends for port in ports):
            total.update({f"{kind} {key}": int(value) for kind, words in lines
                          for key, value in words.items() if value.isdigit()})
    return total


def parse_snapshot(output: str, ports: Collection[int]) -> dict[str, int]:
    engine = _engine_counters(output, ports)
    counts = {cost: sum(engine[key] for key in keys) for cost, keys in ENGINE.items()
              if all(key in engine for key in keys)}
    for kind, *words in filter(None, map(str.split, output.splitlines())):
        if kind == "cpu":
            user, nice, system, _idle, _iowait, irq, softirq = map(int, words[:7])
            counts["cpu_us"] = (user + nice + system + irq + softirq) * MICROSECONDS_PER_TICK
        elif kind == "disk":
            minor, _reads, _, sectors_read, _, _writes, _, sectors_written = words[:8]
            counts[f"bytes {minor}"] = (int(sectors_read) + int(sectors_written)) * 512
    return counts


def snapshot(pair: Pair, minors: Sequence[int], ports: Collection[int],
             before: bool) -> list[dict[str, int]]:
    """Return each node's counts. Reading the others stays outside the CPU time."""
    cpu = 'read -r line </proc/stat; echo "$line"\n'
    rest = "".join(f'read -r line </sys/block/drbd{minor}/stat; echo "disk {minor} $line"\n'
                   for minor in minors)
    if ports:
        rest += "cat /sys/kernel/debug/drbd_rdma/connections 2>/dev/null || true\n"
    outputs = pair.run(rest + cpu if before else cpu + rest)
    return [parse_snapshot(output, ports) for output in outputs]


def difference(before: Mapping[str, int], after: Mapping[str, int]) -> dict[str, int]:
    return {key: after[key] - before[key] for key in after if key in before}


def per_io(counts: Sequence[Mapping[str, int]], ios: float) -> dict[str, float]:
    """Return each cost that both nodes know, for each node and for the two together."""
    values = {}
    for cost in COSTS:
        if all(cost in node for node in counts):
            values[cost] = sum(node[cost] for node in counts) / ios
            values.update({f"{cost}_{role}": node[cost] / ios for role, node in zip(ROLES, counts)})
    return values
