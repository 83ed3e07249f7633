"""Where LLVM 22 is wrong or silent. Each entry names its source."""

import re

from .llvm import Mode
from .opcodes import Opcode

# These write their result before they have read all of their sources.
EARLY_CLOBBERS = [
    r"V_CVT_SCALEF32_2XPK16_",  # LLVM main, VOP3Instructions.td
    r"V_CVT_SCALE_PK8_\w+_FP4",  # CDNA5 manual, 7.6.3
    r"DS_ORDERED_COUNT",  # RDNA3 manual, 13.4.1
]


def added(mode: Mode) -> list[Opcode]:
    """Pseudos that only LLVM main has (SIInstructions.td). Their operands changed over time, so any are allowed."""
    flags = {"SALU", "sideEffects", "variadic"}
    return [Opcode(name, mode, [], set(flags), [], [], None) for name in ("ASYNCMARK", "WAIT_ASYNCMARK")]


def is_kept(opcode: Opcode) -> bool:
    """LLVM maps gfx10's interpolation to an unrelated instruction of gfx11 that has the same name."""
    return not (opcode.name == "V_INTERP_P2_F32_e64" and opcode.mode.generation >= 11)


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

    # Image instructions have classes without the alignment that SIInstrInfo::verifyInstruction demands of them.
    if "MIMG" in opcode.flags and opcode.mode.generation == 9:
        for operand in opcode.operands:
            if re.fullmatch(r"(VReg|AV)_\d\d+", operand.get("class", "")) and operand["bits"] > 32:
                operand["class"] += "_Align2"
