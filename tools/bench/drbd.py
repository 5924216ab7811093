# SPDX-License-Identifier: GPL-2.0-only
"""The benchmark's own RAM disks and DRBD resources. Nothing here names any other."""
from __future__ import annotations

import time
from typing import Iterable, Sequence

from .loads import NAME_PREFIX, RESOURCES, RESYNC, Resource
from .messages import Failure, say
from .nodes import WORK, Node, Pair, fields, write_file
from .settings import Settings
from .survey import FIRST_MINOR, FIRST_PORT, Facts, free_numbers
from .transports import load_transport, unload_script

DRBDADM = f"drbdadm -c {WORK}/drbd.conf"
GLOBAL = "global { usage-count no; cmd-timeout-short 30; }\n"
# With the defaults, a resync would measure DRBD's rate controller.
RESYNC_OPTIONS = "c-plan-ahead 0; c-min-rate 0; resync-rate 4G;"
SMALL_DISK_MIB = 8
CONNECT_SECONDS = 45
# Of the rig's second link
SECOND_ADDRESSES = ("198.51.100.1", "198.51.100.2")


def needed_memory_mib(settings: Settings) -> int:
    return settings.resync_mib + len(RESOURCES) * SMALL_DISK_MIB + 256


def _names(resources: Iterable[Resource]) -> str:
    return " ".join(resource.name for resource in resources)


class Drbd:
    """Resources are created on first use, and keep their disks from one contender to the next."""

    def __init__(self, pair: Pair, both: Sequence[Facts], settings: Settings) -> None:
        self.pair = pair
        self.both = both
        self.settings = settings
        self.core = both[0].core
        self.minors = free_numbers(both, FIRST_MINOR)
        *self.ports, self.spare_port = free_numbers(both, FIRST_PORT)
        self.claimed: list[Node] = []
        self.created: set[Resource] = set()
        self.connected: Sequence[Resource] = ()
        self.events_seen = 0

    def minor(self, resource: Resource) -> int:
        return self.minors[resource.number]

    def _size_mib(self, resource: Resource) -> int:
        return self.settings.resync_mib if resource in RESYNC.resources else SMALL_DISK_MIB

    def set_up(self) -> None:
        # The metadata takes 32 KiB for each GiB.
        disk_kib = (self.settings.resync_mib + 4) * 1024
        for node, facts in zip(self.pair.nodes, self.both):
            node.run(f"mkdir -m 700 {WORK}\n" + write_file("clean-up", self._clean_up(facts)),
                     interruptible=False)
            self.claimed.append(node)
        self.pair.run(f"""modprobe --first-time brd rd_nr={len(RESOURCES)} rd_size={disk_kib}
            : >{WORK}/own-brd
            modprobe drbd""")
        self.pair.primary.run(f"""cd {WORK}
            drbdsetup events2 --timestamps all >events.log 2>&1 &
            echo $! >events.pid""")

    def _take_down(self) -> str:
        return f"""for name in $(drbdsetup events2 --now all |
                    sed -n 's/^exists resource name:\\({NAME_PREFIX}[0-9]*\\) .*/\\1/p'); do
                timeout 30 drbdsetup down $name || timeout 30 drbdsetup down $name
            done"""

    def _clean_up(self, facts: Facts) -> str:
        leftovers = " ".join(
            f"/var/lib/drbd/drbd-minor-{self.minor(each)}.lkbd /var/lock/drbd-147-"
            f"{self.minor(each)} /var/run/drbd/drbd-minor-{self.minor(each)}.conf "
            f"/var/run/drbd/drbd-resource-{each.name}.conf" for each in RESOURCES)
        return f"""cd {WORK} || exit
            # A number may have gone to another process since. Ours write to a log here.
            for file in *.pid; do
                [ -e $file ] && read -r pid <$file &&
                    [ /proc/$pid/fd/1 -ef ${{file%.pid}}.log ] && kill $pid
            done
            [ ! -p go ] || echo 1<>go
            if [ -e /proc/drbd ]; then
                for second in 1 2 3 4 5 6 7 8 9 10; do [ ! -e fio.pid ] || sleep 1; done
                {self._take_down()}
            fi
            [ ! -e own-brd ] || rmmod brd || exit
            rm -rf {leftovers} {WORK}
            set -e
            {unload_script(facts)}"""

    def clean_up(self) -> bool:
        """Return whether nothing is left."""
        clean = True
        for node in self.claimed:
            try:
                node.run(f"sh {WORK}/clean-up", 300, interruptible=False)
            except Failure as failure:
                say(f"cleaning up failed {failure}")
                clean = False
        return clean

    def _resource_text(self, resource: Resource, contender: str) -> str:
        port = self.ports[resource.number]
        net = f"protocol {resource.protocol}; {self.settings.net_options}"
        if self.core == "drbd9":
            net += f" transport {'tcp' if contender == 'tcp' else 'rdma'};"
        hosts = [f'"{facts.one("hostname")}"' for facts in self.both]
        text = (f"resource {resource.name} {{\n"
                f"  device minor {self.minor(resource)};\n"
                f"  disk /dev/ram{resource.number};\n"
                f"  meta-disk internal;\n"
                f"  disk {{ size {self._size_mib(resource)}M; {RESYNC_OPTIONS} }}\n"
                f"  net {{ {net} }}\n")
        for number, node in enumerate(self.pair.nodes):
            family = "sdp" if self.core == "intree" and contender != "tcp" else "ipv4"
            address = f"ipv6 [{node.address}]" if ":" in node.address else \
                f"{family} {node.address}"
            node_id = f"node-id {number}; " if self.core == "drbd9" else ""
            text += f"  on {hosts[number]} {{ {node_id}address {address}:{port}; }}\n"
        if resource.paths == 2:
            links = [node.address for node in self.pair.nodes], SECOND_ADDRESSES
            text += "  connection {\n" + "".join(
                f"    path {{ host {hosts[0]} address {near}:{port}; "
                f"host {hosts[1]} address {far}:{port}; }}\n" for near, far in links) + "  }\n"
        return text + "}\n"

    def _format(self, resource: Resource) -> str:
        """Zeroes make the replicas equal, and spare the first contender allocating the pages."""
        disk = f"/dev/ram{resource.number}"
        layout = f"v09 {disk} internal create-md 1" if self.core == "drbd9" else \
            f"v08 {disk} internal create-md"
        return (f"[ -b {disk} ]\n"
                f"dd if=/dev/zero of={disk} bs=1M oflag=direct count={self._size_mib(resource)}\n"
                f"drbdmeta --force {self.minor(resource)} {layout}\n")

    def connect(self, contender: str, resources: Sequence[Resource]) -> None:
        """Leave the resources in sync over the contender's transport, and promoted."""
        new = [resource for resource in resources if resource not in self.created]
        old = [resource for resource in resources if resource in self.created]
        load_transport(self.pair, self.both, contender)

        script = write_file("drbd.conf", GLOBAL + "".join(
            self._resource_text(resource, contender) for resource in resources))
        if new:
            script += "".join(map(self._format, new)) + f"{DRBDADM} up {_names(new)}\n"
        if old:
            steps = ["new-peer", "new-path", "peer-device-options"] if self.core == "drbd9" else []
            script += "".join(f"{DRBDADM} {step} {_names(old)}\n" for step in [*steps, "connect"])
        self.connected = resources
        self.pair.run(script, 600)

        if new:
            self._await(new, ("Inconsistent",))
            self.pair.primary.run("\n".join(
                f"drbdsetup new-current-uuid --clear-bitmap {self.minor(each)}" for each in new))
            self.created.update(new)
        self.await_in_sync()
        self.pair.primary.run("\n".join(
            [f"{DRBDADM} primary {_names(resources)}"] +
            [f"{DRBDADM} detach {resource.name}" for resource in new if resource.diskless]))
        self.new_events()

    def disconnect(self) -> None:
        names = _names(self.connected)
        leave = f"{DRBDADM} {'del-peer' if self.core == 'drbd9' else 'disconnect'} {names}"
        # In turn, since DRBD may refuse crossing requests.
        self.pair.primary.run(f"{DRBDADM} secondary {names}\n{leave}")
        self.pair.secondary.run(leave)
        self.connected = ()

    def start_afresh(self) -> None:
        """After a failure, forget the resources in whatever state they are."""
        self.created.clear()
        self.connected = ()
        for node in self.pair.nodes:
            node.run(self._take_down(), 300)

    def await_in_sync(self) -> None:
        self._await(self.connected, ("UpToDate", "Diskless"))

    def _await(self, resources: Sequence[Resource], peer_disks: Sequence[str]) -> None:
        deadline = time.monotonic() + CONNECT_SECONDS
        for node in self.pair.nodes:
            while True:
                states = list(map(fields, node.run("drbdsetup events2 --now all").splitlines()))
                ready = [state["name"] for state in states
                         if state.get("replication") == "Established"
                         and state.get("peer-disk") in peer_disks]
                paths = [state["name"] for state in states if state.get("established") == "yes"]
                late = [each for each in resources if each.name not in ready
                        or each.paths > 1 and paths.count(each.name) < each.paths]
                if not late:
                    break
                if time.monotonic() > deadline:
                    raise Failure(f"not connected and in sync after {CONNECT_SECONDS} s: "
                                  f"{_names(late)}")
                time.sleep(0.2)

    def new_events(self) -> list[str]:
        """Return what the primary has reported of our resources since the last call."""
        output = self.pair.primary.run(f"""read -r pid <{WORK}/events.pid
            kill -0 $pid || {{ echo "drbdsetup events2 has ended"; false; }}
            tail -n +{self.events_seen + 1} {WORK}/events.log""")
        lines = output.split("\n")[:-1]
        self.events_seen += len(lines)
        return [line for line in lines if f" name:{NAME_PREFIX}" in line]
