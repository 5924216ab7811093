# SPDX-License-Identifier: GPL-2.0-only
"""drbd-rdma probe"""

import errno
import os
import struct
from pathlib import Path

from drbd import Peer, drbd9
from kernel import Kernel, address, equal, stub, write
from test_check import FRONT_END, set_up_working_node

DEVICE = "dev/drbd-rdma-probe"
REQUEST = struct.Struct("16s112x16s112x128sI4x")


def result(host: int, error: int = 0, cause: bytes = b"", mtu: int = 4096) -> None:
    write(f"probe-{host}", struct.pack("5Q2I64sI4x160s", 14_000, 3 << 20, 10**9, 1 << 20, 5 * 10**8,
                                       mtu, 4096, b"" if error else b"card0", error, cause))


def set_up_tcp_node(kernel: Kernel) -> None:
    set_up_working_node(kernel)
    kernel.dumps["PATHS"] = []
    stub("modprobe", f'[ "$*" = {FRONT_END} ] || cat "$2$1"')
    write(DEVICE, b"")
    paths = [(f"ipv4 127.0.0.1:{port}", f"ipv4 192.0.2.{host}:{port}")
             for host, port in ((2, 1), (2, 2), (3, 1))]
    drbd9(r0=[Peer(transport="tcp", paths=tuple(paths[:2])),
              Peer("c", transport="tcp", paths=(paths[2],))])


def command_probe_reports_each_path(kernel: Kernel) -> None:
    set_up_tcp_node(kernel)
    result(2, mtu=1024)
    result(3, errno.ECONNREFUSED, b"nobody listens")
    works, small, fails = kernel.json("probe", "r0", "--wait=5", status=5)[-3:]
    equal(works.pop("text"), "r0:b, 127.0.0.1 to 192.0.2.2: card0, MTU 1024, round trip 14 us, "
          "3.0 MiB/s out, 2.0 MiB/s in")
    equal(works, {"severity": "ok", "topic": "probe", "local": "127.0.0.1", "peer": "192.0.2.2",
                  "device": "card0", "mtu": 1024, "rtt-us": 14, "sent-bytes-per-second": 3 << 20,
                  "received-bytes-per-second": 2 << 20})
    equal((small["severity"], small["topic"]), ("warning", "mtu"))
    assert "r0:c" in fails["text"] and "on the peer at the same time" in fails["remedy"]
    equal(sorted(REQUEST.iter_unpack(Path(DEVICE).read_bytes())),
          [(address("127.0.0.1", 17788), address(f"192.0.2.{host}", 17788), b"r0" + bytes(126), 5)
           for host in (2, 3)])
    assert "r0:c" not in kernel.run("probe", "r0:b")


def command_probe_warns_of_soft_iwarp(kernel: Kernel) -> None:
    set_up_tcp_node(kernel)
    result(2)
    assert "Soft-iWARP" not in kernel.run("probe", "r0:b")
    write("sys/class/infiniband/card0/node_desc", "Software iWARP stack")
    last = kernel.json("probe", "r0:b")[-1]
    equal((last["severity"], last["topic"]), ("warning", "device"))
    assert "change the resource's port" in last["remedy"]


def command_probe_stops_without_the_modules(kernel: Kernel) -> None:
    set_up_tcp_node(kernel)
    kernel.refuses("probe", "r1", status=10, saying="r1: no such resource")
    kernel.refuses("probe", "--wait=0", status=2, saying="--wait takes 1 to 3600")
    os.remove(DEVICE)
    assert "cannot open /dev/drbd-rdma-probe" in kernel.run("probe", status=5)
    stub("modprobe", 'cat "$2$1"')
    assert f"'modprobe {FRONT_END}' fails" in kernel.run("probe", "r0", status=5)
