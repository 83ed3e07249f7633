"""What an opcode is and does, beyond what LLVM's flags say."""

import re

from .opcodes import Opcode

# Variants of `gpu_isa::Kind`. The first pattern that matches the start of a name wins.
KINDS = [
    ("Copy", r"COPY$"),
    ("Move", r"(S_MOV_B32|S_MOV_B64|S_MOVK_I32|V_MOV_B32_e32|V_MOV_B32_e64|V_MOV_B64_e32|V_ACCVGPR_WRITE_B32_e64)$"),
    ("Move", r"(S|AV)_MOV_B\d+_IMM_PSEUDO|V_MOV_B64_PSEUDO|V_MOV_B16_t16_e(32|64)$"),
    ("ImplicitDef", r"IMPLICIT_DEF"),
    ("Kill", r"KILL"),
    ("Debug", r"DBG_"),
    ("InlineAssembly", r"INLINEASM$"),
    ("Bundle", r"BUNDLE"),
    ("SetInactive", r"V_SET_INACTIVE"),
    ("BranchIfNoLane", r"S_CBRANCH_EXECZ"),
    ("BranchIfAnyLane", r"S_CBRANCH_EXECNZ|SI_WATERFALL_LOOP"),
    ("NotLowered", r"G_|PHI|REG_SEQUENCE|(INSERT|EXTRACT)_SUBREG|SUBREG_TO_REG|STRICT_W[WQ]M"),
    ("NotLowered", r"SI_(IF|ELSE|LOOP|END_CF|IF_BREAK)$"),
    ("Foreign", r"INLINEASM_BR|WWM_COPY|SI_SPILL_S32_TO_VGPR|SI_RESTORE_S32_FROM_VGPR"),
    ("Foreign", r"SI_(WHOLE_WAVE_FUNC|CS_CHAIN|INIT_WHOLE_WAVE|SPILL_WWM)"),
    ("Call", r"SI_CALL|S_SWAPPC|S_CALL"),
]

# Variants of `gpu_isa::ExecEffect`, likewise.
EXEC_EFFECTS = [
    ("EntersWholeWave", r"ENTER_STRICT_W[WQ]M"),
    ("ExitsWholeWave", r"EXIT_STRICT_W[WQ]M"),
    ("SavesAndWidens", r"S_OR_SAVEEXEC_"),
    ("Inverts", r"S_(XOR|XNOR|NAND|NOR|ANDN2|ORN1|ORN2)_(SAVE|WR)EXEC_"),
    ("SavesAndChanges", r"S_\w+_SAVEEXEC_"),
    ("Changes", r"V_CMPX_|S_\w+_WREXEC_|SI_KILL"),
    ("WidensIfResult", r"S_OR_B|S_WQM_"),
    ("XorIfResult", r"S_XOR_B"),
    ("ComplementsIfResult", r"S_ANDN2_B|S_NOT_B"),
]

MATRIX = r"V_(MFMA|SMFMAC|WMMA|SWMMAC)_(?!LD_SCALE)"
TRANSPOSING_LOAD = r"(DS|GLOBAL)_\w+_TR\d*_"
WHOLE_WAVE = r"V_WRITELANE|V_SET_INACTIVE|WWM_COPY|SI_SPILL_WWM|SI_SPILL_S32_TO_VGPR"

# Flags of `gpu_isa::Flags` that LLVM does not have.
FLAGS = [
    ("READS_INACTIVE_LANES", rf"{MATRIX}|{TRANSPOSING_LOAD}|{WHOLE_WAVE}|SI_RESTORE_S32_FROM_VGPR"),
    ("READS_INACTIVE_LANES", r"V_READLANE|V_PERMLANE|DS_(B?PERMUTE|SWIZZLE)|V_\w+_(dpp|DPP)|V_INTERP_\w+_inreg"),
    ("WRITES_INACTIVE_LANES", rf"{MATRIX}|{TRANSPOSING_LOAD}|{WHOLE_WAVE}|L?DS_(PARAM|DIRECT)_LOAD"),
    ("INDEXED", r"[SV]_MOVREL|V_SWAPREL|S_SET_GPR_IDX_ON"),
    ("KEEPS_HALF", r"(GLOBAL|SCRATCH|FLAT|BUFFER)_LOAD_(SHORT|[SU]BYTE|FORMAT(?=_D16_HI))_D16(?!\w*_t16)"),
    ("KEEPS_HALF", r"DS_READ_[IU]\d+_D16"),
    ("MATRIX", MATRIX),
    ("TRUE16", r"\w+_t16|V_SWAP_B16"),
    ("FAKE16", r"\w+_fake16"),
]

# LLVM's names that do not turn into ours by writing them in capitals.
RENAMED = {
    "maybeAtomic": "",
    "FIXED_SIZE": "",
    "-": "",
    "mayLoad": "MAY_LOAD",
    "mayStore": "MAY_STORE",
    "sideEffects": "SIDE_EFFECTS",
    "DisableWQM": "DISABLE_WQM",
    "FPClamp": "FP_CLAMP",
    "IntClamp": "INT_CLAMP",
    "ClampLo": "CLAMP_LO",
    "ClampHi": "CLAMP_HI",
    "IsPacked": "PACKED",
    "D16Buf": "D16_BUFFER",
    "FlatGlobal": "GLOBAL",
    "FlatScratch": "SCRATCH",
    "FPDPRounding": "FP_DP_ROUNDING",
    "FPAtomic": "FP_ATOMIC",
    "IsMAI": "MAI",
    "IsDOT": "DOT",
    "IsAtomicNoRet": "ATOMIC_NO_RETURN",
    "IsAtomicRet": "ATOMIC_RETURN",
    "IsWMMA": "WMMA",
    "IsSWMMAC": "SWMMAC",
    "TiedSourceNotRead": "TIED_SOURCE_NOT_READ",
    "IsNeverUniform": "NEVER_UNIFORM",
}


def first_match(rows: list[tuple[str, str]], name: str, default: str) -> str:
    """The answer of the first row whose pattern matches the start of `name`."""
    return next((answer for answer, pattern in rows if re.match(pattern, name)), default)


def kind(opcode: Opcode) -> str:
    """A variant of `gpu_isa::Kind`."""
    return first_match(KINDS, opcode.name, "Terminator" if "terminator" in opcode.flags else "Plain")


def exec_effect(opcode: Opcode) -> str:
    """A variant of `gpu_isa::ExecEffect`."""
    return first_match(EXEC_EFFECTS, opcode.name, "OnlyIfResult")


def flags(opcode: Opcode) -> list[str]:
    """The names of the opcode's `gpu_isa::Flags`."""
    names = {RENAMED.get(flag, flag.upper()) for flag in opcode.flags} - {""}
    names.update(flag for flag, pattern in FLAGS if re.match(pattern, opcode.name))
    if opcode.name.startswith("V_DUAL"):
        names.add("VOPD")
    return sorted(names)


def mark_dual_halves(opcodes: list[Opcode]) -> None:
    """Flags the opcodes that can be half of a VOPD instruction, in their short and their long form."""
    by_stem: dict[str, list[Opcode]] = {}
    for opcode in opcodes:
        by_stem.setdefault(re.sub(r"_e(32|64)$", "", opcode.name), []).append(opcode)
    for dual in (opcode for opcode in opcodes if opcode.name.startswith("V_DUAL")):
        prefix = "VOPD3_" if "VOPD3" in dual.flags else "VOPD_"
        for side, half in zip("XY", dual.halves, strict=True):
            stem = re.sub(r"_e(32|64)$", "", half)
            # LLVM writes the plain logical operations as this one (AMDGPU::getBitOp2).
            others = ["V_AND_B32", "V_OR_B32", "V_XOR_B32", "V_XNOR_B32"] if stem == "V_BITOP3_B32" else []
            for opcode in (opcode for each in (stem, *others) for opcode in by_stem.get(each, [])):
                opcode.flags.add(prefix + side)
