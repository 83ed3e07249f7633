"""Register allocation beside LLVM's: its time, the finished code, and the whole compile command."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from . import assembly
from .llvm import Llvm
from .pass_time import Contest
from .report import Pair, Table, milliseconds, names, sides, spread, total, traffic_summary
from .setup import Measurement, Module, Setup

ALLOCATION = Contest(
    "Register allocation",
    "regalloc",
    Llvm.before_allocation,
    "allocation",
    ("-start-before=greedy", "-stop-after=virtregrewriter,2"),
)

# The tighter budgets are the highest occupancy, and the highest that leaves this many vector registers.
ROOMY_BUDGET = 128


@dataclass(frozen=True)
class Function:
    """One function from us and from llc, both straight and resumed from the MIR that we were given."""

    name: str
    ours: assembly.Function
    peers: tuple[assembly.Function, assembly.Function]
    statistics: dict[str, Any]

    def against_better(self, figure: str) -> Pair:
        return Pair(self.name, getattr(self.ours, figure), min(getattr(peer, figure) for peer in self.peers))

    @property
    def best_peer_occupancy(self) -> int:
        return max(peer.occupancy for peer in self.peers)

    @property
    def spills_needlessly(self) -> bool:
        fits = self.statistics["vgpr_demand"] <= self.statistics["vector_budget"]
        return bool(self.ours.spill_traffic and fits and not self.statistics["calls"])


@dataclass(frozen=True)
class Finished:
    """The functions of one module."""

    name: str
    functions: list[Function]

    def against_better(self, figure: str) -> Pair:
        """Our total beside that of whichever baseline has the smaller."""
        peers = [sum(getattr(function.peers[side], figure) for function in self.functions) for side in (0, 1)]
        return Pair(self.name, sum(getattr(function.ours, figure) for function in self.functions), min(peers))


def compilation(setup: Setup, module: Module) -> Measurement:
    """Our `compile` to a code object. It leaves the assembly in the module's file `emit.s`."""
    if module not in setup.compilations:
        command = setup.command("compile", module, module.path, "hsaco")
        dump = ["--dump-after", "emit", "--dump-dir", str(setup.our_file(module, "emit.s").parent)]
        setup.compilations[module] = setup.measure([*command, *dump], "regalloc")
    return setup.compilations[module]


def finish(setup: Setup, module: Module) -> Finished:
    llvm = Llvm(module)
    named = {function["name"]: function for function in compilation(setup, module).statistics["functions"]}
    ours, straight, resumed = map(assembly.read, (setup.our_file(module, "emit.s"), llvm.straight(), llvm.resumed()))
    functions = [Function(f"{module.name}:{n}", ours[n], (straight[n], resumed[n]), named[n]) for n in straight]
    return Finished(module.name, functions)


def registers_summary(modules: list[Finished]) -> dict[str, object]:
    kernels = [function for module in modules for function in module.functions if function.ours.occupancy]
    return {
        "modules, kernels": f"{len(modules)}, {len(kernels)}",
        "lower occupancy": names([k.name for k in kernels if k.ours.occupancy < k.best_peer_occupancy]),
        "higher": sum(kernel.ours.occupancy > kernel.best_peer_occupancy for kernel in kernels),
        "spill though demand fits": names([kernel.name for kernel in kernels if kernel.spills_needlessly]),
        **traffic_summary([kernel.against_better("spill_traffic") for kernel in kernels]),
    }


def size_summary(modules: list[Finished]) -> dict[str, object]:
    return {
        **spread("instructions", [module.against_better("instructions") for module in modules]),
        **spread("waits", [module.against_better("waits") for module in modules]),
        "VGPRs": f"{total(module.against_better('vgprs') for module in modules).ratio:.3f}",
    }


def code_tables(setup: Setup, title: str, results: Mapping[str, list[Finished]]) -> Iterator[Table]:
    for part, summary in [("occupancy and spills", registers_summary), ("size", size_summary)]:
        yield Table.by_row(f"{title}: {part}, ours / LLVM's", {name: summary(it) for name, it in results.items()})
    if setup.detail:
        figures = ["vgprs", "occupancy", "instructions", "waits", "spill_traffic"]
        rows = [
            [
                f"{heading} {function.name}",
                function.statistics["vgpr_demand"],
                *(" / ".join(str(getattr(side, f)) for side in (function.ours, *function.peers)) for f in figures),
            ]
            for heading, modules in results.items()
            for module in modules
            for function in module.functions
        ]
        yield Table(f"{title} by function: ours / straight / resumed", [["function", "demand", *figures], *rows])


def code(setup: Setup) -> Iterator[Table]:
    return code_tables(setup, "Finished code", setup.each_module(lambda module: finish(setup, module)))


def with_waves(setup: Setup, module: Module, waves: int) -> Module:
    """A copy of the module, with every function asking for at least `waves` waves."""
    path = setup.our_file(module, f"{waves}-waves.ll")
    ir = re.sub(r' "amdgpu-waves-per-eu"="[^"]*"', "", module.path.read_text())
    path.write_text(re.sub(r"^(attributes #\d+ = \{)", rf'\1 "amdgpu-waves-per-eu"="{waves}"', ir, flags=re.M))
    return replace(module, name=path.stem, path=path)


def tight(setup: Setup) -> Iterator[Table]:
    """The modules in which LLVM takes more registers than a tighter budget leaves, at that budget."""

    def most_registers(module: Module) -> tuple[Module, int]:
        return module, max(function.vgprs for function in assembly.read(Llvm(module).straight()).values())

    results = {}
    for target, modules in setup.each_module(most_registers).items():
        steps = setup.targets[target]
        for waves in sorted({max(steps), max(waves for waves in steps if steps[waves] >= ROOMY_BUDGET)}):
            copies = [with_waves(setup, module, waves) for module, most in modules if most > steps[waves]]
            if finished := setup.each({f"{target}/{it.name}": it for it in copies}, lambda it: finish(setup, it)):
                results[f"{target} at {waves} waves"] = list(finished.values())
    return code_tables(setup, "Tighter budgets", results)


def compile_time(setup: Setup) -> Iterator[Table]:
    def measure(module: Module) -> tuple[Pair, Counter[str]]:
        ours = compilation(setup, module)
        peer = sum(Llvm(module).command_times(setup))
        stages = Counter({**ours.statistics["stage_ns"], **ours.statistics["pass_ns"]})
        return Pair(module.name, ours.command, peer), stages

    def summary(rows: list[tuple[Pair, Counter[str]]]) -> dict[str, object]:
        stages = sum((stages for _, stages in rows), Counter[str]())
        return {
            **spread("time", [pair for pair, _ in rows], lambda ratio: f"{ratio:.2f}"),
            "share of allocation and waits": f"{(stages['regalloc'] + stages['waitcnt']) / stages.total():.1%}",
            "of our checks": f"{stages['check'] / stages.total():.1%}",
        }

    results = setup.each_module(measure)
    yield Table.by_row("`compile`, ours / `llc` and `ld.lld`", {t: summary(rows) for t, rows in results.items()})
    if setup.detail:
        rows = [
            [f"{target}/{pair.name}", sides(pair, milliseconds)] for target in results for pair, _ in results[target]
        ]
        yield Table("`compile` by module", [["module", "time"], *rows])
