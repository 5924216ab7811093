# SPDX-License-Identifier: GPL-2.0-only
"""The link's reference: perftest's raw sends, from user space."""
from __future__ import annotations

import re

from .loads import MIB, Load
from .messages import Failure
from .nodes import WORK, Pair

# Roughly; it only sizes a run
RIG_BYTES_PER_SECOND = 24 * MIB


def why_no_perftest(pair: Pair) -> str | None:
    if ":" in pair.primary.address:
        return "it is run with IPv4 only"
    try:
        pair.run("""for program in ib_send_bw rdma; do
                command -v $program >/dev/null || { echo "there is no $program"; false; }
            done
            modprobe rdma_ucm""")
    except Failure as failure:
        return str(failure)
    return None


def parse_perftest(output: str, load: Load) -> dict[str, float]:
    # Size, iterations, peak and average. Its MB has 2^20 bytes.
    match = re.search(rf"^ *{load.size}\s+\d+\s+[\d.]+\s+([\d.]+)\s", output, re.MULTILINE)
    if not match or not float(match[1]):
        raise Failure("ib_send_bw gave no figure")
    return {"mib_per_s": float(match[1]), "iops": float(match[1]) * MIB / load.size}


def pace(load: Load, seconds: int, in_rig: bool) -> str:
    # Polling would take the CPU from Soft-RoCE, and --events does not go with --duration.
    if in_rig:
        return f"--events --noPeak --iters={seconds * RIG_BYTES_PER_SECOND // load.size}"
    return f"--duration={max(seconds, 2)} --margin=0"


def measure_raw(pair: Pair, load: Load, seconds: int, port: int, in_rig: bool) -> dict[str, float]:
    limit = 5 * seconds + 20
    command = (f"timeout {limit} ib_send_bw --rdma_cm --CPU-freq --port={port} "
               f"--size={load.size} {pace(load, seconds, in_rig)}")
    pair.secondary.run(f"""cd {WORK}
        {command} >perftest.log 2>&1 &
        echo $! >perftest.pid
        until rdma resource show cm_id | grep -q 'LISTEN.*:{port} '; do
            kill -0 $! 2>/dev/null || {{ cat perftest.log; false; }}
            sleep 0.1
        done""")
    try:
        output = pair.primary.run(f"{command} {pair.secondary.address}", limit + 40)
    finally:
        pair.secondary.run(f"""cd {WORK}
            read -r pid <perftest.pid
            [ ! /proc/$pid/fd/1 -ef perftest.log ] || kill $pid || true
            rm perftest.pid""", interruptible=False)
    return parse_perftest(output, load)
