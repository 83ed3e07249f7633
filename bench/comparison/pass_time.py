"""The time and memory of one pass beside LLVM's: inside the process, and as a whole command."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from . import assembly
from .llvm import Llvm
from .processes import Command, peak_bytes, run
from .report import Pair, Table, megabytes, speedup, spread, times_faster, total
from .setup import Module, Setup

# llc prints its times in tenths of a millisecond, so a pass's worst module is one of more instructions than this.
LARGE_MODULE = 1000


@dataclass(frozen=True)
class Timing:
    instructions: int
    in_pass: Pair
    command: Pair


@dataclass(frozen=True)
class Contest:
    """Our subcommand, the MIR that it takes, and LLVM's counterpart: its entry of PASSES, and flags to run it alone."""

    title: str
    subcommand: str
    source: Callable[[Llvm], Path]
    passes: str
    flags: tuple[str, ...]

    def commands(self, setup: Setup, module: Module) -> tuple[Command, Command]:
        """Ours and LLVM's, on the same file."""
        llvm = Llvm(module)
        source = self.source(llvm)
        ours = setup.command(self.subcommand, module, source, f"{self.subcommand}.mir")
        return ours, llvm.llc(source, setup.our_file(module, "llc-output"), *self.flags)

    def time(self, setup: Setup) -> Iterator[Table]:
        def measure(module: Module) -> Timing:
            (command, peer), llvm = self.commands(setup, module), Llvm(module)
            ours = setup.measure(command, self.subcommand)
            return Timing(
                in_pass=Pair(module.name, ours.in_pass, llvm.pass_times(setup)[self.passes]),
                command=Pair(module.name, ours.command, min(run(peer).seconds for _ in range(setup.repeat))),
                instructions=assembly.count_instructions(llvm.straight()),
            )

        results = setup.each_module(measure)
        title = f"{self.title}: how many times faster than LLVM"
        yield Table.by_row(title, {target: summary(rows) for target, rows in results.items()})
        if setup.detail:
            rows = [[f"{target}/{row.command.name}", *details(row)] for target in results for row in results[target]]
            yield Table(f"{self.title} by module", [["module", "instructions", "ns each", "pass", "command"], *rows])

    def memory(self, setup: Setup) -> Iterator[Table]:
        results = setup.each_module(lambda module: Pair(module.name, *map(peak_bytes, self.commands(setup, module))))
        rows = {t: {**spread("peak", r), "our highest": megabytes(max(p.ours for p in r))} for t, r in results.items()}
        yield Table.by_row(f"{self.title}: memory, ours / LLVM's", rows)


def details(row: Timing) -> list[object]:
    each = round(row.in_pass.ours / row.instructions * 1e9)
    return [row.instructions, each, speedup(row.in_pass), speedup(row.command)]


def summary(rows: list[Timing]) -> dict[str, object]:
    instructions, in_pass = sum(row.instructions for row in rows), [row.in_pass for row in rows]
    large = [row.in_pass for row in rows if row.instructions > LARGE_MODULE]
    return {
        "our ns an instruction": round(total(in_pass).ours / instructions * 1e9),
        **spread("pass", in_pass, times_faster, large),
        **spread("command", [row.command for row in rows], times_faster),
    }
