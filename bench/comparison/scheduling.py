"""The scheduler beside LLVM's: its time, the occupancy that it reaches, and its cycle model."""

import math
import os
import re
import statistics
from collections.abc import Iterator
from pathlib import Path

from . import assembly
from .llvm import LLC, Llvm
from .processes import Command, run
from .registers import compilation
from .report import Pair, Table, names, spread, times_faster
from .setup import Module, Setup

OTHER_ORDERS = [
    ("-amdgpu-sched-strategy=iterative-minreg",),
    ("-amdgpu-sched-strategy=iterative-maxocc",),
    ("-enable-misched=false",),
]
LOOP = re.compile(r"^(\.LBB\w+):[^\n]*\n((?:(?!\.LBB|; %bb\.)[^\n]*\n)*?)\s+s_cbranch_\w+ \1$", re.M)
# Neither model has a time for these, and both see the dependences that the waits stand for.
UNTIMED = re.compile(r"s_(wait|barrier|delay_alu|clause|nop|set_vgpr_msb|setprio|cbranch|swappc)")
SHORTEST_LOOP = 20
TRIPS = 10
# The targets that have the matrix instructions of the naive kernels.
NAIVE_TARGETS = ("gfx942", "gfx950", "gfx1201")


def model_cycles(kind: str, target: str, path: Path) -> Command:
    """The program of bench/schedule. MODEL_CYCLES may name a build of it."""
    built = os.environ.get("MODEL_CYCLES")
    manifest = Path(__file__).parent.parent / "schedule/Cargo.toml"
    program: Command = [built] if built else ["cargo", "run", "--release", "--quiet", "--manifest-path", manifest, "--"]
    return [*program, kind, target, path]


def time(setup: Setup) -> Iterator[Table]:
    """Over the modules that the pass changes. Its time includes the allocations by which it compares orders."""

    def measure(module: Module) -> Pair | None:
        figures = compilation(setup, module).statistics
        if not any(function["scheduled"] for function in figures["functions"]):
            return None
        return Pair(module.name, figures["pass_ns"]["schedule"] / 1e9, Llvm(module).pass_times(setup)["scheduling"])

    changed = {target: [pair for pair in pairs if pair] for target, pairs in setup.each_module(measure).items()}
    rows = {t: {"modules changed": len(p), **spread("pass", p, times_faster)} for t, p in changed.items() if p}
    if rows:
        yield Table.by_row("Scheduling: how many times faster than LLVM", rows)


def occupancy(setup: Setup) -> Iterator[Table]:
    """The kernels to which another of LLVM's orders gives more waves with no scratch, each compiled with `--waves`."""

    def measure(module: Module) -> list[tuple[str, bool]]:
        llvm = Llvm(module)
        default, best = assembly.read(llvm.straight()), dict[str, int]()
        for flags in OTHER_ORDERS:
            for name, function in assembly.read(llvm.compiled("other-order.s", module.path, *flags)).items():
                if not function.spill_traffic and function.occupancy > best.get(name, default[name].occupancy):
                    best[name] = function.occupancy
        results = []
        for waves in sorted(set(best.values())):
            command = setup.command("compile", module, module.path, "waves.s")
            run([*command, "--emit", "asm", "--waves", str(waves)])
            ours = assembly.read(setup.our_file(module, "waves.s"))
            reached = {name for name, it in ours.items() if it.occupancy >= waves and not it.spill_traffic}
            results += [(f"{module.name}:{name}", name in reached) for name in best if best[name] == waves]
        return results

    rows = {}
    for target, modules in setup.each_module(measure).items():
        kernels = [kernel for module in modules for kernel in module]
        rows[target] = {"kernels": len(kernels), "missed": names([name for name, reached in kernels if not reached])}
    yield Table.by_row("Occupancy that another of LLVM's orders reaches, under `--waves`", rows)


def loop_bodies(path: Path) -> list[str]:
    """The loops of one block."""
    bodies = []
    for _, body in LOOP.findall(path.read_text()):
        matches = (assembly.INSTRUCTION.match(line) for line in body.splitlines())
        lines = [(match[1] + match[2]).strip() for match in matches if match and not UNTIMED.match(match[1])]
        if len(lines) >= SHORTEST_LOOP and "@" not in "".join(lines):
            bodies.append("\n".join(lines))
    return bodies


def model(setup: Setup) -> Iterator[Table]:
    """The cycles of one trip for a lone wave, by our model and by llvm-mca."""

    def measure(module: Module) -> list[Pair]:
        bodies, path = loop_bodies(Llvm(module).straight()), setup.our_file(module, "loops.s")
        if not bodies:
            return []
        path.write_text("\n\n".join(bodies))
        ours = run(model_cycles("loops", module.target, path)).output.split()
        mca = ["llvm-mca-22", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={module.target}", f"-iterations={TRIPS}"]
        pairs = []
        for own, body in zip(ours, bodies, strict=True):
            path.write_text(body + "\n")
            report = run([*mca, "-all-views=false", "-summary-view", path]).output
            pairs.append(Pair(module.name, int(own), int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / TRIPS))
        return pairs

    rows = {}
    for target, modules in setup.each_module(measure).items():
        if loops := [pair for module in modules for pair in module]:
            rows[target] = {
                "loops": len(loops),
                "median": f"{statistics.median(pair.ratio for pair in loops):.3f}",
                **{
                    f"within {error:.0%}": f"{sum(abs(pair.ratio - 1) <= error for pair in loops) / len(loops):.0%}"
                    for error in (0.05, 0.2)
                },
                "lowest, highest": f"{min(p.ratio for p in loops):.2f}, {max(p.ratio for p in loops):.2f}",
            }
    yield Table.by_row("The cycle model on the corpus's loops, ours / llvm-mca's", rows)


def naive_order(setup: Setup) -> Iterator[Table]:
    """The GEMM and attention kernels of the back end's tests. llc is given the same instructions as MIR."""

    def measure(target: str) -> dict[str, dict[str, object]]:
        folder, rows = setup.our_folder / target / "naive", dict[str, dict[str, object]]()
        folder.mkdir(parents=True, exist_ok=True)
        for line in run(model_cycles("naive", target, folder)).output.splitlines():
            name, cycles, waves, reloads, awaited = line.split()
            source, output = folder / f"{name}.mir", folder / f"{name}.s"
            run([LLC, f"-mcpu={target}", "-start-before=twoaddressinstruction", source, "-o", output])
            peer_waves = int(re.findall(r"; Occupancy: (\d+)", output.read_text())[0])
            busy, stalled = map(int, run(model_cycles("finished", target, output)).output.split()[1:])
            rows[f"{target} {name}"] = {
                "cycles": f"{int(cycles) / (busy + math.ceil(stalled / peer_waves)):.3f}",
                "waves": f"{waves} / {peer_waves}",
                "our reloads waited for at once": f"{awaited} of {reloads}",
            }
        return rows

    results = setup.each({target: target for target in NAIVE_TARGETS if target in setup.targets}, measure)
    if rows := {name: row for rows in results.values() for name, row in rows.items()}:
        yield Table.by_row("Kernels that are built in naive order: the model's cycles, ours / LLVM's", rows)
