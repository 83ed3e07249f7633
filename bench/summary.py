#!/usr/bin/env python3
"""Condense the tables of compare.py into those of docs/figures.md, where one row stands for all targets.

Example:
  bench/compare.py --repeat 3 | tee all.md | bench/summary.py
"""

import fileinput
import re
import sys
from collections.abc import Callable, Iterable
from itertools import groupby

from comparison.report import Table

# For each title, each target's figures by the heads of their columns.
Tables = dict[str, dict[str, dict[str, str]]]
# What a row of the summary is called, how the title of its table starts, and its column there.
Source = tuple[str, str, str]

NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")

SPEED: list[Source] = [
    ("Scheduling, on the modules that it changes", "Scheduling:", "pass"),
    ("Register allocation", "Register allocation:", "pass"),
    ("Waits", "Wait insertion:", "pass"),
    ("Wait states, banks, clauses and delays", "Wait states with", "pass"),
    ("The back end in `--native`, with its checks", "The back end in", "checked"),
    ("The same without them", "The back end in", "unchecked"),
    ("The command `regalloc`", "Register allocation:", "command"),
    ("The command `waitcnt`", "Wait insertion:", "command"),
    ("`compile` on assembly", "`compile` on assembly", "faster"),
    ("dg2: register allocation", "Register allocation on dg2", "pass"),
    ("dg2: scoreboard", "Scoreboard marks", "times faster"),
]
COMMANDS: list[Source] = [
    ("`compile`", "`compile`, ours", "time"),
    ("`compile --native`", "`compile --native`, ours", "time"),
]
CODE: list[Source] = [
    ("`compile`: instructions", "Finished code: size", "instructions"),
    ("`compile`: waits", "Finished code: size", "waits"),
    ("`--native`: instructions", "`compile --native`: instructions", "instructions"),
    ("`--native`: the model's cycles", "`compile --native`: the model's cycles", "cycles"),
    ("The wait pass alone: waits", "Weighted waits", "waits"),
    ("The wait pass alone: full drains", "Weighted waits", "drains"),
]
# The figures that differ too much between the targets for a range.
BY_TARGET: list[Source] = [
    ("kernels with lower occupancy", "Finished code: occupancy", "lower occupancy"),
    ("with higher", "Finished code: occupancy", "higher"),
    ("scratch traffic", "Finished code: occupancy", "scratch traffic"),
    ("its worst kernel", "Finished code: occupancy", "worst"),
    ("`--native`: modules taken", "`compile --native`: occupancy", "modules taken"),
    ("kernels with lower occupancy there", "`compile --native`: occupancy", "lower occupancy"),
    ("60 instructions, checked", "A kernel of 60", "checked"),
]


def read(lines: Iterable[str]) -> Tables:
    tables: Tables = {}
    title, heads = "", list[str]()
    for line in lines:
        cells = [cell.strip() for cell in line.strip().strip("|").split("|")]
        if line.startswith("### "):
            title, heads = line[4:].strip(), []
        elif line.startswith("|") and not heads:
            heads = cells
        elif line.startswith("|") and cells[0] != "---":
            tables.setdefault(title, {})[cells[0]] = dict(zip(heads[1:], cells[1:], strict=True))
    return tables


def column(tables: Tables, title: str, head: str) -> dict[str, str]:
    """Each target's cell, or none if that table was not asked for."""
    rows = next((rows for name, rows in tables.items() if name.startswith(title)), {})
    return {target: row[head] for target, row in rows.items()}


def number(cell: str) -> float:
    found = NUMBER.search(cell)
    return float(found[0].replace(",", "")) if found else float(cell.split()[0])


def extent(cells: dict[str, str]) -> str:
    least, most = min(cells.values(), key=number), max(cells.values(), key=number)
    return least if least == most else f"{least} to {most}"


def ranges(tables: Tables, title: str, sources: list[Source], worst_of: Callable[..., str]) -> Table:
    """`worst_of` is `min` where more is better, and `max` where less is."""
    rows = {}
    for name, table, head in sources:
        median, total, worst = (column(tables, table, f"{head}: {part}") for part in ("median", "total", "worst"))
        if median:
            target = worst_of(worst, key=lambda target, worst=worst: number(worst[target]))
            rows[name] = {"median": extent(median), "total": extent(total), "worst": f"{worst[target]} on {target}"}
    return Table.by_row(title, rows)


def by_target(tables: Tables) -> Table:
    rows: dict[str, dict[str, object]] = {}
    for name, table, head in BY_TARGET:
        for target, cell in column(tables, table, head).items():
            rows.setdefault(target, {})[name] = re.sub(r":? `.*", "", cell)
    return Table.by_row("Occupancy, spills and coverage", rows)


def tight_budgets(tables: Tables) -> Table:
    """The scratch traffic at each of a target's budgets, and its worst kernel at any of them."""
    traffic, worst = (column(tables, "Tighter budgets: occupancy", head) for head in ("scratch traffic", "worst"))
    rows: dict[str, dict[str, object]] = {}
    for target, group in groupby(traffic, key=lambda name: name.split()[0]):
        budgets = list(group)
        rows[target] = {
            "scratch traffic": "; ".join(traffic[name] + name.removeprefix(target) for name in budgets),
            "its worst kernel": f"{max(number(worst[name]) for name in budgets):.3f}",
        }
    return Table.by_row("Tighter budgets", rows)


def main() -> int:
    with fileinput.input() as lines:
        tables = read(lines)
    summaries = [
        ranges(tables, "How many times faster than the peer", SPEED, min),
        ranges(tables, "The time of a whole compilation of IR, ours / `llc` and `ld.lld`", COMMANDS, max),
        ranges(tables, "The code, ours / LLVM's", CODE, max),
        by_target(tables),
        tight_budgets(tables),
    ]
    filled = [table for table in summaries if len(table.rows) > 1]
    if not filled:
        print("the input has none of compare.py's tables", file=sys.stderr)
        return 2
    print(*filled, sep="\n", end="")
    return 0


if __name__ == "__main__":
    sys.exit(main())
