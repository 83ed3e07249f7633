"""The back end's time against `llc` and `ld.lld`: on one kernel of 60 instructions, and on the corpus."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .llvm import Llvm, link_command
from .native_code import REFUSAL
from .processes import ToolError, run
from .report import Pair, Table, milliseconds, sides, speedup, spread, times_faster
from .setup import Module, Setup

KERNEL = Path(__file__).resolve().parent.parent / "back-end/kernel.ll"
# A process this short varies by a third from run to run.
LEAST_RUNS = 5


@dataclass(frozen=True)
class NativeTimes:
    """One module through `compile --native`: the back end with its checks and without them, and the whole command."""

    checked: Pair
    unchecked: Pair
    command: Pair


def time(setup: Setup) -> Iterator[Table]:
    """Ours is the median run in one process. The peer is the two programs' best run, with their start-up."""
    timer = setup.binary.with_name("back-end-time")
    if not timer.exists():
        raise ToolError(f"there is no {timer}; build it with `--package back-end-time`")
    runs = range(max(setup.repeat, LEAST_RUNS))

    def measure(target: str) -> dict[str, object]:
        with tempfile.TemporaryDirectory() as folder:
            relocatable, linked = Path(folder, "kernel.o"), Path(folder, "kernel.hsaco")
            llc = ["llc-22", f"-mcpu={target}", "-filetype=obj", str(KERNEL), "-o", str(relocatable)]
            link = link_command(relocatable, linked)
            peer = min(run(llc).seconds + run(link).seconds for _ in runs)
        samples = [[float(word) for word in run([timer, target]).output.split()] for _ in runs]
        first, checked, unchecked, unscheduled = (min(column) for column in zip(*samples, strict=True))
        ours = {"checked": checked, "unchecked": unchecked, "checked, unscheduled": unscheduled, "first run": first}
        cells = {name: f"{seconds * 1e6:,.0f} µs: 1/{peer / seconds:,.0f}" for name, seconds in ours.items()}
        return {"`llc` and `ld.lld`": milliseconds(peer), **cells}

    rows = setup.each({target: target for target in setup.targets}, measure)
    yield Table.by_row("A kernel of 60 instructions, from the builder to a code object", rows)


def native_times(setup: Setup, module: Module) -> NativeTimes | None:
    """Nothing, if --native refuses the module."""
    command = [*setup.command("compile", module, module.path, "native.hsaco"), "--native"]
    try:
        runs = [setup.statistics(command) for _ in range(setup.repeat)]
    except ToolError as error:
        if REFUSAL in str(error):
            return None
        raise

    def seconds(*stages: str) -> float:
        return min(sum(float(figures["stage_ns"].get(it, 0)) for it in stages) for _, figures in runs) / 1e9

    llvm = Llvm(module)
    llc, link = llvm.command_times(setup)
    span = llvm.pass_times(setup)["back-end"] + link
    return NativeTimes(
        Pair(module.name, seconds("back-end", "assemble", "link", "check"), span),
        Pair(module.name, seconds("back-end", "assemble", "link"), span),
        Pair(module.name, min(whole for whole, _ in runs), llc + link),
    )


def native_time(setup: Setup) -> Iterator[Table]:
    """Ours goes from SSA in memory to the code object. The peer is llc from PHI elimination on, and ld.lld."""
    tried = setup.each_module(lambda module: native_times(setup, module))
    taken = {target: found for target, rows in tried.items() if (found := [row for row in rows if row])}
    rows = {
        target: {
            "modules": len(found),
            **spread("checked", [row.checked for row in found], times_faster),
            **spread("unchecked", [row.unchecked for row in found], times_faster),
        }
        for target, found in taken.items()
    }
    yield Table.by_row("The back end in `compile --native`: how many times faster than LLVM", rows)
    commands = {target: [row.command for row in found] for target, found in taken.items()}
    rows = {target: spread("time", pairs, lambda ratio: f"{ratio:.2f}") for target, pairs in commands.items()}
    yield Table.by_row("`compile --native`, ours / `llc` and `ld.lld`", rows)
    if setup.detail:
        rows = {
            f"{target}/{row.command.name}": {
                "checked": speedup(row.checked),
                "unchecked": speedup(row.unchecked),
                "command": sides(row.command, milliseconds),
            }
            for target, found in taken.items()
            for row in found
        }
        yield Table.by_row("`compile --native` by module", rows)
