"""The time and memory of one pass beside LLVM's: inside the process, and as a whole command."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from . import assembly
from .llvm import Llvm
from .processes import peak_bytes
from .report import Pair, Table, megabytes, sides, speedup, total, worst
from .setup import Module, Setup

LARGE_MODULE = 1000


@dataclass(frozen=True)
class Timing:
    instructions: int
    in_pass: Pair
    command: Pair
    memory: Pair


@dataclass(frozen=True)
class Contest:
    """Our subcommand, the MIR that it takes, and LLVM's counterpart: its entry of PASSES, and flags to run it alone."""

    title: str
    subcommand: str
    source: Callable[[Llvm], Path]
    passes: str
    flags: tuple[str, ...]

    def measure(self, setup: Setup, module: Module) -> Timing:
        llvm = Llvm(setup, module)
        command = setup.command(self.subcommand, module, self.source(llvm), f"{self.subcommand}.mir")
        ours = setup.measure(command, self.subcommand)
        peer = llvm.cost(self.subcommand, self.source(llvm), *self.flags)
        return Timing(
            instructions=assembly.count_instructions(llvm.straight()),
            in_pass=Pair(module.name, ours.in_pass, llvm.pass_times()[self.passes]),
            command=Pair(module.name, ours.command, peer["seconds"]),
            memory=Pair(module.name, peak_bytes(command), peer["bytes"]),
        )

    def tables(self, setup: Setup) -> Iterator[Table]:
        results = setup.each_module(lambda module: self.measure(setup, module))
        yield Table.by_column(f"{self.title}, ours / LLVM's", {t: summary(rows) for t, rows in results.items()})
        if setup.detail:
            head = ["module", "instructions", "ns each", "pass", "command", "memory"]
            rows = [[f"{target}/{row.command.name}", *details(row)] for target in results for row in results[target]]
            yield Table(f"{self.title} by module", [head, *rows])


def details(row: Timing) -> list[object]:
    each = round(row.in_pass.ours / row.instructions * 1e9)
    return [row.instructions, each, speedup(row.in_pass), speedup(row.command), sides(row.memory, megabytes)]


def summary(rows: list[Timing]) -> dict[str, object]:
    instructions, in_pass = sum(row.instructions for row in rows), total(row.in_pass for row in rows)
    return {
        "modules, instructions": f"{len(rows)}, {instructions:,}",
        "the pass": speedup(in_pass),
        "ns an instruction": f"{in_pass.ours / instructions * 1e9:,.0f} / {in_pass.peer / instructions * 1e9:,.0f}",
        f"worst module over {LARGE_MODULE:,} instructions": worst(
            (row.in_pass for row in rows if row.instructions > LARGE_MODULE), speedup
        ),
        "the command": speedup(total(row.command for row in rows)),
        "worst module as a command": worst((row.command for row in rows), speedup),
        "peak memory, worst module": worst((row.memory for row in rows), lambda pair: sides(pair, megabytes)),
    }
