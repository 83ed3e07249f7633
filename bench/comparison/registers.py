"""Register allocation beside LLVM's: its time, the finished code, and the whole compile command."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from . import assembly
from .llvm import Llvm
from .pass_time import Contest
from .processes import ToolError
from .report import Pair, Table, geometric_mean, milliseconds, sides, total, worst
from .setup import Module, Setup

# For each target, values of amdgpu-waves-per-eu and the vector registers that each leaves.
TIGHT_BUDGETS = {"gfx950": {4: 128, 8: 64}, "gfx1201": {10: 144, 16: 96}, "gfx1250": {8: 128, 16: 64}}


@dataclass(frozen=True)
class Function:
    """One function from us and from llc, both straight and resumed from the MIR that we were given."""

    name: str
    ours: assembly.Function
    peers: tuple[assembly.Function, assembly.Function]
    statistics: dict[str, Any]

    def against_better(self, figure: str) -> Pair:
        return Pair(self.name, getattr(self.ours, figure), min(getattr(peer, figure) for peer in self.peers))

    def against_worse(self, figure: str) -> Pair:
        return Pair(self.name, getattr(self.ours, figure), max(getattr(peer, figure) for peer in self.peers))

    @property
    def is_kernel(self) -> bool:
        return self.ours.occupancy > 0

    @property
    def best_peer_occupancy(self) -> int:
        return max(peer.occupancy for peer in self.peers)

    @property
    def spills(self) -> bool:
        return any(side.spill_traffic for side in (self.ours, *self.peers))

    @property
    def demand_fits(self) -> bool:
        return bool(self.statistics["vgpr_demand"] <= self.statistics["vector_budget"])


def time(setup: Setup) -> Iterator[Table]:
    flags = ("-start-before=greedy", "-stop-after=virtregrewriter,2")
    return Contest("Allocation time", "regalloc", Llvm.before_allocation, "allocation", flags).tables(setup)


def finish(setup: Setup, module: Module) -> list[Function]:
    llvm = Llvm(setup, module)
    command = setup.command("compile", module, module.path, "s")
    _, statistics = setup.statistics([*command, "--emit", "asm"])
    ours, straight, resumed = map(assembly.read, (setup.our_file(module, "s"), llvm.straight(), llvm.resumed()))
    named = {function["name"]: function for function in statistics["functions"]}
    return [Function(f"{module.name}:{n}", ours[n], (straight[n], resumed[n]), named[n]) for n in ours]


def names(functions: list[Function]) -> str:
    shown = ", ".join(f"`{function.name}`" for function in functions[:3])
    return f"{len(functions)}: {shown}{', ...' * (len(functions) > 3)}" if functions else "0"


def better_total(functions: list[Function], figure: str) -> Pair:
    """Our total beside that of whichever baseline has the smaller."""
    peers = [sum(getattr(function.peers[side], figure) for function in functions) for side in (0, 1)]
    return Pair("all", sum(getattr(function.ours, figure) for function in functions), min(peers))


def summary(functions: list[Function]) -> dict[str, object]:
    kernels = [function for function in functions if function.is_kernel]
    spilling = [kernel for kernel in kernels if kernel.spills]
    others = [kernel for kernel in kernels if not kernel.spills]
    could_gain = [
        k for k in kernels if not k.statistics["calls"] and k.statistics["demand_waves"] > k.best_peer_occupancy
    ]
    return {
        "kernels": len(kernels),
        "lower occupancy than LLVM's": names(
            [k for k in kernels if k.ours.occupancy < min(p.occupancy for p in k.peers)]
        ),
        "higher occupancy": sum(kernel.ours.occupancy > kernel.best_peer_occupancy for kernel in kernels),
        "demand allows higher": len(could_gain),
        "of those, not higher": names(
            [kernel for kernel in could_gain if kernel.ours.occupancy <= kernel.best_peer_occupancy]
        ),
        "spill to scratch though demand fits": names(
            [k for k in spilling if k.ours.spill_traffic and k.demand_fits and not k.statistics["calls"]]
        ),
        "scratch traffic, geometric mean": geometric_mean(traffic_pairs(spilling)),
        "worst kernel for scratch traffic": worst(kernel.against_worse("spill_traffic") for kernel in spilling),
        "instructions, where nothing spills": sides(better_total(others, "instructions")),
        "worst kernel for instructions": worst(kernel.against_worse("instructions") for kernel in others),
        "weighted waits, where nothing spills": sides(better_total(others, "waits")),
        "VGPRs, where nothing spills": sides(better_total(others, "vgprs")),
        "instructions of callable functions": sides(
            better_total([function for function in functions if not function.is_kernel], "instructions")
        ),
    }


def traffic_pairs(kernels: list[Function]) -> list[Pair]:
    pairs = (kernel.against_better("spill_traffic") for kernel in kernels)
    return [pair for pair in pairs if pair.ours or pair.peer]


def code_tables(setup: Setup, title: str, columns: dict[str, list[Function]]) -> Iterator[Table]:
    everything = [function for functions in columns.values() for function in functions]
    summaries = {heading: summary(functions) for heading, functions in {**columns, "all": everything}.items()}
    yield Table.by_column(f"{title}, ours / LLVM's", summaries)
    if setup.detail:
        figures = ["vgprs", "occupancy", "instructions", "waits", "spill_traffic"]
        rows = [
            [
                f"{heading} {function.name}",
                function.statistics["vgpr_demand"],
                *(" / ".join(str(getattr(side, f)) for side in (function.ours, *function.peers)) for f in figures),
            ]
            for heading, functions in columns.items()
            for function in functions
        ]
        yield Table(f"{title} by function: ours / straight / resumed", [["function", "demand", *figures], *rows])


def code(setup: Setup) -> Iterator[Table]:
    results = setup.each_module(lambda module: finish(setup, module))
    columns = {target: [function for module in modules for function in module] for target, modules in results.items()}
    return code_tables(setup, "Finished code", columns)


def write_with_waves(module: Module, waves: int, path: Path) -> None:
    """Copy the module, with every function asking for at least `waves` waves."""
    ir = re.sub(r' "amdgpu-waves-per-eu"="[^"]*"', "", module.path.read_text())
    path.write_text(re.sub(r"^(attributes #\d+ = \{)", rf'\1 "amdgpu-waves-per-eu"="{waves}"', ir, flags=re.M))


def tight(setup: Setup) -> Iterator[Table]:
    """The modules in which LLVM takes more registers than a tighter budget leaves, at that budget."""
    columns: dict[str, list[Function]] = {}

    def measure(module: Module) -> None:
        llvm = Llvm(setup, module)
        most = max(function.vgprs for function in assembly.read(llvm.straight()).values())
        for waves in (waves for waves, registers in TIGHT_BUDGETS[module.target].items() if registers < most):
            name = f"{module.name}.{waves}-waves"
            path = llvm.kept(f"{waves}-waves.ll", partial(write_with_waves, module, waves))
            try:
                functions = finish(setup, Module(module.target, name, path))
            except ToolError as error:
                setup.failures.append(f"{module.target}/{name}: {error}")
            else:
                columns.setdefault(f"{module.target} at {waves} waves", []).extend(functions)

    setup.each_module(measure)
    order = [f"{target} at {waves} waves" for target, budgets in TIGHT_BUDGETS.items() for waves in budgets]
    return code_tables(
        setup, "Finished code at tighter budgets", {key: columns[key] for key in order if key in columns}
    )


def compile_time(setup: Setup) -> Iterator[Table]:
    def measure(module: Module) -> tuple[Pair, Counter[str]]:
        ours = setup.measure(setup.command("compile", module, module.path, "hsaco"), "regalloc")
        peer = Llvm(setup, module).cost("compile", module.path, "-filetype=obj")
        stages = Counter({**ours.statistics["stage_ns"], **ours.statistics["pass_ns"]})
        return Pair(module.name, ours.command, peer["seconds"]), stages

    def column(rows: list[tuple[Pair, Counter[str]]]) -> dict[str, object]:
        stages = sum((stages for _, stages in rows), Counter[str]())
        order = ["select", "fences", "regalloc", "lower", "waitcnt", "emit", "check", "assemble", "link"]
        return {
            "the command": sides(total(pair for pair, _ in rows), milliseconds),
            "worst module": worst((pair for pair, _ in rows), lambda pair: sides(pair, milliseconds)),
            **{f"share of `{stage}`": f"{stages[stage] / stages.total():.1%}" for stage in order},
        }

    results = setup.each_module(measure)
    yield Table.by_column("Whole compilation, ours / straight llc", {t: column(rows) for t, rows in results.items()})
    if setup.detail:
        rows = [
            [f"{target}/{pair.name}", sides(pair, milliseconds)] for target in results for pair, _ in results[target]
        ]
        yield Table("Whole compilation by module", [["module", "time"], *rows])
