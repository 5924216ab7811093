# SPDX-License-Identifier: GPL-2.0-only
"""drbd-rdma set and show, and what the kernel refuses"""

import errno
import os
import shlex
import struct

from kernel import Kernel, N, ack, attrs, equal, stub, u32, write
from samples import samples


def command_set_reads_what_show_prints(kernel: Kernel) -> None:
    port, all_four = struct.pack("H", 7790), u32(0b111100)
    defaults = attrs("SETTING", vectors=b"", node=u32(-1), traffic_class=u32(-1), policy=u32(0))
    own = attrs(
        "SETTING",
        port=port,
        vectors=u32(0x8000010F) + u32(1) + bytes(116) + u32(1 << 31),
        node=u32(1),
        traffic_class=u32(0),
        policy=u32(1),
    )
    kernel.dumps["SETTINGS"] = [defaults, own]
    text = kernel.run("show")
    equal(
        text,
        """\
drbd-rdma set --port=all --reset
drbd-rdma set --vectors=all --numa-node=adapter --traffic-class=unset --path-policy=stripe
drbd-rdma set --port=7790 --vectors=0-3,8,31-32,1023 --numa-node=1 --traffic-class=0 \
--path-policy=standby
""",
    )
    for line in [*text.splitlines(), "drbd-rdma set --traffic-class 0x68 --numa-node=default"]:
        kernel.run(*shlex.split(line)[1:])
    equal(
        kernel.changes,
        [
            attrs("SETTING", port=port, reset=all_four),
            defaults,
            own,
            attrs("SETTING", traffic_class=u32(104), reset=u32(1 << N["A_SETTING_NODE"])),
        ],
    )


def command_reports_refusals(kernel: Kernel) -> None:
    for verdict, status, words in [
        (ack(errno.EPERM), 4, "CAP_NET_ADMIN"),
        (ack(errno.EINVAL, b"no such node"), 1, "refuses: no such node"),
        (ack(errno.ENOMEM), 1, "Cannot allocate memory"),
    ]:
        kernel.verdict = verdict
        kernel.refuses("set", "--reset", status=status, saying=words)


def command_without_the_module(kernel: Kernel) -> None:
    os.remove("loaded")
    for arguments in "status", "vectors", "events", "show", "set --reset":
        kernel.refuses(*arguments.split(), status=3, saying="drbd_rdma is not loaded")
    equal(samples(kernel), {"up": "0"})

    write("sys/module/drbd_rdma/initstate", "live")
    for arguments in "status", "metrics", "set --reset":
        kernel.refuses(*arguments.split(), status=1, saying="initial network namespace")
    os.remove("sys/module/drbd_rdma/initstate")

    stub("modprobe", '[ "$*" = drbd_rdma ] && touch loaded')
    kernel.run("set", "--reset")
    equal(len(kernel.changes), 1)
