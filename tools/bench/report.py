# SPDX-License-Identifier: GPL-2.0-only
"""Writing the report in all its forms."""
from __future__ import annotations

import re
from dataclasses import asdict
from pathlib import Path
from typing import Sequence

from .chart import chart
from .messages import say
from .results import Results
from .summary import Summary, summarize
from .tables import tables
from .targets import judge


def _warnings(results: Results) -> list[str]:
    lines = [] if results.complete else ["INCOMPLETE: the run failed or was cut short."]
    lines += [f"VOID: {sample.core}, {sample.contender}, {sample.load}, "
              f"{'counting pass' if sample.probed else f'round {sample.round}'}: {sample.void}"
              for sample in results.samples if sample.void]
    return lines + results.notes


def _rst_list(lines: Sequence[str]) -> str:
    return "".join("- " + re.sub(r"([\\*`_|])", r"\\\1", " ".join(line.split())) + "\n"
                   for line in lines)


def _figures(summary: Summary, load: str, contender: str) -> dict[str, object]:
    figures: dict[str, object] = {}
    for key in sorted({key for sample in summary.samples for key in sample.values}):
        if figure := summary.figure(load, contender, key):
            figures[key] = asdict(figure)
    for other in "released", "linbit", "tcp", "self":
        if contender == "ours" and (ratio := summary.ratio(load, contender, other)):
            figures[f"ratio_to_{other}"] = ratio
    return figures


def _all_figures(summary: Summary) -> dict[str, object]:
    return {load: {each: _figures(summary, load, each) for each in summary.contenders(load)}
            for load in summary.loads}


def write_report(results: Results, directory: Path, with_json: bool) -> None:
    summaries = summarize(results.samples)
    if with_json:
        results.save(directory / "results.json",
                     summary={summary.core: _all_figures(summary) for summary in summaries},
                     targets=[asdict(each) for summary in summaries for each in judge(summary)])

    facts = [f"{key}: {value}" for key, value in results.environment.items()]
    all_tables = [table for summary in summaries for table in tables(summary)]
    warnings = _warnings(results)
    text = "\n".join(["".join(f"{line}\n" for line in facts),
                      *(table.text() for table in all_tables), *warnings]).rstrip() + "\n"
    rst = "\n".join([_rst_list(facts), *(table.rst() for table in all_tables), _rst_list(warnings)])

    caption = f"Emulated: {results.environment.get('emulated', 'unknown')}."
    if voids := sum(bool(sample.void) for sample in results.samples):
        caption += f" Void samples, which are left out: {voids}."
    if not results.complete:
        caption += " The run is incomplete."
    for name, content in (("report.txt", text), ("report.rst", rst.rstrip() + "\n"),
                          ("chart.svg", chart(summaries, caption))):
        (directory / name).write_text(content, encoding="utf-8")
    print(f"\n{text}", flush=True)
    say(f"the report is in {directory}")
