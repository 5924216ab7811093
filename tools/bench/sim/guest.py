# SPDX-License-Identifier: GPL-2.0-only
"""The one guest: its adapters, and two DRBD resources that replicate to each other."""
from __future__ import annotations

import os
import re
from typing import TextIO

from ..messages import Failure
from ..nodes import WORK, Node, write_file
from ..rig import KERNEL_TROUBLE, LINBIT_MODULE, RELEASED
from ..transports import FRONT_ENDS
from .plan import Card, Link

DISK_MIB = 16
SIMULATED = ("192.0.2.101", "192.0.2.102")
# Soft-RoCE loops back only within one address.
LOOPED = ("203.0.113.1", "203.0.113.1")
PORTS = (7789, 7790)
SIDES = (0, 1)
# By volume. The first makes DRBD split requests at 124 KiB, and the second takes 1 MiB.
DISKS = ("ram", "nullb")


def minor(side: int, volume: int) -> int:
    return 2 * side + volume


def _drbdadm(side: int) -> str:
    return f"drbdadm -c {WORK}/{side}.conf"


class Guest:
    def __init__(self, log: TextIO) -> None:
        self.node = Node("a", "", (os.environ["NODE_SHELL"], "a"), False, log)
        self.core = os.environ["CORE"]
        self.contender = ""
        self.run(f"""mkdir {WORK}
            echo never >/sys/kernel/mm/transparent_hugepage/enabled
            echo 8 >/proc/sys/vm/nr_hugepages
            ip link set eth0 down; ip address flush eth0
            modprobe brd rd_nr=2 rd_size={(DISK_MIB + 1) * 1024}
            modprobe null_blk nr_devices=2 memory_backed=1 gb=1 irqmode=0 max_sectors=2048
            modprobe -a crc32_pclmul drbd rdma_cm rdma_rxe dummy
            ip link add looped type dummy
            ip link set looped mtu 4200 up
            ip address add {LOOPED[0]}/24 dev looped
            rdma link add rxe0 type rxe netdev looped""")

    def run(self, script: str) -> str:
        return self.node.run(script, 300)

    def has(self, contender: str) -> bool:
        file = {"released": RELEASED, "linbit": LINBIT_MODULE}.get(contender, "/")
        return bool(self.run(f"ls -d {file} 2>/dev/null || true"))

    def secondary_disk(self, volume: int) -> int:
        """Return its number as the kernel has it."""
        high, low = self.run(f"cat /sys/block/{DISKS[volume]}1/dev").split(":")
        return int(high) << 20 | int(low)

    def describe(self) -> str:
        return self.run('echo "DRBD $(modinfo -F version drbd), Linux $(uname -r)"').strip()

    def _resource(self, side: int, addresses: tuple[str, ...]) -> str:
        tcp, drbd9 = self.contender == "tcp", self.core == "drbd9"
        text = f"global {{ usage-count no; }}\nresource r{side} {{\n"
        for volume, disk in enumerate(DISKS):
            text += (f"  volume {volume} {{ device minor {minor(side, volume)}; meta-disk internal;"
                     f" disk /dev/{disk}{side}; disk {{ size {DISK_MIB}M; }} }}\n")
        if drbd9 and not tcp:
            text += "  net { transport rdma; }\n"
        for host, end in ("a", side), ("b", 1 - side):
            text += (f"  on {host} {{ {f'node-id {end};' if drbd9 else ''} address "
                     f"{'ipv4' if drbd9 or tcp else 'sdp'} {addresses[end]}:{PORTS[end]}; }}\n")
        return text + "}\n"

    def _load_transport(self) -> str:
        front_end = FRONT_ENDS[self.core]
        return {"ours": f"modprobe {front_end}",
                "released": f"insmod {RELEASED}/drbd_rdma.ko; insmod {RELEASED}/{front_end}.ko",
                "linbit": f"insmod {LINBIT_MODULE}", "tcp": ""}[self.contender]

    def _await(self, state: str) -> str:
        return f"""tries=0
            until [ $(drbdsetup events2 --now all | grep -c 'Established.*{state}') = 4 ]; do
                [ $((tries += 1)) -lt 100 ] || {{ dmesg | tail; echo "not connected"; false; }}
                sleep 0.5
            done"""

    def connect(self, contender: str, card: Card, soft_roce: bool = False) -> None:
        self.contender = contender
        # LINBIT's transport connects from no particular address, which here is the peer's own.
        simulated = SIMULATED[:1] * 2 if contender == "linbit" else SIMULATED
        addresses = LOOPED if soft_roce else simulated
        script = [f"insmod /opt/sim/rdmasim.ko send_sges={card.send_sges} "
                  f"recv_sges={card.recv_sges} depth={card.depth}", self._load_transport()]
        for side in SIDES:
            script += [
                f"ip address add {SIMULATED[side]}/24 dev rdmasim{side}",
                f"ip link set rdmasim{side} up",
                *(f"dd if=/dev/zero of=/dev/{disk}{side} bs=1M count={DISK_MIB} oflag=direct"
                  for disk in DISKS),
                write_file(f"{side}.conf", self._resource(side, addresses)),
                f"{_drbdadm(side)} create-md --force all"]
        script += [f"{_drbdadm(side)} up all" for side in SIDES]
        self.run("\n".join([*script, self._await("Inconsistent"),
                            *(f"drbdsetup new-current-uuid --clear-bitmap {minor(0, volume)}"
                              for volume in range(len(DISKS))), self._await("UpToDate"),
                            f"{_drbdadm(0)} primary all", self._check_log(), "dmesg -c"]))

    def set_link(self, link: Link, shape_tcp: bool) -> None:
        """TCP goes through the loopback interface, where netem has a cost of its own."""
        script = f"""cd /sys/module/rdmasim/parameters
            echo {link.gbit} >gbit; echo {link.rtt_us} >rtt_us
            tc qdisc del dev lo root 2>/dev/null || true"""
        if shape_tcp and self.contender == "tcp":
            script += (f"\ntc qdisc add dev lo root netem limit 100000 "
                       f"delay {link.rtt_us // 2}us rate {link.gbit}gbit")
        self.run(script)

    @staticmethod
    def _check_log() -> str:
        return f"! dmesg | grep -E '{KERNEL_TROUBLE.replace('?:', '')}' || false"

    def disconnect(self) -> None:
        """Fail unless the connection has held, and the replicas are equal."""
        output = self.run(f"""{self._check_log()}
            ! dmesg | grep 'Connection closed' || false
            for side in 0 1; do
                for disk in {" ".join(DISKS)}; do
                    dd if=/dev/$disk$side bs=1M count={DISK_MIB} iflag=direct status=none
                done | md5sum
            done""")
        if len(set(re.findall(r"^\w{32}", output, re.MULTILINE))) != 1:
            raise Failure(f"the replicas differ with '{self.contender}'")
        if self.contender == "linbit":
            return
        self.run(f"""tc qdisc del dev lo root 2>/dev/null || true
            {_drbdadm(0)} down all; {_drbdadm(1)} down all
            for module in {FRONT_ENDS[self.core]} drbd_rdma rdmasim; do
                [ ! -e /sys/module/$module ] || rmmod $module
            done
            {self._check_log()}""")
