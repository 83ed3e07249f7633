"""Wait states beside LLVM's: the time of the pass, and how much padding the finished code has."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from . import assembly, registers
from .llvm import HAZARDS, Llvm, repair
from .pass_time import LARGE_MODULE
from .processes import run
from .report import Pair, Table, sides, speedup, spread, times_faster, total
from .setup import Module, Setup

# The last of the passes that ours stands for.
DELAYS = "amdgpu-insert-delay-alu"
WAIT_STATES, VECTOR_NOPS, ALU_WAITS = "wait states of `s_nop`", "`v_nop`", "`s_wait_alu`"
KINDS = {"s_nop": WAIT_STATES, "v_nop": VECTOR_NOPS, "s_wait_alu": ALU_WAITS, "s_waitcnt_depctr": ALU_WAITS}

Figures = dict[str, Pair]


def our_pass(setup: Setup, module: Module) -> list[str | Path]:
    return [*setup.command("wait-states", module, Llvm(module).before_hazards(), "wait-states.mir")]


def time(setup: Setup) -> Iterator[Table]:
    def measure(module: Module) -> tuple[int, Pair]:
        ours, llvm = setup.measure(our_pass(setup, module), "wait_states"), Llvm(module)
        pair = Pair(module.name, ours.in_pass, llvm.pass_times(setup)["wait-states"])
        return assembly.count_instructions(llvm.straight()), pair

    def summary(rows: list[tuple[int, Pair]]) -> dict[str, object]:
        instructions, pairs = sum(count for count, _ in rows), [pair for _, pair in rows]
        return {
            "our ns an instruction": round(total(pairs).ours / instructions * 1e9),
            "LLVM's": round(total(pairs).peer / instructions * 1e9),
            **spread("pass", pairs, times_faster, [pair for count, pair in rows if count > LARGE_MODULE]),
        }

    results = setup.each_module(measure)
    title = "Wait states with banks, clauses and delays"
    yield Table.by_row(f"{title}: how many times faster than LLVM", {t: summary(r) for t, r in results.items()})
    if setup.detail:
        rows = [[f"{t}/{pair.name}", count, speedup(pair)] for t in results for count, pair in results[t]]
        yield Table(f"{title} by module", [["module", "instructions", "pass"], *rows])


def count(text: str) -> Counter[str]:
    """The padding of assembly or a disassembly by its kind, both plain and weighted by loop depth."""
    counts: Counter[str] = Counter()
    for weight, match in assembly.weighted_instructions(text):
        if kind := KINDS.get(match[1]):
            size = int(re.split(r"\s", match[2].strip())[0], 0) + 1 if kind == WAIT_STATES else 1
            counts.update({kind: size, f"{kind}, weighted": size * weight})
    return counts


def compare(module: Module, ours: Counter[str], peer: Counter[str], kinds: list[str]) -> Figures:
    return {kind: Pair(module.name, ours[kind], peer[kind]) for kind in kinds}


def tables(setup: Setup, title: str, results: Mapping[str, list[Figures]]) -> Iterator[Table]:
    def summary(rows: list[Figures]) -> dict[str, object]:
        totals = {kind: total(row[kind] for row in rows) for kind in rows[0]}
        return {kind: sides(pair) if pair.ours or pair.peer else "" for kind, pair in totals.items()}

    yield Table.by_row(f"{title}, ours / LLVM's", {target: summary(rows) for target, rows in results.items()})
    if setup.detail:
        modules = {f"{t}/{next(iter(row.values())).name}": summary([row]) for t in results for row in results[t]}
        yield Table.by_row(f"{title} by module", modules)


def on_llvms_code(setup: Setup) -> Iterator[Table]:
    """Our pass and LLVM's passes on the same MIR."""

    def measure(module: Module) -> Figures:
        llvm = Llvm(module)
        padded, finished = setup.our_file(module, "wait-states.mir"), setup.our_file(module, "wait-states.s")
        run([*our_pass(setup, module), "--verify"])
        repair(padded)
        run(llvm.llc(padded, finished, f"-start-after={DELAYS}"))
        kinds = [name for kind in (WAIT_STATES, VECTOR_NOPS, ALU_WAITS) for name in (kind, f"{kind}, weighted")]
        return compare(module, count(finished.read_text()), count(llvm.with_own_waits().read_text()), kinds)

    yield from tables(setup, f"Padding from the same MIR, from before `{HAZARDS}`", setup.each_module(measure))


def with_our_allocation(setup: Setup) -> Iterator[Table]:
    """The code object of `compile` beside straight llc's code. `s_nop` is left out, since it also fills gaps there."""

    def measure(module: Module) -> Figures:
        registers.compilation(setup, module)
        ours = count(run(["llvm-objdump-22", "--disassemble", setup.our_file(module, "hsaco")]).output)
        return compare(module, ours, count(Llvm(module).straight().read_text()), [VECTOR_NOPS, ALU_WAITS])

    yield from tables(setup, "Padding of `compile`, with our allocation", setup.each_module(measure))
