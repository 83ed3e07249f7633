"""Turns the members of LLVM's register classes into banks, widths, alignments and limits."""

import re

# The start of a register's name in LLVM, and its variant of `gpu_isa::Bank`. The first match wins.
BANKS = {
    "VGPR": "Vgpr",
    "AGPR": "Agpr",
    "SGPR_NULL": "Null",
    "SGPR": "Sgpr",
    "TTMP": "Ttmp",
    "VCC": "Vcc",
    "EXEC": "Exec",
    "M0": "M0",
    "SCC": "Scc",
    "MODE": "Mode",
    "FLAT_SCR": "FlatScratch",
    "XNACK_MASK": "XnackMask",
    "SRC_SHARED_BASE": "SharedBase",
    "SRC_SHARED_LIMIT": "SharedLimit",
    "SRC_PRIVATE_BASE": "PrivateBase",
    "SRC_PRIVATE_LIMIT": "PrivateLimit",
    "SRC_FLAT_SCRATCH_BASE": "FlatScratchBase",
    "SRC_POPS_EXITING_WAVE_ID": "PopsExitingWaveId",
    "SRC_VCCZ": "Vccz",
    "SRC_EXECZ": "Execz",
    "SRC_SCC": "SrcScc",
    "LDS_DIRECT": "LdsDirect",
    "ASYNCcnt": "AsyncCount",
    "TENSORcnt": "TensorCount",
    "PRIVATE_RSRC_REG": "PrivateResource",
    "SP_REG": "StackPointer",
    "FP_REG": "FramePointer",
}


def bank(register: str) -> str | None:
    """The bank of a register, unless only processors before gfx9 have it."""
    return next((found for start, found in BANKS.items() if register.startswith(start)), None)


def describe(members: list[str], bits: int) -> str:
    """The class's width in bits, the alignment and the limit of its vector registers, and its banks."""
    vectors = [[int(n) for n in re.findall(r"GPR(\d+)", name)] for name in members if name[0] in "VA" and "GPR" in name]
    alignment = 2 if vectors and all(numbers[0] % 2 == 0 for numbers in vectors) else 1
    limit = max((numbers[-1] + 1 for numbers in vectors), default=1024)
    banks = sorted({found for name in members if (found := bank(name))})
    return f"{bits} {alignment} {1 << (limit - 1).bit_length()} {','.join(banks)}"
