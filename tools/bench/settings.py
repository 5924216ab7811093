# SPDX-License-Identifier: GPL-2.0-only
"""The variables of "make bench", checked."""
from __future__ import annotations

import ipaddress
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Mapping, Sequence

from .loads import BY_NAME, CONTENDERS, CORES, GROUPS, LOADS, Load
from .messages import Refusal

TOP = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Settings:
    rounds: int
    runtime: int
    resync_mib: int
    net_options: str
    loads: tuple[Load, ...]
    names_paths: bool
    # These two are empty for "all that there are".
    contenders: tuple[str, ...]
    cores: tuple[str, ...]
    hosts: tuple[str, ...]
    addresses: tuple[str, ...]
    ssh: tuple[str, ...]
    linbit_module: str
    directory: Path
    saved: Path | None


def _words(variables: Mapping[str, str], name: str) -> tuple[str, ...]:
    return tuple(variables.get(name, "").replace(",", " ").split())


def _number(variables: Mapping[str, str], name: str, default: int, least: int, most: int) -> int:
    text = variables.get(name) or str(default)
    if not re.fullmatch("[0-9]{1,9}", text) or not least <= int(text) <= most:
        raise Refusal(f"{name}={text} is not a whole number from {least} to {most}")
    return int(text)


def choose_names(variables: Mapping[str, str], name: str, known: Sequence[str]) -> tuple[str, ...]:
    words = _words(variables, name)
    for word in words:
        if word not in known:
            raise Refusal(f"{name} has '{word}', which is none of: {' '.join(known)}")
    return tuple(word for word in known if word in words)


def _check_hosts(hosts: Sequence[str], addresses: Sequence[str]) -> None:
    if not hosts:
        if addresses:
            raise Refusal("ADDRESSES needs HOSTS")
        return
    if len(hosts) != 2 or hosts[0] == hosts[1] or any(host[0] == "-" for host in hosts):
        raise Refusal("HOSTS must name two different hosts, as ssh knows them")
    if len(addresses) != 2 or addresses[0] == addresses[1]:
        raise Refusal("ADDRESSES must give the IP address of each host's RDMA port")
    try:
        versions = {ipaddress.ip_address(address).version for address in addresses}
    except ValueError as error:
        raise Refusal(f"ADDRESSES: {error}") from None
    if len(versions) != 1:
        raise Refusal("ADDRESSES must be both IPv4 or both IPv6")


def read_settings(variables: Mapping[str, str]) -> Settings:
    hosts, addresses = _words(variables, "HOSTS"), _words(variables, "ADDRESSES")
    _check_hosts(hosts, addresses)

    words = choose_names(variables, "LOADS", [*GROUPS, *BY_NAME])
    named = tuple(name for word in words for name in GROUPS.get(word, (word,)))
    names_paths = any(name in GROUPS["paths"] for name in named)
    contenders = choose_names(variables, "CONTENDERS", CONTENDERS)
    if names_paths and hosts:
        raise Refusal("the paths loads shape the links, so they do not run on HOSTS")
    if "released" in contenders and hosts:
        raise Refusal("'released' is built for the rig's guests, so it does not run on HOSTS")
    if names_paths and contenders and "ours" not in contenders:
        raise Refusal("the paths loads need 'ours' among the CONTENDERS")

    net_options = variables.get("NET_OPTIONS", "").strip()
    if not re.fullmatch(r"([a-z][a-z0-9-]* +[\w.-]+ *; *)*", net_options, re.ASCII):
        raise Refusal("NET_OPTIONS must read like 'max-buffers 8000; ping-timeout 20;'")
    if re.search(r"(^|[; ])(protocol|transport) ", net_options):
        raise Refusal("NET_OPTIONS cannot set protocol or transport: the loads do")

    try:
        ssh = tuple(shlex.split(variables.get("SSH", ""))) or ("ssh",)
    except ValueError as error:
        raise Refusal(f"SSH: {error}") from None

    return Settings(
        rounds=_number(variables, "ROUNDS", 5, 1, 1000),
        runtime=_number(variables, "RUNTIME", 10 if hosts else 2, 1, 3600),
        resync_mib=_number(variables, "RESYNC_MIB", 2048 if hosts else 48, 8, 65536),
        net_options=net_options,
        loads=tuple(load for load in LOADS if not named or load.name in named),
        names_paths=names_paths,
        contenders=contenders,
        cores=choose_names(variables, "CORE", CORES),
        hosts=hosts,
        addresses=tuple(str(ipaddress.ip_address(address)) for address in addresses),
        ssh=ssh,
        linbit_module=variables.get("LINBIT_MODULE", ""),
        directory=Path(variables.get("BENCH_DIR") or TOP / "build/bench"),
        saved=Path(variables["FROM"]) if variables.get("FROM") else None,
    )
