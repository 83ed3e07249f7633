#!/usr/bin/env python3
"""Prints formats/src/asm/mnemonics.txt: every mnemonic that llvm-mc accepts, with its targets.

The candidates are the names in the assembler's own library. llvm-mc then says of each, given no
operands, whether it is an instruction of the target.
"""

import re
import subprocess
from pathlib import Path

FAMILIES = rb"(?:buffer|cluster|ds|flat|global|image|lds|s|scratch|tbuffer|tensor|v)_[a-z0-9_]+|exp"
REFUSALS = "invalid instruction|instruction not supported on this GPU"
# Other spellings, which the assembler rewrites before it looks at its table.
ALIASES = {"export", "s_add_u64", "s_sub_u64", "v_accvgpr_read", "v_accvgpr_write"}
# These can only be the second half of a dual instruction, so llvm-mc does not know them on their own.
SECOND_HALVES = {
    "gfx1201": {"v_dual_add_nc_u32", "v_dual_and_b32", "v_dual_lshlrev_b32"},
    "gfx1250": {"v_dual_and_b32", "v_dual_bitop2_b32", "v_dual_max_i32", "v_dual_min_i32"},
}
FEATURES = {
    "gfx950": [""],
    "gfx1201": ["+wavefrontsize32", "+wavefrontsize64", "+real-true16"],
    "gfx1250": ["", "+real-true16"],
}


def candidates() -> list[str]:
    """The names in the assembler's table, where a byte with its length comes before each."""
    folder = subprocess.check_output(["llvm-config-22", "--libdir"], text=True).strip()
    library = Path(folder, "libLLVMAMDGPUAsmParser.a").read_bytes()
    names = ALIASES.union(*SECOND_HALVES.values())
    for match in re.finditer(rb"(?s)(.)(?=(%s))" % FAMILIES, library):
        name = match[2][: match[1][0]]
        if len(name) == match[1][0] and re.fullmatch(FAMILIES, name):
            names.add(name.decode())
    return sorted(names)


def accepted(names: list[str], target: str) -> set[str]:
    """Those of `names` that are instructions of `target`, in any of its modes."""
    found = set(SECOND_HALVES.get(target, []))
    for features in FEATURES[target]:
        command = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={target}", f"-mattr={features}"]
        errors = subprocess.run(command, input="\n".join(names), capture_output=True, text=True, check=False).stderr
        refused = {int(line) for line in re.findall(rf"<stdin>:(\d+):\d+: error: (?:{REFUSALS})", errors)}
        found.update(name for line, name in enumerate(names, 1) if line not in refused)
    return found


def main() -> None:
    """Prints a line for each mnemonic."""
    names = candidates()
    by_target = {target: accepted(names, target) for target in FEATURES}
    for name in names:
        if targets := [target for target in FEATURES if name in by_target[target]]:
            print(name, *targets)


if __name__ == "__main__":
    main()
