"""Asks llvm-mc for the other spellings of mnemonics, and for the names that constants have in assembly."""

import functools
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from .llvm import SETS

FAMILIES = rb"(?:buffer|cluster|ds|flat|global|image|lds|s|scratch|tbuffer|tensor|v)_[a-z0-9_]+"
# Spellings that neither LLVM's tables nor the name of an opcode suggest.
MORE_CANDIDATES = {"export", "v_accvgpr_read", "v_accvgpr_write", "s_add_u64", "s_sub_u64"}
COUNTERS = ["vmcnt", "expcnt", "lgkmcnt"]


@functools.cache
def library(name: str) -> bytes:
    """The contents of one of LLVM's static libraries for AMDGPU."""
    folder = subprocess.check_output(["llvm-config-22", "--libdir"], text=True).strip()
    return Path(folder, f"libLLVMAMDGPU{name}.a").read_bytes()


def llvm_mc(processor: str, lines: list[str], flag: str) -> subprocess.CompletedProcess[str]:
    """Assembles `lines`, of which any may be refused."""
    command = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={processor}", flag]
    return subprocess.run(command, input="\n".join(lines) + "\n", capture_output=True, text=True, check=False)


def without_suffix(mnemonic: str) -> str:
    """The mnemonic without what chooses an encoding."""
    return re.sub(r"(_e64_dpp|_e32|_e64|_dpp|_sdwa)$", "", mnemonic)


def candidate_mnemonics(known: set[str]) -> list[str]:
    """`known`, and the names in the assembler's own table, where a byte with its length comes before each."""
    found = known | MORE_CANDIDATES
    for match in re.finditer(rb"(?s)(.)(?=(%s))" % FAMILIES, library("AsmParser")):
        name = match[2][: match[1][0]]
        if len(name) == match[1][0] and re.fullmatch(FAMILIES, name):
            found.add(name.decode())
    return sorted({without_suffix(name) for name in found})


def aliases(processor: str, candidates: list[str], known: set[str]) -> Iterator[tuple[str, str]]:
    """The candidates that the assembler rewrites to a mnemonic in `known`, each with that mnemonic."""
    # These two kinds are rewritten together with their operands, which the assembler does not show.
    if SETS[processor][0] == 9:
        yield "v_mul_lo_i32", "v_mul_lo_u32"
    # An MFMA such as `32x32x8_f16` may also be spelt as on gfx90a, `32x32x8f16`.
    joined = {re.sub(r"(x\d+)_(?:\d+b_)?", r"\1", name): name for name in sorted(known) if name.startswith("v_mfma")}
    yield from ((alias, name) for alias, name in joined.items() if alias in candidates and alias not in known)
    # The bad operand stops the assembler once it has shown the mnemonic, before a slow search for similar ones.
    notes = llvm_mc(processor, [f"{name} ?" for name in candidates], "-show-inst-operands").stderr
    for line, mnemonic in re.findall(r"<stdin>:(\d+):\d+: note: parsed instruction: \['(\w+)'", notes):
        if mnemonic != candidates[int(line) - 1] and mnemonic in known:
            yield candidates[int(line) - 1], mnemonic


def assembled(processor: str, template: str, names: list[str]) -> Iterator[tuple[str, str, int]]:
    """Each of `names` that assembles in `template`, with the text that is printed for it and its bits."""
    lines = [f"line{number}: {template.format(name)}" for number, name in enumerate(names)]
    listing = llvm_mc(processor, lines, "-show-encoding").stdout
    for number, text, data in re.findall(r"line(\d+):\s+(\w+ .*); encoding: \[(.*)\]", listing):
        yield names[int(number)], text, int.from_bytes(bytes(int(byte, 0) for byte in data.split(",")), "little")


def constants(processor: str) -> Iterator[tuple[str, str]]:
    """Each name of a hardware register, a message, a buffer format or a counter, with the rest of its line."""
    generation = SETS[processor][0]

    def names(pattern: str) -> list[str]:
        return sorted({name.decode() for name in re.findall(f"\0({pattern})(?=\0)".encode(), library("Utils"))})

    buffer = "tbuffer_load_format_x v0, off, s[0:3], s0 format:[{}]"
    kinds = [
        ("s_getreg_b32 s0, hwreg({})", r"HW_REG_\w+", 0, 0x3F),
        ("s_sendmsg sendmsg({})", r"MSG_\w+", 0, 0xFF if generation >= 11 else 0xF),
        (buffer, r"BUF_FMT_\w+", 55 if generation >= 12 else 19, 0x7F),
    ]
    if generation <= 10:
        kinds.append(("s_sendmsg sendmsg({}, 1)", r"MSG_(?:GS|GS_DONE|SYSMSG)", 0, 0xF))
    if generation == 9:
        kinds += [(buffer, r"BUF_DATA_FORMAT_\w+", 19, 0xF), (buffer, r"BUF_NUM_FORMAT_\w+", 23, 0x7)]
    for template, pattern, shift, mask in kinds:
        for name, text, bits in assembled(processor, template, names(pattern)):
            # A default format is not printed at all.
            is_printed = re.search(rf"{name}\b", text) or (template == buffer and "format:" not in text)
            yield name, f"{bits >> shift & mask:#x} {'printed' if is_printed else 'read'}"

    # A counter's mask is what differs between a count of 0 and the largest count.
    for template, counters in (("s_waitcnt {}(0)", COUNTERS), ("s_waitcnt_depctr {}(0)", names(r"depctr_\w+"))):
        zeros = {name: bits for name, _, bits in assembled(processor, template, counters)}
        all_ones = functools.reduce(int.__or__, zeros.values(), 0)
        for name, bits in zeros.items():
            yield name, f"{all_ones ^ bits:#x} printed"
