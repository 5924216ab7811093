# SPDX-License-Identifier: GPL-2.0-only
"""Looking at the nodes before anything is changed: what they have, and what is free."""
from __future__ import annotations

import re
import shlex
from dataclasses import dataclass
from itertools import count, islice
from typing import Iterable

from .loads import NAME_PREFIX, RESOURCES
from .messages import Failure, Refusal
from .nodes import WORK, Node, Pair

FIRST_MINOR = 900
FIRST_PORT = 17789

# Prints "KEY VALUE" lines. drbdsetup would load DRBD, so it runs only if that is there.
SCRIPT = rf"""set +e
echo "user $(id -u)"
echo "hostname $(uname -n)"
echo "kernel $(uname -r) $(uname -m)"
echo "cpus $(grep -c '^cpu[0-9]' /proc/stat)"
echo "processor $(sed -n 's/^model name[^:]*: //p' /proc/cpuinfo | head -n 1)"
grep -qw hypervisor /proc/cpuinfo && echo "virtual yes"
sed -n 's/^MemAvailable: *\([0-9]*\).*/free_kib \1/p' /proc/meminfo
for program in drbdadm drbdmeta drbdsetup fio ip modprobe timeout; do
    command -v $program >/dev/null || echo "lacks $program"
done
for module in brd drbd_rdma drbd_rdma_sock drbd_transport_rdma; do
    [ -e /sys/module/$module ] && echo "loaded $module"
done
[ -e /sys/module/drbd_rdma/holders/drbd_transport_rdma ] && echo "loaded ours"
for disk in /dev/ram[0-9]*; do [ -e $disk ] && echo "ram_disk $disk"; done
[ -e {WORK} ] && echo "occupied yes"
for device in /sys/class/infiniband/*; do
    [ -e $device ] && echo "rdma ${{device##*/}}" $(cat $device/ports/1/link_layer \
        $device/ports/1/rate 2>/dev/null)
done
ip -o address | awk '{{ sub("/.*", "", $4); print "address", $4 }}'
echo "drbd $(cat /sys/module/drbd/version 2>/dev/null || modinfo -F version drbd 2>/dev/null)"
for module in drbd_rdma_sock drbd_transport_rdma; do
    modinfo -F depends $module 2>/dev/null | grep -qw drbd_rdma && echo "front_end $module"
done
for file in ${{linbit:-$(find /lib/modules/$(uname -r)/ -name 'drbd_transport_rdma.ko*')}}; do
    depends=$(modinfo -F depends "$file" 2>/dev/null) || continue
    echo "$depends" | grep -qw drbd_rdma || echo "linbit $file"
done
awk '{{ sub(".*:", "", $2); print "tcp_port", $2 }}' /proc/net/tcp /proc/net/tcp6 2>/dev/null
{{
    ls /sys/block
    rdma resource show cm_id
    cat /etc/drbd.conf /etc/drbd.d/* /var/lib/linstor.d/*
    [ -e /proc/drbd ] && drbdadm dump
    [ -e /proc/drbd ] && drbdsetup show all
}} 2>/dev/null | grep -oE '{NAME_PREFIX}|[0-9]+' | sort -u | sed 's/^/taken /'
true"""


@dataclass
class Facts:
    node: Node
    lines: dict[str, list[str]]

    def all(self, key: str) -> list[str]:
        return self.lines.get(key, [])

    def one(self, key: str) -> str:
        return next(iter(self.all(key)), "")

    @property
    def core(self) -> str:
        return "drbd9" if self.one("drbd").startswith("9.") else "intree"

    def describe(self) -> str:
        return (f"Linux {self.one('kernel')}, DRBD {self.one('drbd')}, {self.one('cpus')} CPUs "
                f"({self.one('processor')}{', virtual' if self.one('virtual') else ''}), "
                f"RDMA devices: {', '.join(self.all('rdma'))}")

    def obstacle(self, needed_mib: int) -> str | None:
        if self.one("user") != "0":
            return "the login is not root's; name it as root@HOST"
        if self.all("lacks"):
            return f"these programs are missing: {' '.join(self.all('lacks'))}"
        if self.one("occupied"):
            return f"another run is under way, or was killed; if so, run 'sh {WORK}/clean-up' there"
        if "brd" in self.all("loaded") or self.all("ram_disk"):
            return "there are RAM disks already, which may hold data; if not, run 'rmmod brd' there"
        if NAME_PREFIX in self.all("taken"):
            return f"a resource is named {NAME_PREFIX}*"
        if not self.one("drbd"):
            return "there is no DRBD module"
        if not self.all("rdma"):
            return "there is no RDMA device"
        if self.node.address not in self.all("address"):
            return f"no interface has the address {self.node.address}"
        if int(self.one("free_kib") or 0) < needed_mib * 1024:
            return f"less than {needed_mib} MiB of memory is available; lower RESYNC_MIB"
        return None


def parse_facts(node: Node, output: str) -> Facts:
    facts = Facts(node, {})
    for line in output.splitlines():
        key, _, value = line.partition(" ")
        facts.lines.setdefault(key, []).append(value.strip())
    return facts


def survey(pair: Pair, linbit_module: str, needed_mib: int) -> list[Facts]:
    """Return the facts of each node, or refuse the pair."""
    try:
        outputs = pair.run(f"linbit={shlex.quote(linbit_module)}\n{SCRIPT}")
    except Failure as failure:
        raise Refusal(str(failure)) from None
    first, second = both = [parse_facts(*each) for each in zip(pair.nodes, outputs)]
    for facts in both:
        obstacle = facts.obstacle(needed_mib)
        if obstacle:
            raise Refusal(f"on {facts.node.name}: {obstacle}")
    if first.one("hostname") == second.one("hostname"):
        raise Refusal(f"both hosts call themselves {first.one('hostname')}")
    if first.core != second.core:
        raise Refusal(f"one host has DRBD {first.one('drbd')}, the other {second.one('drbd')}")
    return both


def free_numbers(both: Iterable[Facts], first: int) -> list[int]:
    """Return a minor or port for each resource, and one more, that neither node mentions."""
    taken: set[int] = set()
    for facts in both:
        taken.update(int(word) for word in facts.all("taken") if word.isdigit())
        taken.update(int(word, 16) for word in facts.all("tcp_port")
                     if re.fullmatch("[0-9A-F]{4}", word))
    return list(islice((n for n in count(first) if n not in taken), len(RESOURCES) + 1))
