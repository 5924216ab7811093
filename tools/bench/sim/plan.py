# SPDX-License-Identifier: GPL-2.0-only
"""What is measured: the loads, the links and the cards."""
from __future__ import annotations

import re
from dataclasses import dataclass

from ..loads import KIB, MIB
from ..settings import TOP

# LINBIT's does not go down when both ends are in one kernel, so it comes last.
CONTENDERS = ("ours", "released", "tcp", "linbit")
DEFAULT_PARTS = ("costs", "calls", "links", "cards", "soft-roce")
PARTS = (*DEFAULT_PARTS, "profile")


@dataclass(frozen=True)
class Load:
    name: str
    size: int
    depth: int
    # In huge pages; otherwise no two pages belong together.
    contiguous: bool = False

    @property
    def volume(self) -> int:
        return int(self.contiguous)


MAIN_LOADS = (Load("4k-1", 4 * KIB, 1), Load("4k-32", 4 * KIB, 32), Load("64k-8", 64 * KIB, 8),
              Load("1m-4", MIB, 4))
SYNCHRONOUS, _, _, LARGE = MAIN_LOADS
CONTIGUOUS = Load("1m-4-huge", MIB, 4, contiguous=True)
LOADS = (*MAIN_LOADS, CONTIGUOUS)


@dataclass(frozen=True)
class Link:
    gbit: int
    rtt_us: int

    @property
    def name(self) -> str:
        rtt = f"{self.rtt_us} us" if self.rtt_us < 1000 else f"{self.rtt_us // 1000} ms"
        return f"{self.gbit} Gbit/s, {rtt}"


NEAR, METRO, FAR = Link(100, 10), Link(100, 1000), Link(100, 20000)
LINKS = (Link(25, 10), NEAR, Link(25, 1000), METRO, Link(25, 20000), FAR)


@dataclass(frozen=True)
class Card:
    name: str
    send_sges: int
    recv_sges: int
    depth: int


def cards() -> list[Card]:
    """Return the real ones among the profiles of the tests. The first is mlx5."""
    source = (TOP / "drbd_transport/debug/card.c").read_text().partition("/* The least")[0]
    found = []
    for name, *limits, rest in re.findall(r'{ "(.*)", { \w+, (\d+), (\d+), (\d+) }(.*)', source):
        send_sges, recv_sges, depth = map(int, limits)
        if "SGES_ROUNDED" in rest:
            send_sges, recv_sges = (1 << n.bit_length() - 1 for n in (send_sges, recv_sges))
        found.append(Card(name, send_sges, recv_sges, depth))
    return found
