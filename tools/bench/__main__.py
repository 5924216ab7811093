# SPDX-License-Identifier: GPL-2.0-only
"""Start a run in the rig or on two hosts, or report on a saved one."""
from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from datetime import datetime, timezone
from typing import TextIO

from . import rig
from .drbd import RESYNC_OPTIONS
from .loads import CORES, OURS, RUN_ONCE
from .messages import Failure, Interrupted, Refusal, say
from .nodes import Node, Pair, defer_signals, interrupt
from .report import write_report
from .results import Results, load_results
from .rounds import Run
from .settings import TOP, Settings, read_settings

FAILED, REFUSED, INTERRUPTED = 1, 2, 130
GUESTS = str(TOP / "scripts/bench-guests")


def new_results(settings: Settings) -> Results:
    try:
        version = subprocess.run(["git", "-C", str(TOP), "describe", "--always", "--dirty"],
                                 capture_output=True, text=True).stdout.strip()
    except OSError:
        version = ""
    return Results({
        "date": datetime.now(timezone.utc).strftime("%Y-%m-%d %H:%M UTC"),
        "checkout": version or "unknown",
        "rounds": str(settings.rounds),
        "seconds per load": str(settings.runtime),
        "net options": settings.net_options or "DRBD's defaults",
        "resync": f"{settings.resync_mib} MiB, with {RESYNC_OPTIONS}",
    })


def begin(settings: Settings, results: Results) -> None:
    path = settings.directory / "results.json"
    if path.exists():
        path.replace(settings.directory / "results.previous.json")
    results.save(path)


def run_on_hosts(settings: Settings, log: TextIO) -> Results:
    results = new_results(settings)
    results.environment["emulated"] = "nothing by the benchmark; the hosts are described below"
    with tempfile.TemporaryDirectory() as sockets:
        options = ("BatchMode=yes", "ConnectTimeout=20", "ServerAliveInterval=15",
                   "ControlMaster=auto", "ControlPersist=10", f"ControlPath={sockets}/%C")
        ssh = (*settings.ssh, *(f"-o{option}" for option in options))
        pair = Pair(*(Node(host, address, (*ssh, host, "bash -s"), True, log)
                      for host, address in zip(settings.hosts, settings.addresses)))
        run = Run(pair, settings, results)
        begin(settings, results)
        try:
            run.measure()
            results.complete = True
        except Failure as failure:
            results.notes.append(f"The run failed {failure}")
        except Interrupted:
            pass
        finally:
            say("cleaning up")
            if not run.drbd.clean_up():
                results.notes.append("Cleaning up failed; see commands.log.")
                results.complete = False
    return results


def run_in_cluster(settings: Settings, log: TextIO) -> int:
    """Add one core's samples to the results; scripts/rig/cluster has booted the guests."""
    path = settings.directory / "results.json"
    results = load_results(path)
    results.environment["emulated"] = rig.describe_emulation()
    try:
        pair = rig.guests(log)
        run = Run(pair, replace(settings, linbit_module=rig.LINBIT_MODULE), results)
        try:
            run.measure()
        finally:
            trouble = rig.save_kernel_logs(pair, settings.directory, run.core)
            results.notes += trouble
        return FAILED if trouble else 0
    except (Failure, Refusal) as failure:
        results.notes.append(f"The run with {os.environ['CORE']} failed: {failure}")
        return FAILED
    finally:
        results.save(path)


def choose_cores(settings: Settings) -> list[str]:
    found = subprocess.run([GUESTS, "--list"], stdout=subprocess.PIPE, text=True)
    if found.returncode:
        raise Refusal("the rig's kernel or DRBD 9 could not be prepared")
    available = found.stdout.split()
    if "drbd9" in settings.cores and "drbd9" not in available:
        raise Refusal("CORE=drbd9 needs DRBD9_SRC and DRBD9_MODULES; see 'make help'")
    cores = [core for core in settings.cores or available if core in CORES]
    if "linbit" in settings.contenders and not ("drbd9" in cores and "linbit" in available):
        raise Refusal("'linbit' needs DRBD 9, with its drbd_transport_rdma.ko in DRBD9_MODULES")
    if "released" in settings.contenders and "released" not in available:
        raise Refusal("'released' needs a checkout that has the history")
    if settings.names_paths and "drbd9" not in cores:
        raise Refusal("the paths loads need DRBD 9")
    nothing_for_a_second = settings.contenders == ("linbit",) or \
        all(load.group in RUN_ONCE for load in settings.loads)
    return cores[:1] if nothing_for_a_second else cores


def run_in_rig(settings: Settings) -> Results:
    cores = choose_cores(settings)
    begin(settings, new_results(settings))
    complete = True
    for core in cores:
        if interrupt.is_set() or subprocess.run(
                [GUESTS, core, str(settings.resync_mib),
                 sys.executable, "-B", "-m", "bench", "--in-cluster"],
                env={**os.environ, "ON_TIMEOUT": str(settings.runtime + 180)}).returncode:
            complete = False
    return replace(load_results(settings.directory / "results.json"), complete=complete)


def main(arguments: list[str]) -> int:
    if arguments not in ([], ["--in-cluster"]):
        raise Refusal("the benchmark takes variables, not arguments; "
                      "see Documentation/performance.rst")
    settings = read_settings(os.environ)
    saved = load_results(settings.saved) if settings.saved else None
    settings.directory.mkdir(parents=True, exist_ok=True)
    if saved:
        write_report(saved, settings.directory, with_json=False)
        return 0

    defer_signals()
    if not arguments:
        (settings.directory / "commands.log").write_text("")
    with open(settings.directory / "commands.log", "a") as log:
        if arguments:
            return run_in_cluster(settings, log)
        results = run_on_hosts(settings, log) if settings.hosts else run_in_rig(settings)
    write_report(results, settings.directory, with_json=True)
    if interrupt.is_set():
        return INTERRUPTED
    ours_void = any(sample.void for sample in results.samples if sample.contender in OURS)
    return 0 if results.complete and results.samples and not ours_void else FAILED


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except (Refusal, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(REFUSED if isinstance(error, Refusal) else FAILED)
    except Interrupted:
        sys.exit(INTERRUPTED)
