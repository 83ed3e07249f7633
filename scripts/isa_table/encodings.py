"""Where an opcode's operands lie in its bytes, and which opcode bytes and text stand for when several fit."""

import itertools
import re
from dataclasses import dataclass

from . import syntax
from .llvm import Dump, Json
from .opcodes import Opcode

# Operands that repeat what the sources' modifiers say, or that only LLVM's passes read.
WITHOUT_BITS = {"op_sel", "op_sel_hi", "neg_lo", "neg_hi", "swz"}
# The bit of an SDWA comparison that selects an SGPR instead of VCC, as a field of the value that stands for VCC.
SDWA_VCC = [11, 47, 1]

Fields = list[list[int]]


@dataclass
class Encoding:
    """One way to write an opcode as bytes."""

    mnemonic: str
    first_word: int
    layout: str
    # Of the opcodes that fit some bytes or text, the one with the lowest digit is chosen. One with `-` is never
    # chosen, and `other` marks a second encoding, which is only ever decoded.
    rank: str


def covered(fields: Fields) -> int:
    """The bits of the instruction that `fields` cover."""
    bits = 0
    for _, to, width in fields:
        bits |= (1 << width) - 1 << to
    return bits


def fields_of(operand: Json, real: Json) -> Fields:
    """The operand's fields, with those that setting one bit of a register's number does not reveal."""
    fields: Fields = operand["fields"]
    if operand["type"] == "sdwa_dst":
        return [*fields, SDWA_VCC]
    if operand["def"] and operand.get("bits") == 16 and fields and all(start < 10 for start, _, _ in fields):
        # LLVM leaves the half of this result to bit 3 of the first source's modifiers.
        modifiers = next(each["fields"] for each in real["operands"] if each["name"] == "src0_modifiers")
        return fields + [[10, to + 3 - start, 1] for start, to, width in modifiers if start <= 3 < start + width]
    return fields


def without(fields: Fields, bits: int) -> Fields:
    """The parts of `fields` that hold none of the value's `bits`."""
    kept = []
    for start, to, width in fields:
        for is_dropped, run in itertools.groupby(range(start, start + width), lambda bit: bits >> bit & 1):
            first, *more = run
            kept += [] if is_dropped else [[first, to + first - start, 1 + len(more)]]
    return kept


def has_returning_twin(opcode: Opcode) -> bool:
    """Whether it is an atomic for which the opcode decides whether it returns. An image's cache policy does that."""
    return "ATOMIC_" in opcode.name and not opcode.name.startswith("IMAGE_")


def unusable_bits(opcode: Opcode, index: int) -> int:
    """The bits of an operand's value that LLVM's encoder has a place for, but that must stay clear."""
    operand, mode = opcode.operands[index], opcode.mode
    name, pieces = operand["name"], syntax.pieces(opcode)
    if "class" in operand:
        return int(not operand["class"].startswith("A")) << 9 | int(operand["bits"] != 16) << 10
    if name.endswith("_modifiers"):
        return ~syntax.modifier_bits(pieces, name, index)
    if name == "gds":
        # CDNA has no global data share. Elsewhere it takes its bounds from M0, so the opcode must read that.
        return -(mode.generation == 9 or "M0" not in opcode.reads)
    if name == "cpol" and f"modifier({index})" not in pieces:
        return -1
    if name == "cpol":
        # The lowest bit makes an atomic return a value, which is another opcode. `nv` and `scale_offset` are gfx1250's.
        return has_returning_twin(opcode) | 0x820 * (mode.processor == "gfx1200")
    return 0


def register_codec(opcode: Opcode, index: int, fields: Fields) -> str:
    """The codec of a register. One without bits repeats another operand."""
    operand = opcode.operands[index]
    if fields:
        is_dual_y = operand["name"] == "vdstY" and "VOPD3" not in opcode.flags
        return "other_parity" if is_dual_y else "sdwa_mask" if operand["type"] == "sdwa_dst" else "register"
    tied = [other for other, each in enumerate(opcode.operands) if each.get("tied_to") == index]
    return f"same_as({tied[0] if tied else operand.get('tied_to', int(operand['name'] == 'src2Y'))})"


def offset_codec(opcode: Opcode, fields: Fields) -> tuple[str, Fields]:
    """The codec of an offset. Where others of its format may be negative and it may not, its top bit stays clear."""
    flags, is_gfx12 = opcode.flags, opcode.mode.generation >= 12
    if "SMRD" in flags:
        is_signed = "BUFFER" not in opcode.name
    elif "FLAT" in flags:
        is_signed = is_gfx12 or bool(flags & {"FlatGlobal", "FlatScratch"})
    elif "DS" in flags or not is_gfx12:
        return "unsigned(0)", fields
    else:
        is_signed = False
    return ("signed", fields) if is_signed else ("unsigned(0)", without(fields, 1 << covered(fields).bit_count() - 1))


def number_codec(opcode: Opcode, index: int, fields: Fields) -> tuple[str, Fields]:
    """The codec of an operand that is never a register, and its fields. `unsigned` has the bits that are always set."""
    name, kind = opcode.operands[index]["name"], opcode.operands[index]["type"]
    if name in WITHOUT_BITS:
        return "ignored", []
    if name == "immX":
        return f"same_as({[each['name'] for each in opcode.operands].index('imm')})", []
    if kind == "barrier":
        return "barrier", fields
    if name.endswith("_modifiers"):
        return "modifiers", fields
    if name == "offset":
        return offset_codec(opcode, fields)
    if name in ("simm16", "imm") or kind == "label":
        is_signed = kind in ("label", "k32", "k64") or name == "imm" and kind != "k16"
        return (
            f"either({str(is_signed or bool(re.match(r'S_[A-Z]+K_(.._)?I32|S_BARRIER_WAIT', opcode.name))).lower()})",
            fields,
        )
    if name == "fi" and "dpp8" in opcode.name:
        return "unsigned(0xe8)", without(fields, ~3)
    returns = name == "cpol" and has_returning_twin(opcode) and opcode.operands[0]["def"]
    return f"unsigned({int(returns or (name == 'a16' and '_a16' in opcode.name))})", fields


def rule(opcode: Opcode, mnemonic: str) -> str:
    """A variant of the library's `Rule`: how the widths of registers follow from other operands."""
    if "F8F6F4" in opcode.name:
        return "formats"
    if not any(operand["name"] == "dmask" for operand in opcode.operands):
        return "none"
    words = set(mnemonic.split("_"))
    extra = len(words & {"o", "b", "c"})
    gradient_bits = 0 if not words & {"d", "cd"} else 16 if "g16" in words else 32
    has_level, has_coordinates = bool(words & {"l", "cl", "mip", "resinfo"}), "resinfo" not in words
    return f"image({extra},{gradient_bits},{has_coordinates},{has_level})".lower()


def encoding(opcode: Opcode, real: Json, dump: Dump, rank: str) -> Encoding:
    """How `real` encodes `opcode`."""
    base, ignored, slots = int(real["base"], 16), int(real["ignored"], 16), []
    # Bits seemed not to matter if only a twin has operands for them: the disassembler's choice, or true16's. Those of
    # the addresses that an image instruction does not use really do not matter.
    for twin in (real["decodes_as"], real["opcode"].replace("_fake16", "_t16")):
        for operand in dump.reals.get(twin, real)["operands"]:
            if not (opcode.name.startswith("IMAGE_") and operand["name"].startswith("vaddr")):
                ignored &= ~covered(operand["fields"])
    if "_nortn" in opcode.name:
        # A sample without a result has 0 where others name theirs.
        ignored &= ~(0xFF << (32 if opcode.mode.generation >= 12 else 40))
    for index, operand in enumerate(real["operands"]):
        fields = without(fields_of(operand, real), unusable_bits(opcode, index))
        if "class" in operand:
            codec = register_codec(opcode, index, fields)
        else:
            codec, fields = number_codec(opcode, index, fields)
        if codec == "unsigned(0xe8)":
            base |= 0xE8 << fields[0][1]
        slots.append(":".join([codec, *(f"{start}>{to}/{width}" for start, to, width in fields)]))
    layout = " ".join([str(real["size"]), f"{base >> 32:x}", f"{ignored:x}", rule(opcode, real["mnemonic"]), *slots])
    # A VOPD instruction has two mnemonics.
    mnemonic = "::".join([real["mnemonic"], *re.findall(r":: (\w+)", real["examples"][0])])
    return Encoding(mnemonic, base & 0xFFFFFFFF, layout, rank)


def rank(opcode: Opcode, real: Json, dump: Dump) -> str:
    """Prefers what LLVM's disassembler gives, the plainest scalar load, and LDS instructions that do not read M0."""
    if "_nortn" in opcode.name:
        # Its bytes are also those of a sample into v0, and it is safer to assume a write.
        return "2"
    if opcode.name.startswith("IMAGE_"):
        # Before gfx10 nothing says how many addresses there are, and LLVM shows the fewest.
        address = re.compile(r"_V\d+_(V\d+)")
        return "0" if address.findall(opcode.name) == address.findall(real["decodes_as"]) else "1"
    if "SMRD" in opcode.flags:
        return "2" if "_SGPR_IMM" in opcode.name else "1" if "_SGPR" in opcode.name else "0"
    if "DS" in opcode.flags:
        return "1" if "M0" in opcode.reads else "0"
    return str((real["decodes_as"] != real["opcode"]) + 2 * (not real.get("is_default", True)))


def plainness(opcode: Opcode) -> tuple[bool, int, int, int]:
    """Orders opcodes with the same bytes and text. The first claims the least about the instruction."""
    constraints = sum(("tied_to" in operand) + ("early_clobber" in operand) for operand in opcode.operands)
    is_old_buffer = opcode.mode.generation >= 12 and "BUFFER_" in opcode.name and "_VBUFFER" not in opcode.name
    return is_old_buffer, len(opcode.reads + opcode.writes), constraints, len(opcode.name)


def of_all(opcodes: list[Opcode], dump: Dump) -> dict[str, list[Encoding]]:
    """The encodings of each opcode that has any. The first is the one that is written."""
    found, taken = {}, set()
    for opcode in sorted(opcodes, key=plainness):
        if not opcode.real:
            continue
        first = encoding(opcode, opcode.real, dump, rank(opcode, opcode.real, dump))
        identity = (first.first_word, first.layout, tuple(operand.get("class") for operand in opcode.operands))
        found[opcode.name] = [first]
        if identity in taken:
            first.rank = "-"
            continue
        taken.add(identity)
        for other in (encoding(opcode, real, dump, "other") for real in opcode.alternatives):
            if (other.first_word, other.layout) != identity[:2]:
                found[opcode.name].append(other)
    return found
