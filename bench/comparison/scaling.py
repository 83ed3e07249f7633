"""What an instruction costs in a large function beside one a tenth of its size, on generated MIR."""

import random
from collections.abc import Callable, Iterator

from .processes import peak_bytes
from .report import Table
from .setup import Module, Setup

BLOCK_LENGTH = 40
LIVE_VALUES = 48

# The lines of one step of a function, from its number and a source of randomness.
Step = Callable[[int, random.Random], list[str]]


def load(result: str, address: str, base: str) -> str:
    return f"{result} = GLOBAL_LOAD_DWORD_SADDR {base}, {address}, 0, 0, implicit $exec :: (load (s32), addrspace 1)"


def allocated_step(_: int, dice: random.Random) -> list[str]:
    loaded, local, result, first, second = (f"$vgpr{n}" for n in dice.sample(range(1, LIVE_VALUES), 5))
    return [
        load(loaded, "$vgpr0", "$sgpr0_sgpr1"),
        f"{local} = DS_READ_B32_gfx9 $vgpr0, 0, 0, implicit $exec :: (load (s32), addrspace 3)",
        f"{result} = V_XOR_B32_e32 {first}, {second}, implicit $exec",
        f"{first} = V_AND_B32_e32 {result}, {second}, implicit $exec",
    ]


def virtual_step(live_values: int) -> Step:
    """Steps whose results are each read for the last time `live_values` steps later."""

    def step(number: int, dice: random.Random) -> list[str]:
        def earlier(distance: int) -> str:
            return f"%{4 * (number - distance) + 5}" if distance <= number else "%1"

        a, b, c, result = (f"%{4 * number + offset}" for offset in (2, 3, 4, 5))
        return [
            load(f"{a}:vgpr_32", "%1", "%0"),
            f"{b}:vgpr_32 = V_XOR_B32_e32 {a}, {earlier(live_values)}, implicit $exec",
            f"{c}:vgpr_32 = V_AND_B32_e32 {b}, {earlier(dice.randrange(1, live_values))}, implicit $exec",
            f"{result}:vgpr_32 = V_OR_B32_e32 {c}, {earlier(1)}, implicit $exec",
        ]

    return step


def function(instructions: int, many_blocks: bool, prologue: list[str], step: Step) -> str:
    """A kernel of one block, or of many, of which every fourth is a loop."""
    dice = random.Random(1)
    lines = ["---", "name: large", "tracksRegLiveness: true", "machineFunctionInfo:", "  isEntryFunction: true"]
    lines += ["  stackPtrOffsetReg: '$sgpr32'", "body: |", "  bb.0:", "    liveins: $sgpr0_sgpr1, $vgpr0"]
    lines += [f"    {line}" for line in prologue]
    block = 0
    for number in range(instructions // 4):
        if many_blocks and number % (BLOCK_LENGTH // 4) == 0:
            if block % 4 == 3:
                lines.append(f"    S_CBRANCH_SCC1 %bb.{block}, implicit undef $scc")
            block += 1
            lines.append(f"  bb.{block}:")
        lines += [f"    {line}" for line in step(number, dice)]
    return "\n".join([*lines, "    S_ENDPGM 0", "...", ""])


def growth(setup: Setup, subcommand: str, small: int, prologue: list[str], steps: dict[str, Step]) -> Iterator[Table]:
    rows: dict[str, dict[str, object]] = {}
    shapes = [(name, step, blocks) for name, step in steps.items() for blocks in (True, False)]
    for target, (name, step, many_blocks) in ((target, shape) for target in setup.targets for shape in shapes):
        module = Module(target, "large", setup.our_folder / "large.mir", setup.our_folder)
        command = setup.command(subcommand, module, module.path, "mir")
        costs = []
        for size in (small, 10 * small):
            module.path.write_text(function(size, many_blocks, prologue, step))
            ours = setup.measure(command, subcommand)
            costs.append((ours.in_pass * 1e9 / size, ours.command * 1e9 / size, peak_bytes(command) / size))
        shape = f"{name}{'many blocks' if many_blocks else 'one block'}"
        for figure, before, after in zip(("pass, ns", "command, ns", "memory, bytes"), *costs, strict=True):
            rows.setdefault(f"{target}, {shape}", {})[figure] = f"{after:,.0f} / {before:,.0f} = {after / before:.2f}"
    yield Table.by_row(f"`{subcommand}` for each instruction, at {10 * small:,} / {small:,} instructions", rows)


def waits(setup: Setup) -> Iterator[Table]:
    return growth(setup, "waitcnt", 100_000, [], {"": allocated_step})


def allocation(setup: Setup) -> Iterator[Table]:
    prologue = ["%0:sgpr_64 = COPY $sgpr0_sgpr1", "%1:vgpr_32 = COPY $vgpr0"]
    steps = {"fits, ": virtual_step(LIVE_VALUES), "spills, ": virtual_step(6 * LIVE_VALUES)}
    return growth(setup, "regalloc", 50_000, prologue, steps)
