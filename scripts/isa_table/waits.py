"""The wait class of each opcode: a variant of `gpu_targets::waits::Operation`."""

import re

from .opcodes import Opcode

# What the flags do not tell. The first pattern that matches the start of a name wins.
BY_NAME = [
    ("Meta", r"BUNDLE|ANNOTATION_LABEL|MEMBARRIER|ARITH_FENCE|FAKE_USE|SI_MASKED_UNREACHABLE"),
    ("InlineAssembly", r"INLINEASM"),
    ("Mark", r"ASYNCMARK"),
    ("WaitForMarks", r"WAIT_ASYNCMARK"),
    ("OtherValu", r"COPY$"),
    ("SoftWait", r"S_WAIT.*_soft"),
    ("LdsCopyFence", r"S_WAITCNT_lds_direct"),
    ("Wait", r"S_WAITCNT|S_WAIT_\w*CNT$|S_WAIT_IDLE"),
    ("ScalarLoad", r"S_(BUFFER_|SCRATCH_)?LOAD_"),
    ("ScalarStore", r"S_(BUFFER_|SCRATCH_)?(STORE|ATOMIC)_"),
    ("ScalarWriteBack", r"S_DCACHE_WB$"),
    ("ScalarCache", r"S_DCACHE_|S_ATC_PROBE|S_GL1_INV"),
    ("ScalarPrefetch", r"S_(BUFFER_)?PREFETCH_"),
    ("ScalarQuery", r"S_MEMTIME|S_MEMREALTIME|S_GET_BARRIER_STATE|S_GET_WAVEID_IN_WORKGROUP"),
    ("Message", r"S_SENDMSG"),
    ("ModeAccess", r"S_[GS]ETREG_|S_TRAP"),
    ("SleepForever", r"S_(MONITOR_)?SLEEP$"),
    ("BarrierSignalFirst", r"S_BARRIER_SIGNAL_ISFIRST"),
    ("BarrierSignal", r"S_BARRIER_SIGNAL"),
    ("BarrierLeave", r"S_BARRIER_LEAVE"),
    ("BarrierWait", r"S_BARRIER_WAIT"),
    ("BranchOnVccz", r"S_CBRANCH_VCC"),
    ("Branch", r"S_BRANCH|S_CBRANCH_(SCC|EXEC|CDBG)|S_SUBVECTOR_LOOP"),
    ("ReturnToEpilog", r"SI_RETURN_TO_EPILOG"),
    ("Return", r"S_SETPC_B64_return|SI_RETURN|SI_WHOLE_WAVE_FUNC_RETURN"),
    ("IndirectJump", r"S_SETPC_B64|S_ADD_PC_I64|S_RFE_|S_CBRANCH_(._FORK|JOIN)"),
    ("Call", r"SI_CALL$|S_SWAPPC_B64|S_CALL_"),
    ("TailCall", r"SI_TCRETURN|SI_CS_CHAIN_TC_"),
    ("End", r"S_ENDPGM"),
    # It becomes a branch on SCC to an export of nothing and the end of the program.
    ("Salu", r"SI_EARLY_TERMINATE_SCC0"),
    ("AsyncLoad", r"DS_ATOMIC_ASYNC_BARRIER_ARRIVE|GLOBAL_LOAD_ASYNC_TO_LDS"),
    ("AsyncStore", r"GLOBAL_STORE_ASYNC_FROM_LDS"),
    ("ClusterAsyncLoad", r"CLUSTER_LOAD_ASYNC_TO_LDS"),
    ("Tensor", r"TENSOR_(LOAD_TO|STORE_FROM)_LDS"),
    ("Unknown", r"TENSOR_|BUFFER_STORE_LDS_"),
    ("WaveSync", r"DS_(GWS_|ORDERED_COUNT|(ADD|SUB)_GS_REG)"),
    ("LaneShuffle", r"DS_(B?PERMUTE|SWIZZLE|NOP)"),
    ("LdsCopy", r"(GLOBAL|SCRATCH)_LOAD_LDS_|BUFFER_LOAD_\w+_LDS_"),
    ("Prefetch", r"(GLOBAL|FLAT)_PREFETCH_"),
    ("Invalidate", r"(GLOBAL|BUFFER)_INV(L2)?$"),
    ("WriteBack", r"GLOBAL_WB|BUFFER_WBL2"),
    ("InvalidateAfterLoads", r"BUFFER_(WBINVL1|GL[01]_INV)"),
    ("Bvh", r"IMAGE_BVH"),
    ("Sample", r"IMAGE_(SAMPLE|GATHER4|MSAA_LOAD|GET_LOD)"),
    ("BufferLoad", r"IMAGE_GET_RESINFO"),
    ("Interpolation", r"V_INTERP_.*_inreg"),
    ("Valu", r"FPTRUNC_ROUND_|V_ACCVGPR_"),
]
PATTERNS = [(operation, re.compile(pattern)) for operation, pattern in BY_NAME]


def vector_memory(opcode: Opcode) -> str:
    """The class of a load, a store or an atomic."""
    flags = opcode.flags
    if "_ATOMIC_" in opcode.name:
        access = "AtomicReturn" if opcode.operands[0]["def"] else "Atomic"
    else:
        access = "Store" if "_STORE" in opcode.name else "Load"
    if "FlatScratch" in flags:
        return "ScratchStore" if access == "Store" else "GlobalLoad"
    return ("Global" if "FlatGlobal" in flags else "Flat" if "FLAT" in flags else "Buffer") + access


def vector_alu(opcode: Opcode) -> str:
    """The pipeline of a vector ALU instruction. That of double precision varies with the processor."""
    if re.match(r"V_(S_)?(EXP|LOG|RCP|RSQ|SQRT|SIN|COS|TANH)_", opcode.name):
        return "Transcendental"
    if "_F64" in opcode.name or opcode.name.startswith("V_WMMA_F32_16X16X4_F32"):
        return "OtherValu"
    is_matrix = opcode.flags & {"IsMAI", "IsWMMA", "IsSWMMAC", "IsDOT"} or re.match(r"V_(WMMA|.*DOT\d)", opcode.name)
    return "Matrix" if is_matrix else "Valu"


def operation(opcode: Opcode) -> str:
    """The wait class. A pseudo is `Unknown` unless it is clear what it becomes."""
    for found, pattern in PATTERNS:
        if pattern.match(opcode.name):
            return found
    flags = opcode.flags
    if "meta" in flags:
        return "Meta"
    if not opcode.real and not opcode.halves and not opcode.name.startswith(("S_", "V_")):
        return "Unknown"
    if flags & {"MUBUF", "MTBUF", "FLAT", "MIMG", "VIMAGE", "VSAMPLE"}:
        return vector_memory(opcode)
    for flag, found in (("LDSDIR", "ParameterLoad"), ("DS", "Lds"), ("EXP", "ColorExport")):
        if flag in flags:
            return found
    return vector_alu(opcode) if opcode.name.startswith("V_") else "Salu"
