# SPDX-License-Identifier: GPL-2.0-only
"""What is measured: the contenders, the loads, and the DRBD resources that these run on."""
from __future__ import annotations

from dataclasses import dataclass

KIB = 1024
MIB = 1024 * KIB

CORES = ("drbd9", "intree")
# "self" is ours a second time: how far the two differ is the noise.
CONTENDERS = ("ours", "released", "tcp", "linbit", "self")
DEFAULT_CONTENDERS = tuple(each for each in CONTENDERS if each != "released")
OURS = ("ours", "self")
NAME_PREFIX = "drbd-rdma-bench-"


@dataclass(frozen=True)
class Resource:
    number: int
    protocol: str = "C"
    diskless: bool = False
    paths: int = 1

    @property
    def name(self) -> str:
        return f"{NAME_PREFIX}{self.number}"


PLAIN = tuple(Resource(number) for number in range(8))
ASYNCHRONOUS = Resource(8, protocol="A")
DISKLESS = Resource(9, diskless=True)
TWO_PATHS = Resource(10, paths=2)
RESOURCES = (*PLAIN, ASYNCHRONOUS, DISKLESS, TWO_PATHS)


@dataclass(frozen=True)
class Load:
    name: str
    group: str
    size: int
    depth: int = 0
    resources: tuple[Resource, ...] = PLAIN[:1]
    direction: str = "write"
    ramp_ms: int = 0


RESYNC = Load("resync", "resync", MIB)
LOADS = (
    Load("4k-1", "main", 4 * KIB, 1),
    Load("4k-8", "depths", 4 * KIB, 8),
    Load("4k-32", "main", 4 * KIB, 32),
    Load("4k-128", "depths", 4 * KIB, 128),
    Load("4k-256", "depths", 4 * KIB, 256),
    Load("64k-8", "main", 64 * KIB, 8),
    Load("1m-4", "main", MIB, 4),
    Load("resources-2", "resources", 4 * KIB, 8, PLAIN[:2]),
    Load("resources-8", "resources", 4 * KIB, 8, PLAIN),
    Load("diskless", "diskless", 64 * KIB, 8, (DISKLESS,), "read"),
    # Writes that only fill the send buffer must not count.
    Load("protocol-a", "protocol-a", 4 * KIB, 32, (ASYNCHRONOUS,), ramp_ms=500),
    RESYNC,
    Load("paths-1", "paths", MIB, 4),
    Load("paths-2", "paths", MIB, 4, (TWO_PATHS,)),
    Load("raw-4k", "raw", 4 * KIB, resources=()),
    Load("raw-64k", "raw", 64 * KIB, resources=()),
)
BY_NAME = {load.name: load for load in LOADS}
ONE_RESOURCE = "4k-8"
DEPTH_SERIES = ("4k-1", "4k-8", "4k-32", "4k-128", "4k-256")

# These groups run after the rounds of the first core, and not for each contender.
RUN_ONCE = ("paths", "raw")
GROUPS = {group: tuple(load.name for load in LOADS if load.group == group)
          for group in ("main", "resources", "paths", "raw")}
GROUPS["depths"] = DEPTH_SERIES
GROUPS["resources"] += (ONE_RESOURCE,)
