# SPDX-License-Identifier: GPL-2.0-only
"""The SVG chart: a row for each load, a column for each figure, a bar for each contender."""
from __future__ import annotations

from html import escape
from textwrap import wrap
from typing import Sequence

from .summary import Summary
from .tables import CORE_TITLES, UNKNOWN, number

# Okabe and Ito's colours, which the colour-blind can tell apart
LEGEND = {"ours": ("#0072b2", "ours"), "tcp": ("#999999", "TCP"),
          "linbit": ("#e69f00", "LINBIT's RDMA"), "self": ("#56b4e9", "ours again (noise)"),
          "perftest": ("#009e73", "raw sends"), "released": ("#cc79a7", "the release")}
COLUMNS = {"iops": "IOPS", "mib_per_s": "MiB/s", "latency_median_us": "Median latency, µs",
           "latency_p99_us": "p99 latency, µs", "cpu_us": "CPU per I/O, µs",
           "doorbells": "Doorbells per I/O"}
MARGIN, LABEL_WIDTH, COLUMN_WIDTH, BAR_WIDTH, LINE = 12, 96, 148, 92, 12
WIDTH = 2 * MARGIN + LABEL_WIDTH + len(COLUMNS) * COLUMN_WIDTH


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{escape(text)}</text>'


def _box(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{LINE - 2}" fill="{colour}"/>'


def _cell(summary: Summary, load: str, key: str, x: int, top: int) -> list[str]:
    figures = {each: summary.figure(load, each, key) for each in summary.contenders(load)}
    scale = BAR_WIDTH / (max((each.most for each in figures.values() if each), default=0) or 1)
    parts = []
    for row, (contender, figure) in enumerate(figures.items()):
        y = top + row * LINE
        if not figure:
            parts.append(_text(x, y + 9, UNKNOWN))
            continue
        parts += [_box(x, y, figure.median * scale, LEGEND[contender][0]),
                  f'<path d="M{x + figure.least * scale:.1f} {y + 5}H{x + figure.most * scale:.1f}"'
                  ' stroke="#000"/>',
                  _text(x + figure.most * scale + 4, y + 9, number(figure.median))]
    return parts


def chart(summaries: Sequence[Summary], caption: str) -> str:
    bold = ' font-weight="bold"'
    columns = {key: MARGIN + LABEL_WIDTH + i * COLUMN_WIDTH for i, key in enumerate(COLUMNS)}
    parts = []
    present = {sample.contender for summary in summaries for sample in summary.samples}
    for x, (colour, name) in zip(columns.values(),
                                 (LEGEND[each] for each in LEGEND if each in present)):
        parts += [_box(x, MARGIN, 14, colour), _text(x + 18, MARGIN + 9, name)]
    y = MARGIN + 2 * LINE
    for line in wrap("Bars are medians and lines the range; each group has its own scale. "
                     f"CPU time and doorbells are of both nodes. {caption}", 160):
        parts.append(_text(MARGIN, y + 9, line))
        y += LINE + 2

    for summary in summaries:
        parts.append(_text(MARGIN, y + 24, CORE_TITLES[summary.core], f'{bold} font-size="14"'))
        parts += [_text(x, y + 42, COLUMNS[key], bold) for key, x in columns.items()]
        y += 48
        for load in summary.loads:
            parts += [f'<path d="M{MARGIN} {y}H{WIDTH - MARGIN}" stroke="#ddd"/>',
                      _text(MARGIN, y + 13, load, bold)]
            for key, x in columns.items():
                parts += _cell(summary, load, key, x, y + 4)
            y += len(summary.contenders(load)) * LINE + 6

    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + MARGIN}" '
        f'viewBox="0 0 {WIDTH} {y + MARGIN}" font-family="sans-serif" font-size="10">',
        "<title>DRBD over each transport</title>",
        '<rect width="100%" height="100%" fill="#fff"/>', *parts, "</svg>"]) + "\n"
