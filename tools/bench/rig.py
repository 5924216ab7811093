# SPDX-License-Identifier: GPL-2.0-only
"""What is done only in the rig's guests, which belong to the benchmark."""
from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TextIO

from .nodes import Node, Pair

LINBIT_MODULE = "/opt/linbit/drbd_transport_rdma.ko*"
RELEASED = "/opt/released"
# Low enough that the links are the limit, not the emulated CPUs
SHAPED_RATE = "40mbit"
KERNEL_TROUBLE = r".*(?:WARNING:|BUG:|Oops|blocked for more|detected stall|ASSERT).*"


def guests(log: TextIO) -> Pair:
    """Return the guests of the cluster that this process runs in, with Soft-RoCE."""
    pair = Pair(*(Node(name, address, (os.environ["NODE_SHELL"], name), False, log)
                  for name, address in (("a", "192.0.2.1"), ("b", "192.0.2.2"))))
    pair.run("modprobe rdma_rxe; rdma link add rxe0 type rxe netdev eth0")
    return pair


def describe_emulation() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    host = f"{os.cpu_count()} CPUs of {model[1] if model else 'unknown make'}"
    cpus = "the CPUs (QEMU without KVM) and " if os.environ["MACHINE"] == "emulated" else ""
    return f"{cpus}the link (Soft-RoCE between two guests), on {host}"


def shape_links(pair: Pair) -> None:
    # A packet that meets the exchange of the qdisc would fail the CM's queue pair.
    pair.run(f"""sleep 1
        for link in eth0 eth1; do
            tc qdisc replace dev $link root netem limit 10000 rate {SHAPED_RATE}
        done
        rdma link add rxe1 type rxe netdev eth1""")


def save_kernel_logs(pair: Pair, directory: Path, core: str) -> list[str]:
    """Return a note for each log that shows trouble."""
    notes = []
    for node, text in zip(pair.nodes, pair.run("dmesg")):
        name = f"kernel-{core}-{node.name}.log"
        (directory / name).write_text(text)
        notes += [f"KERNEL TROUBLE in {name}: {line}"
                  for line in re.findall(KERNEL_TROUBLE, text)[:1]]
    return notes
