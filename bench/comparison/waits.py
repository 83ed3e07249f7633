"""Wait insertion beside LLVM's on the same MIR, and the speed of the hazard check."""

from collections.abc import Iterator, Sequence
from functools import partial

from . import assembly
from .llvm import WAITS, Llvm, repair
from .pass_time import Contest
from .processes import run
from .report import Pair, Table, milliseconds, sides, spread, total
from .setup import Module, Setup

INSERTION = Contest("Wait insertion", "waitcnt", Llvm.before_waits, "waits", (f"-run-pass={WAITS}",))


def weigh(setup: Setup, module: Module, flags: Sequence[str] = ()) -> tuple[Pair, Pair]:
    """The weighted waits and full drains of the final assembly, with our pass under `flags` and with LLVM's."""
    llvm = Llvm(module)
    waited, finished = setup.our_file(module, "waitcnt.mir"), setup.our_file(module, "waitcnt.s")
    run([*setup.command("waitcnt", module, llvm.before_waits(), "waitcnt.mir"), "--verify", *flags])
    repair(waited)
    run(llvm.llc(waited, finished, f"-start-after={WAITS}"))
    both = [assembly.read(path).values() for path in (finished, llvm.with_own_waits())]
    waits = Pair(module.name, *(sum(function.waits for function in side) for side in both))
    return waits, Pair(module.name, *(sum(function.drains for function in side) for side in both))


def placement(setup: Setup) -> Iterator[Table]:
    """What the choices of --early-waits other than the default gain or lose."""
    by_target: dict[str, dict[str, object]] = {}
    for choice in ("none", "loops,branches,joins"):
        flag = f"--early-waits={choice}"
        for target, rows in setup.each_module(partial(weigh, setup, flags=[flag])).items():
            row = by_target.setdefault(target, {})
            row[f"`{choice}`: weighted waits"] = sides(total(waits for waits, _ in rows))
            row[f"`{choice}`: weighted full drains"] = sides(total(drains for _, drains in rows))
    yield Table.by_row("Waits with other choices of `--early-waits`, ours / LLVM's", by_target)


def quality(setup: Setup) -> Iterator[Table]:
    def summary(rows: list[tuple[Pair, Pair]]) -> dict[str, object]:
        return {**spread("waits", [waits for waits, _ in rows]), **spread("drains", [drains for _, drains in rows])}

    results = setup.each_module(partial(weigh, setup))
    yield Table.by_row(
        "Weighted waits and full drains from the same MIR, ours / LLVM's", {t: summary(r) for t, r in results.items()}
    )
    if setup.detail:
        rows = [[f"{t}/{waits.name}", sides(waits), sides(drains)] for t in results for waits, drains in results[t]]
        yield Table("Waits by module", [["module", "weighted waits", "weighted full drains"], *rows])


def check_time(setup: Setup) -> Iterator[Table]:
    """`check` on LLVM's assembly for every module, in one process on one thread."""
    by_target = {}
    for target, paths in setup.each_module(lambda module: Llvm(module).straight()).items():
        command = ["env", "RAYON_NUM_THREADS=1", str(setup.binary), "check", "--target", target, *map(str, paths)]
        seconds = min(run(command, accepted=(0, 1)).seconds for _ in range(setup.repeat))
        instructions = sum(map(assembly.count_instructions, paths))
        by_target[target] = {
            "instructions": instructions,
            "the command": milliseconds(seconds),
            "million instructions a second": f"{instructions / seconds / 1e6:.2f}",
        }
    yield Table.by_row("Hazard check of assembly text", by_target)
