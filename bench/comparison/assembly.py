"""Figures of finished AMD assembly, as llc prints it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

FUNCTION = re.compile(r'^"?([\w.$]+)"?: +; @[^\n]*\n(.*?)^\.Lfunc_end(.*?)(?=; -- Begin function|\Z)', re.M | re.S)
INSTRUCTION = re.compile(r"\s+([a-z]+_\w+)([^;]*)(.*)")
SCRATCH_WIDTH = re.compile(r"(?:scratch|buffer)_\w+?_(?:dwordx(\d)|(dword)|[bui](\d+))")
LOOP_WEIGHT, DEEPEST_LOOP = 8, 3


@dataclass
class Function:
    """One function. Waits, drains and scratch traffic are weighted by loop depth."""

    instructions: int = 0
    waits: int = 0
    drains: int = 0
    spill_traffic: int = 0
    # The rest is known of kernels only.
    vgprs: int = 0
    occupancy: int = 0


def wait_counts(mnemonic: str, operands: str) -> list[int]:
    """The counts that a memory wait asks for. s_wait_alu and s_waitcnt_depctr guard a pipeline, and are none."""
    if mnemonic == "s_waitcnt":
        return [int(count) for count in re.findall(r"\((\d+)\)", operands)]
    if re.fullmatch(r"s_waitcnt_\w+cnt", mnemonic):
        return [int(operands.rpartition(",")[2], 0)]
    if not re.fullmatch(r"s_wait_\w+cnt", mnemonic):
        return []
    value = int(operands, 0)
    return [value >> 8, value & 255] if mnemonic.count("cnt") == 2 else [value]


def scratch_bytes(mnemonic: str) -> int:
    """The width of a spill or a reload. Without flat scratch, as on gfx90a and gfx1030, it is a buffer instruction."""
    if not mnemonic.startswith(("scratch_", "buffer_")):
        return 0
    width = SCRATCH_WIDTH.match(mnemonic)
    if not width:
        return 2
    return int(width[3]) // 8 if width[3] else 4 * int(width[1] or 1)


def weighted_instructions(text: str) -> Iterator[tuple[int, re.Match[str]]]:
    """Each match of INSTRUCTION, with the weight of its loop depth."""
    weight = 1
    for line in text.splitlines():
        if line.startswith((".LBB", "; %bb.")):
            weight = 1
        if depth := re.search(r"(?:Loop Header: |in Loop: Header=\w+ )Depth=(\d+)", line):
            weight = LOOP_WEIGHT ** min(int(depth[1]), DEEPEST_LOOP)
        elif match := INSTRUCTION.match(line):
            yield weight, match


def measure_body(body: str) -> Function:
    # llc marks a spill or a reload with a comment, which for the members of a clause stands on `s_clause`.
    function, marked = Function(), 0
    for weight, match in weighted_instructions(body):
        counts = wait_counts(match[1], match[2])
        function.instructions += 1
        function.waits += weight * bool(counts)
        function.drains += weight * (0 in counts)
        if re.search(r"-byte (Folded )?(Spill|Reload)", match[3]):
            marked = int(match[2], 0) % 64 + 2 if match[1] == "s_clause" else 1
        function.spill_traffic += weight * scratch_bytes(match[1]) * (marked > 0)
        marked -= 1
    return function


def occupancy(comment: str, vgprs: int, sgprs: int) -> int:
    """The value of `; Occupancy:`, which is an expression if a callee comes after its caller."""
    if comment.isdigit():
        return int(comment)
    most, granule, file, generation, by_launch = map(int, re.findall(r"\d+", comment)[:5])
    by_vgprs = file // (max(-(-vgprs // granule), 1) * granule)
    by_sgprs = 7 if generation <= 8 and sgprs > 100 else most
    return max(min(most, by_launch, by_vgprs, by_sgprs), 1)


def read(path: Path) -> dict[str, Function]:
    """Every function of the file, by name."""
    code, _, metadata = path.read_text().partition(".amdgpu_metadata")
    entries = [dict(re.findall(r"^    \.(\w+): +(\S+)$", entry, re.M)) for entry in metadata.split("\n  - ")]
    kernels = {entry["name"]: entry for entry in entries if "name" in entry}
    functions = {}
    for name, body, notes in FUNCTION.findall(code):
        function = functions[name] = measure_body(body)
        if (kernel := kernels.get(name)) and (comment := re.search(r"; Occupancy: (.*)", notes)):
            function.vgprs = int(kernel["vgpr_count"])
            function.occupancy = occupancy(comment[1], function.vgprs, int(kernel["sgpr_count"]))
    return functions


def count_instructions(path: Path) -> int:
    return sum(bool(INSTRUCTION.match(line)) for line in path.read_text().partition(".amdgpu_metadata")[0].splitlines())
