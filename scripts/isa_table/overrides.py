"""Where LLVM 22 is wrong or silent. Each entry names its source."""

import re

from .llvm import Mode
from .opcodes import Opcode

# These write their result before they have read all of their sources.
EARLY_CLOBBERS = [
    r"V_CVT_SCALEF32_2XPK16_",  # LLVM main, pull request 188809
    r"V_CVT_SCALE_PK",  # CDNA5 manual, 7.6.3; LLVM 22 misses the forms that read FP4
    r"DS_ORDERED_COUNT",  # RDNA3 manual, 13.4.1
]

# By processor, opcodes that LLVM's disassembler takes although the hardware has no such instruction.
ABSENT = {
    # llvm-mc refuses the dual dot products. It takes RDNA4's shapes of WMMA and SWMMAC, which the CDNA5 manual does not
    # list and llc does not select.
    "gfx1250": r"V_DUAL_.*DOT2C|V_WMMA_\w+_16X16X(16|32_IU4)_|V_SWMMAC_\w+_16X16X(32|64_IU4)_",
    # The manuals have subvector execution only up to RDNA2.
    "gfx1100": r"S_SUBVECTOR_LOOP_",
    "gfx1150": r"S_SUBVECTOR_LOOP_",
}


def added(mode: Mode) -> list[Opcode]:
    """Pseudos that only LLVM main has (SIInstructions.td). Their operands changed over time, so any are allowed."""
    flags = {"SALU", "sideEffects", "variadic"}
    return [Opcode(name, mode, [], set(flags), [], [], None) for name in ("ASYNCMARK", "WAIT_ASYNCMARK")]


def exists(opcode: Opcode) -> bool:
    """Whether its processor has it. The disassembler also takes stores with TFE, which llvm-mc refuses."""
    absent = ABSENT.get(opcode.mode.processor)
    return not (absent and re.match(absent, opcode.name)) and not re.match(r"BUFFER_STORE_\w+_TFE", opcode.name)


def correct(opcode: Opcode) -> None:
    """Applies the corrections that concern `opcode`."""
    name = opcode.name

    if any(re.match(pattern, name) for pattern in EARLY_CLOBBERS):
        opcode.operands[0]["early_clobber"] = True

    # A copy into LDS counts on vmcnt alone (LLVM main, FLATInstructions.td).
    if re.match(r"(GLOBAL|SCRATCH)_LOAD_LDS_", name):
        opcode.flags.discard("LGKM_CNT")

    # The scheduling model chooses by the format operands, which the name repeats (SISchedule.td; the CDNA4 manual's
    # table of MFMA instructions has the same passes).
    if match := re.match(r"V_MFMA_.*F32_(16|32)X.*F8F6F4_(f\d_f\d)", name):
        opcode.latency = int(match[1]) // (2 if "f8" in match[2] else 4)

    # Many classes lack the alignment that SIInstrInfo::verifyInstruction and the assembler demand on these processors.
    is_aligned = opcode.mode.generation == 9 or opcode.mode.processor == "gfx1250"
    if is_aligned and (opcode.real or opcode.halves) and not re.search(r"_TR6_|_TR_B6", name):
        for operand in opcode.operands:
            if re.fullmatch(r"([AV]Reg|AV|VS)_\d+", operand.get("class", "")) and operand["bits"] > 32:
                operand["class"] += "_Align2"

    if not opcode.real:
        return

    # The map from pseudos picks a second encoding of scalar loads with an SGPR offset. llvm-mc writes the first.
    if "_alt_" in opcode.real["opcode"]:
        opcode.real, opcode.alternatives = opcode.alternatives[0], [opcode.real]

    # These pseudos have a scalar class for a VGPR, or refuse a literal that llvm-mc takes (VOP1Instructions.td and
    # VOP2Instructions.td).
    if re.match(r"V_MOVREL\w+_dpp$|V_WRITELANE", name):
        for operand, real in zip(opcode.operands, opcode.real["operands"], strict=True):
            operand.update({key: real[key] for key in ("class", "bits", "type") if key in real})

    # The printer leaves out the suffix of an instruction without operands, so that it reads back as the short one.
    suffix = re.fullmatch(r"V_(?:NOP|CLREXCP|PIPEFLUSH)(_e64|_sdwa)", name)
    if suffix and not opcode.real["mnemonic"].endswith(suffix[1]):
        opcode.real["mnemonic"] += suffix[1]
