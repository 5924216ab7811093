# SPDX-License-Identifier: GPL-2.0-only
"""Running one load, and what a write has cost in a window of its steady state."""
from __future__ import annotations

import re
from collections import Counter
from typing import Dict

from ..loads import MIB
from ..messages import Failure
from ..nodes import WORK
from ..probes import TRACING
from .guest import Guest, minor
from .plan import Link, Load

Figures = Dict[str, float]

EVENTS = f"{TRACING}/events"
MODULES_START = "0xffffffffc0000000"
TRANSPORT_MODULES = ("[drbd_rdma]", "[drbd_rdma_sock]", "[drbd_transport_rdma]")
LOCKS = ("_raw_spin_lock", "_raw_spin_lock_bh", "_raw_spin_lock_irq", "_raw_spin_lock_irqsave")
SEPARATOR = "--next--"
SECTOR = 512


def _window(guest: Guest, load: Load, link: Link, start: str = ":", stop: str = ":") -> list[str]:
    """Return the counters before and after, when the scripts run too. Times are the guest's."""
    seconds = max(0.3 if load.size < MIB else 0.6, 200 * link.rtt_us / 1e6)
    device = f"drbd{minor(0, load.volume)}"
    warm_up = min(64 * load.depth * load.size, 64 * MIB) // SECTOR
    read_sectors = f"read -r _ _ _ _ _ _ sectors _ </sys/block/{device}/stat"
    snapshot = f"cat /sys/block/{device}/stat /proc/timer_list /sys/kernel/debug/rdmasim"
    output = guest.run(f"""cd {WORK}
        {read_sectors}; warm=$((sectors + {warm_up}))
        fio --name=load --filename=/dev/{device} --direct=1 --ioengine=libaio --thread --rw=write \
            --bs={load.size} --iodepth={load.depth} --time_based --runtime=1h --minimal \
            --disk_util=0 {"--iomem=mmaphuge" if load.contiguous else ""} >fio.log 2>&1 &
        until {read_sectors}; [ $sectors -gt $warm ]; do
            kill -0 $! || {{ cat fio.log; false; }}
            sleep 0.05
        done
        read -r self _ </proc/self/stat; renice -20 $self
        {start}
        {snapshot} >before; sleep {seconds}; {snapshot} >after
        {stop}
        kill $!; wait $! || true
        cat before; echo {SEPARATOR}; cat after""")
    return output.split(SEPARATOR)


def parse_counters(snapshot: str) -> Counter[str]:
    def number(pattern: str) -> int:
        found = re.search(pattern, snapshot, re.MULTILINE)
        if not found:
            raise Failure("the guest's counters cannot be read")
        return int(found[1])

    counters = Counter({key: int(value) for key, value in
                        re.findall(r"^(\w+):(\d+)$", snapshot, re.MULTILINE)})
    counters["written"] = SECTOR * number(r"^ *(?:\d+ +){6}(\d+)")
    counters["ns"] = number(r"^now at (\d+)")
    counters["busy_ns"] = counters["ns"] - number(r"\.idle_sleeptime *: (\d+)")
    return counters


def per_write(load: Load, before: Counter[str], after: Counter[str]) -> Figures:
    writes = (after["written"] - before["written"]) / load.size
    if writes <= 0:
        raise Failure("no write has completed")
    return {key: (value - before[key]) / writes for key, value in after.items()}


def costs(guest: Guest, load: Load, link: Link) -> Figures:
    figures = per_write(load, *map(parse_counters, _window(guest, load, link)))
    if guest.contender != "linbit" and figures["not_ready_0"] + figures["not_ready_1"]:
        raise Failure("a send has found no receive")
    return {**figures,
            "instructions": figures["busy_ns"] - figures["adapter_ns"],
            "latency_us": load.depth * figures["ns"] / 1000,
            "mib_per_s": load.size / MIB / figures["ns"] * 1e9}


def parse_probes(histograms: str) -> Counter[str]:
    if re.search(r"Dropped: [1-9]", histograms):
        raise Failure("a histogram of the probes has overflowed")
    counters: Counter[str] = Counter()
    for line in histograms.splitlines():
        found = re.search(r"hitcount: +(\d+)", line)
        if not found:
            continue
        hits = int(found[1])
        if lock := re.search(r"lock: (\w+)", line):
            if any(module in line for module in TRANSPORT_MODULES):
                counters[f"lock {lock[1]}"] += hits
        elif bios := re.search(r"segments: +(\d+).* size: +(\d+)", line):
            counters["segments"] += hits * int(bios[1])
            counters["written"] += int(bios[2])
        elif place := re.search(r"place: \[\w+\] (.*?) *}", line):
            counters[f"in {'user space' if place[1] == '0x0' else place[1]}"] += hits
        else:
            counters["wakeups"] += hits
    return counters


def _probed(guest: Guest, load: Load, link: Link, probes: list[str],
            triggers: dict[str, str]) -> Figures:
    """Writes are counted at the peer's disk. Histograms are paused before they are read."""
    def set_triggers(prefix: str, command: str) -> str:
        return "".join(f"echo '{prefix}hist:{keys}{command}{word}{condition}' "
                       f">>{EVENTS}/{event}/trigger\n" for event, trigger in triggers.items()
                       for keys, word, condition in [trigger.partition(" if ")])

    probes = ["p:sim/bio submit_bio_noacct disk=bio->bi_bdev->bd_dev segments=bio->bi_vcnt "
              "size=bio->bi_iter.bi_size", *probes]
    disk = guest.secondary_disk(load.volume)
    triggers = {"sim/bio": f"keys=segments:vals=size if disk == {disk}", **triggers}
    guest.run("".join(f"echo '{probe}' >>{TRACING}/kprobe_events\n" for probe in probes)
              + set_triggers("", ":pause"))
    _window(guest, load, link, set_triggers("", ":cont"), set_triggers("", ":pause"))
    histograms = guest.run("".join(f"cat {EVENTS}/{event}/hist\n" for event in triggers)
                           + f"{set_triggers('!', '')}echo >{TRACING}/kprobe_events")
    return per_write(load, Counter(), parse_probes(histograms))


def calls(guest: Guest, load: Load, link: Link) -> Figures:
    """Probes cost instructions, so they get a pass of their own."""
    figures = _probed(
        guest, load, link,
        [f"p:sim/lock {name} lock=$arg1 caller=$stack0" for name in LOCKS],
        {"sim/lock": f"keys=caller.sym,lock.hex:size=8192 if caller >= {MODULES_START}",
         "sched/sched_waking": "keys=common_type"})
    trips = [value for key, value in figures.items() if key.startswith("lock ")]
    return {**figures, "busiest_lock": max(trips), "all_locks": sum(trips)} if trips else figures


def profile(guest: Guest, load: Load, link: Link) -> Figures:
    """Return each function's share of the time. Code with interrupts off counts where that ends."""
    guest.run("insmod /opt/sim/sampler.ko")
    figures = _probed(guest, load, link, ["p:sim/sample sampler_hit place=$arg1"],
                      {"sim/sample": "keys=place.sym:size=16384"})
    guest.run("rmmod sampler")
    hits = {key[3:]: value for key, value in figures.items() if key.startswith("in ")}
    return {place: count / sum(hits.values()) for place, count in hits.items()}
