# SPDX-License-Identifier: GPL-2.0-only
"""Which contenders the nodes can run, and loading the module of each."""
from __future__ import annotations

import shlex
from typing import Sequence

from .loads import DEFAULT_CONTENDERS, OURS
from .messages import Refusal
from .nodes import WORK, Node, Pair
from .rig import RELEASED
from .survey import Facts

# Ours and LINBIT's go by this one name, so only one can be loaded.
SHARED_NAME = "drbd_transport_rdma"
FRONT_ENDS = {"drbd9": SHARED_NAME, "intree": "drbd_rdma_sock"}


def why_not(contender: str, facts: Facts) -> str | None:
    loaded = facts.all("loaded")
    if contender == "tcp":
        return None
    if facts.core == "intree":
        if contender == "linbit":
            return "LINBIT's transport needs DRBD 9"
        if ":" in facts.node.address:
            return "DRBD 8.4 needs IPv4 addresses for RDMA"
    elif SHARED_NAME in loaded:
        if ("ours" in loaded) == (contender in OURS):
            return None
        return f"the other {SHARED_NAME} is loaded, and stays; if it is unused, rmmod it"
    if contender == "linbit":
        return None if facts.one("linbit") else f"LINBIT's {SHARED_NAME}.ko was not found"
    if FRONT_ENDS[facts.core] in facts.all("front_end") + loaded:
        return None
    return f"modprobe does not find this project's {FRONT_ENDS[facts.core]}"


def choose_contenders(both: Sequence[Facts], named: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return those that take part, and notes on the others. One that was named has to."""
    chosen, notes = [], []
    for contender in named or DEFAULT_CONTENDERS:
        reasons = [f"on {facts.node.name}: {reason}" for facts in both
                   if (reason := why_not(contender, facts))]
        if not reasons:
            chosen.append(contender)
        elif contender == "linbit" and both[0].core == "intree" and len(named) != 1:
            continue
        elif named or contender == "ours":
            raise Refusal(f"'{contender}' cannot run {reasons[0]}")
        else:
            notes.append(f"'{contender}' is left out {reasons[0]}.")
    return chosen, notes


def unload_script(facts: Facts) -> str:
    """Only what the run has loaded goes, and rmmod spares what another has begun to use."""
    return "".join(f"[ ! -e /sys/module/{module} ] || rmmod {module}\n"
                   for module in (FRONT_ENDS[facts.core], "drbd_rdma")
                   if module not in facts.all("loaded"))


def load_transport(pair: Pair, both: Sequence[Facts], contender: str) -> None:
    def script(node: Node) -> str:
        facts = both[pair.nodes.index(node)]
        module = FRONT_ENDS[facts.core]
        if contender == "tcp" or module in facts.all("loaded"):
            return ":"
        ours = f"[ -e /sys/module/drbd_rdma/holders/{module} ]"
        unload = f"[ ! -e /sys/module/{module} ] || rmmod {module}"
        if contender == "released":
            return f"""{unload_script(facts)} modprobe rdma_cm; : >{WORK}/released
                insmod {RELEASED}/drbd_rdma.ko; insmod {RELEASED}/{module}.ko"""
        if contender in OURS:
            return f"""if [ -e {WORK}/released ]; then {unload_script(facts)} rm {WORK}/released; fi
                {ours} || {{ {unload}; modprobe {module}; {ours}; }}"""
        return f"{unload}; modprobe rdma_cm; insmod {shlex.quote(facts.one('linbit'))}"

    pair.run(script)
