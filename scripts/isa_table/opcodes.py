"""Chooses the opcodes that can stand in MIR for a mode, and pairs each with the real opcode that encodes it."""

import copy
import re
from collections import defaultdict
from dataclasses import dataclass, field

from .llvm import Dump, Json, Mode

ENCODED_FORMATS = {"MUBUF", "MTBUF", "DS", "FLAT", "SMRD", "VOP1", "VOP2", "VOP3", "VOPC", "DPP", "SDWA", "VINTRP"}
# Pseudos that carry the flags of a format although a later pass replaces them.
EXPANDED = re.compile(r"SI_|.*_PSEUDO|V_MOV_B32_indirect|V_INDIRECT|V_SET_INACTIVE")


@dataclass
class Opcode:
    """One MIR opcode in one mode."""

    name: str
    mode: Mode
    operands: list[Json]
    flags: set[str]
    reads: list[str]
    writes: list[str]
    latency: int | None
    # The real opcode that encodes it, if it has one.
    real: Json | None = None
    # The two opcodes of a VOPD instruction, or those of a `_t16` memory pseudo for a low and for a high half.
    halves: list[str] = field(default_factory=list)
    # The opcode that does the same with its first two sources swapped, or `self`.
    commuted: str | None = None
    # Real opcodes with other bits that mean the same.
    alternatives: list[Json] = field(default_factory=list)


def from_row(row: Json, mode: Mode, real: Json | None) -> Opcode:
    """The opcode that `row` of the probe describes. Flags come from the pseudo, because real opcodes overstate them."""
    operands = [copy.copy(operand) for operand in row["operands"]]
    if real and real is not row:
        # From gfx10 on, DPP instructions have a last operand that MIR leaves out.
        operands += map(copy.copy, real["operands"][len(operands) :])
    flags, halves = set(row["flags"]), row.get("halves", [])
    if dual := re.fullmatch(r"V_DUAL_(\w+)_X_(\w+?)(?:_e96)?_gfx\d+", row["opcode"]):
        halves = ["V_" + half.replace("BITOP2", "BITOP3") for half in dual.groups()]
    # The first source of DPP comes from another lane, so it cannot trade places with the second.
    commuted = row.get("commuted", "self") if "commutable" in flags and "DPP" not in flags and not dual else None
    facts = (row["uses"], row["defs"], row["latency"])
    return Opcode(row["opcode"], mode, operands, flags, *facts, real, halves, commuted)


def is_for(row: Json, mode: Mode) -> bool:
    """Whether the opcode suits `mode`. LLVM's map from pseudos to real opcodes also answers for some that do not."""
    name = row["opcode"]
    # In wave32, a class of AGPRs that depends on the mode is missing.
    classes = (operand.get("class", "AReg" if "class_by_mode" in operand else "") for operand in row["operands"])
    uses_agprs = any(each.startswith(("AGPR", "AReg")) for each in classes)
    other_wave_size = ("_w32" if mode.wave_size == 64 else "_w64") in name
    return not (
        (uses_agprs and mode.generation != 9)
        or other_wave_size
        or "_gfx80" in name
        or ("_VBUFFER" in name and mode.generation < 12)
        or (name.startswith("V_DUAL") and mode.wave_size == 64)
    )


def is_expanded_later(row: Json, dump: Dump) -> bool:
    """Whether a pseudo that maps to no real opcode is one that a pass replaces, and not one that no processor has."""
    if "halves" in row:
        return dump.mode.generation >= 11 and dump.pseudos[row["halves"][0]]["real"] in dump.reals
    if row["opcode"].startswith("V_FMA_MIX_"):
        return dump.mode.generation >= 11
    return bool(EXPANDED.match(row["opcode"])) or not ENCODED_FORMATS.intersection(row["flags"])


def has_same_operands(pseudo: Json, real: Json) -> bool:
    """Whether the operands of `real` are those of `pseudo`. LLVM's map pairs a few that only share a name."""
    pairs = zip(pseudo["operands"], real["operands"], strict=False)
    return all(("class" in a) == ("class" in b) for a, b in pairs) and len(pseudo["operands"]) <= len(real["operands"])


def stem(real: Json) -> str:
    """A real opcode's name without what tells its encodings apart."""
    return re.sub(r"(_alt)?_(vi|gfx\d+a?)(_format)?$", "", real["opcode"])


def choose(dump: Dump) -> list[Opcode]:
    """Every opcode of the mode."""
    opcodes = []
    for name, row in dump.pseudos.items():
        real = dump.reals.get(row["real"])
        if not is_for(row, dump.mode):
            continue
        if real and has_same_operands(row, real):
            opcodes.append(from_row(row, dump.mode, real))
        elif (real and "DPP" in row["flags"]) or (row["real"] == name and is_expanded_later(row, dump)):
            opcodes.append(from_row(row, dump.mode, None))

    by_stem = defaultdict(list)
    for opcode in opcodes:
        if opcode.real:
            by_stem[stem(opcode.real)].append(opcode)
    mapped = {opcode.real["opcode"] for opcode in opcodes if opcode.real}
    for name, row in dump.reals.items():
        # The assembler has copies that spell out VCC for one wavefront size.
        if name in mapped or not is_for(row, dump.mode) or re.search(r"_(dpp8?|sdwa)_w(32|64)_", name):
            continue
        if stem(row) not in by_stem:
            # It stands in MIR itself, or only assembly has it: images, VOPD and some of DPP.
            opcodes.append(from_row(row, dump.mode, row))
        for opcode in by_stem.get(stem(row), []):
            opcode.alternatives.append(row)
    return opcodes
