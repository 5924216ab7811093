# SPDX-License-Identifier: GPL-2.0-only
"""One fio process for many loads, since it starts slowly under emulation.

Between two loads it waits at a gate, so that the nodes can be looked at.
"""
from __future__ import annotations

import json
from typing import Callable, Sequence

from .loads import MIB, Load, Resource
from .messages import Failure
from .nodes import WORK, Node, write_file

# By how much a load may overrun before it counts as hung
GRACE_SECONDS = 60

GLOBAL = """[global]
thread
group_reporting
disk_util=0
clocksource=clock_gettime
lat_percentiles=1
percentile_list=50:99
"""
GATE = "echo gate >reached; read -r word <go"
GATED = "stonewall\nexec_prerun=. ./gate\n"
GATE_JOB = f"{GATED}ioengine=null\nsize=4k\n"


def job_file(loads: Sequence[Load], seconds: int, minor: Callable[[Resource], int]) -> str:
    text = GLOBAL
    for number, load in enumerate(loads):
        # Each job costs 0.3 s, so only jobs that must start together get a gate of their own.
        together = len(load.resources) > 1
        if together:
            text += f"[gate{number}]\n{GATE_JOB}"
        for resource in load.resources:
            text += (f"[load{number}]\n"
                     f"filename=/dev/drbd{minor(resource)}\nallow_file_create=0\ninvalidate=0\n"
                     f"ioengine=libaio\ndirect=1\nrw={load.direction}\nbs={load.size}\n"
                     f"iodepth={load.depth}\ntime_based\nruntime={seconds}\n"
                     f"ramp_time={load.ramp_ms}ms\n")
            if resource == load.resources[0]:
                text += "stonewall\n" if together else GATED
    return f"{text}[last]\n{GATE_JOB}"


def parse_load(output: str, number: int, load: Load) -> dict[str, float]:
    """Return the figures of one load from fio's JSON, which may have messages around it."""
    try:
        start = ("\n" + output).index("\n{")
        jobs = json.JSONDecoder().raw_decode(output[start:])[0]["jobs"]
        job, = (job for job in jobs if job["jobname"] == f"load{number}")
        if job["error"]:
            raise Failure(f"fio met error {job['error']}")
        figures = job[load.direction]
        if not figures["total_ios"]:
            raise Failure("fio completed no I/O")
        latency = figures["lat_ns"]["percentile"]
        return {"iops": figures["iops"],
                "mib_per_s": figures["iops"] * load.size / MIB,
                "latency_median_us": latency["50.000000"] / 1000,
                "latency_p99_us": latency["99.000000"] / 1000}
    except (KeyError, TypeError, ValueError):
        raise Failure("fio gave no figures") from None


class Fio:
    def __init__(self, node: Node, seconds: int) -> None:
        self.node = node
        self.seconds = seconds + GRACE_SECONDS

    def start(self, jobs: str) -> None:
        # The subshell keeps both pipes open, so that no word in them is lost.
        self._until_gate(write_file("jobs.fio", jobs) + write_file("gate", GATE) + """
            rm -f go reached fio.json
            mkfifo go reached
            exec 3<>go 4<>reached
            (
                fio --output-format=json --output=fio.json jobs.fio &
                echo $! >fio.pid
                wait $! || true
                rm -f fio.pid
                echo ended >&4
            ) >fio.log 2>&1 &""")

    def run_next_load(self) -> None:
        self._until_gate("exec 3<>go 4<>reached; echo >&3")

    def _until_gate(self, script: str) -> None:
        self.node.run(f"""cd {WORK}
            {script}
            read -r -t {self.seconds} word <&4 || {{ echo "fio hangs"; false; }}
            [ $word = gate ] || {{ echo "fio ended early:"; tail -n 2 fio.log; false; }}""",
                      self.seconds + 30)

    def finish(self, early: bool) -> str:
        """Return fio's output, which has the loads that ran even if it is ended early."""
        return self.node.run(f"""cd {WORK}
            exec 3<>go 4<>reached
            if read -r pid <fio.pid; then
                {"kill $pid || true" if early else ""}
                echo >&3
                while read -r -t 20 word <&4 && [ $word = gate ]; do echo >&3; done
            fi 2>/dev/null
            cat fio.json""", interruptible=False)
