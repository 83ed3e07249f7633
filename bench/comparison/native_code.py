"""The code of `compile --native` beside that of one run of llc."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import assembly
from .llvm import Llvm
from .processes import ToolError, run
from .report import Pair, Table, names, share, sides, spread, total
from .scheduling import model_cycles
from .setup import Module, Setup

REFUSAL = "--native cannot compile this"
# How much more than llc's a figure may be and still count as equal.
MARGIN = 1.02
# It follows the code, and the jump with which a kernel passes the place where preloaded arguments let it start.
PADDING = re.compile(r"(?:^\ts_branch \S+\n(?=\ts_nop)|(?=\ts_code_end))((?:\t(?:s_nop 0|s_code_end)\n)+)", re.M)


@dataclass(frozen=True)
class Compared:
    """One module. Occupancy is by kernel, and the other figures are sums over the module."""

    instructions: Pair
    cycles: Pair
    scratch: Pair
    occupancy: list[Pair]


def instructions(path: Path) -> int:
    """Without the padding that never runs, for which llc writes a directive. Inline assembly may be in capitals."""
    text = path.read_text().partition(".amdgpu_metadata")[0].lower()
    padding = sum(run_of_lines.count("\n") for run_of_lines in PADDING.findall(text))
    return sum(bool(assembly.INSTRUCTION.match(line)) for line in text.splitlines()) - padding


def scratch_bytes(path: Path) -> int:
    return sum(map(int, re.findall(r"\.private_segment_fixed_size: +(\d+)", path.read_text())))


def cycles(target: str, path: Path, waves: dict[str, int]) -> float:
    """A function that is no kernel is taken to run with the fewest waves of any kernel."""
    rows = (line.split() for line in run(model_cycles("finished", target, path)).output.splitlines())
    fewest = min(waves.values(), default=1)
    return sum(int(busy) + int(stalled) / waves.get(name, fewest) for name, busy, stalled in rows)


def occupancy(setup: Setup, path: Path) -> dict[str, int]:
    """Both sides are judged by `inspect`. llc's own figure does not round LDS up to its granule, for one."""
    files = json.loads(run([setup.binary, "inspect", path, "--format", "json"]).output)["files"]
    return {kernel["name"]: kernel["occupancy"] for file in files for kernel in file["kernels"]}


def compare(setup: Setup, module: Module) -> Compared | None:
    """Nothing, if --native refuses the module."""
    command = [*setup.command("compile", module, module.path, "native.s"), "--native", "--emit", "asm"]
    try:
        run(command)
    except ToolError as error:
        if REFUSAL in str(error):
            return None
        raise
    ours, peer = setup.our_file(module, "native.s"), Llvm(module).straight()
    our_waves, peer_waves = occupancy(setup, ours), occupancy(setup, peer)
    return Compared(
        Pair(module.name, instructions(ours), instructions(peer)),
        Pair(module.name, cycles(module.target, ours, our_waves), cycles(module.target, peer, peer_waves)),
        Pair(module.name, scratch_bytes(ours), scratch_bytes(peer)),
        [Pair(f"{module.name}:{name}", our_waves[name], waves) for name, waves in peer_waves.items()],
    )


def coverage(modules: list[Compared], tried: int) -> dict[str, object]:
    kernels = [kernel for module in modules for kernel in module.occupancy]
    return {
        "modules taken": f"{len(modules)} of {tried}",
        "kernels": len(kernels),
        "lower occupancy": names([kernel.name for kernel in kernels if kernel.ours < kernel.peer]),
        "higher": sum(kernel.ours > kernel.peer for kernel in kernels),
        "scratch bytes": sides(total(module.scratch for module in modules)),
        "more scratch": names([module.scratch.name for module in modules if module.scratch.ratio > MARGIN]),
    }


def summary(name: str, pairs: list[Pair]) -> dict[str, object]:
    return {**spread(name, pairs), f"modules over {MARGIN}": sum(pair.ratio > MARGIN for pair in pairs)}


def quality(setup: Setup) -> Iterator[Table]:
    tried = setup.each_module(lambda module: compare(setup, module))
    taken = {target: [module for module in modules if module] for target, modules in tried.items()}
    rows = {target: coverage(modules, len(tried[target])) for target, modules in taken.items()}
    yield Table.by_row("`compile --native`: occupancy and scratch memory, ours / llc's", rows)
    for name, title in [("instructions", "instructions"), ("cycles", "the model's cycles")]:
        rows = {target: summary(name, [getattr(it, name) for it in all_]) for target, all_ in taken.items() if all_}
        yield Table.by_row(f"`compile --native`: {title}, ours / llc's", rows)
    if setup.detail:
        rows = {
            f"{target} {module.instructions.name}": {
                "instructions": sides(module.instructions),
                "cycles": share(module.cycles.ratio),
                "scratch bytes": sides(module.scratch),
            }
            for target, modules in taken.items()
            for module in modules
        }
        yield Table.by_row("`compile --native`, by module", rows)
