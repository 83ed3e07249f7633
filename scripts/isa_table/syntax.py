"""Works out an opcode's assembly syntax from three examples that LLVM printed.

In each example, register operand N is vN. In the first, every number is 0. In the others every number is 1 and every
modifier of a source is set, except that `op_sel_hi` is clear in the second.
"""

import functools
import re

from .opcodes import Opcode

TOKEN = re.compile(r"(?:[^\s,(\[]|\([^)]*\)|\[[^\]]*\])+")
KEYWORDS = {"idxen", "offen", "lds", "tfe", "gds", "done", "row_en"}
# The operand behind each modifier whose name is not the operand's own.
OPERAND_OF = {
    "glc": "cpol",
    "sc0": "cpol",
    "th": "cpol",
    "mul": "omod",
    "quad_perm": "dpp_ctrl",
    "wait_exp": "waitexp",
    "wait_vdst": "waitvdst",
    "wait_va_vdst": "waitvdst",
    "wait_vm_vsrc": "waitvsrc",
}
# The pieces with a syntax of their own, by how their text starts.
NAMED_NUMBERS = {
    "hwreg(": "hardware_register",
    "sendmsg(": "message",
    "vmcnt(": "counters",
    "depctr_": "dependency_counters",
    "instid0(": "delay",
    "gpr_idx(": "index_mode",
    "mrt": "export_target",
    "p20": "parameter",
}
LISTS = ("op_sel", "op_sel_hi", "neg_lo", "neg_hi")

# Each operand's name, its type, and whether it can be a register.
Operands = tuple[tuple[str, str, bool], ...]


def tokens(example: str) -> tuple[str, ...]:
    """What follows the mnemonic. Of a list of counters only the first is kept."""
    text = re.sub(r"/\*.*?\*/", "", example)
    # LLVM prints the VCC of a DPP `v_cndmask` inside the bars of the source before it.
    text = re.sub(r"(, vcc(?:_lo)?)\|", r"|\1", text)
    text = re.sub(r"^(s_wait\w+ \w+\(\d\)).*", r"\1", text)
    return tuple(TOKEN.findall(text)[1:])


def bit_list(name: str, examples: tuple[tuple[str, ...], ...]) -> str:
    """The piece for `op_sel` or its like: how many entries are for sources, and whether one more is for the result."""
    zero, low, high = (next((t for t in each if t.startswith(name + ":")), "") for each in examples)
    count = (low or high).count(",") + 1
    if name == "op_sel_hi" and zero and high:
        return f"scale_sel_hi({count})"
    if name == "op_sel_hi":
        return f"op_sel_hi({count},{bool(zero)})".lower()
    if name == "op_sel":
        return f"op_sel({count - (low != high)},{low != high})".lower()
    return f"{name}({count})"


def modifier(token: str, names: list[str]) -> str:
    """The piece for a token that names an operand."""
    key = token.partition(":")[0]
    if token.startswith("offset:0x"):
        return f"scalar_offset_modifier({names.index('offset')})"
    if token.startswith("offset:swizzle"):
        return f"swizzle({names.index('offset')})"
    if key == "neg":
        return f"matrix_neg({names.index('blgp')})"
    if key == "a16" and key not in names:
        return f"address16({names.index('r128')})"
    name = next(name for name in names if name.startswith(key)) if key == "index_key" else OPERAND_OF.get(key, key)
    return f"modifier({names.index(name)})"


def positional(token: str, operands: Operands, numbers: list[int]) -> str | None:
    """The piece for a token that stands between commas, if it is one. `numbers` has the operands still to place."""
    if found := re.fullmatch(r"(-\||sext\()?v(\d+)[|)]?", token):
        kind = {None: "operand", "-|": "float", "sext(": "integer"}[found[1]]
        return f"{'export_source' if operands[0][0] == 'tgt' else kind}({found[2]})"
    if token.startswith("[v"):
        return f"addresses({token[2:].partition(',')[0]},{token.count(',') + 1})"
    if token in ("off", "m0", "vcc", "vcc_lo", "::"):
        return {"vcc_lo": "vcc", "::": "second_half"}.get(token, token)
    if token.startswith("attr"):
        first, _ = numbers.pop(0), numbers.pop(0)
        return f"attribute({first})"
    if named := next((piece for start, piece in NAMED_NUMBERS.items() if token.startswith(start)), None):
        # The register of `s_setreg_imm32_b32` is its second operand, and is printed first.
        return f"{named}({numbers.pop(-1 if named == 'hardware_register' else 0)})"
    if token in ("1", "0x1"):
        index = numbers.pop(0)
        name, kind, _ = operands[index]
        if name == "offset":
            return f"scalar_offset({index})"
        return f"{'label' if kind == 'label' else 'number' if token == '1' else 'hexadecimal'}({index})"
    return None


@functools.cache
def from_examples(examples: tuple[tuple[str, ...], ...], operands: Operands) -> str:
    """The pieces, as variants of the library's `Piece`."""
    names = [name for name, _, _ in operands]
    numbers = [i for i, (name, _, is_register) in enumerate(operands) if not is_register and "_modifiers" not in name]
    if "sdata" in names and "offset" in names and "0x1" not in examples[1]:
        numbers.remove(names.index("offset"))
    zero, low, high = examples
    found = []
    # Each example lacks `op_sel_hi` if it has the default there, and only the first shows a buffer's format.
    ordered = list(low if len(low) >= len(high) else high)
    for position, token in enumerate(zero):
        if token.startswith("format:"):
            ordered.insert(position, token)
    for token in ordered:
        key = token.partition(":")[0]
        if token.startswith("v_dual_"):
            continue
        if piece := positional(token, operands, numbers):
            found.append(piece)
        elif key in LISTS:
            found.append(bit_list(key, examples))
        elif token in KEYWORDS and token in zero:
            found.append(f"keyword(Keyword::{token.title().replace('_', '')})")
        else:
            # No example has `compr`, because it changes how the sources are printed.
            found.extend(modifier(each, names) for each in (["compr", token] if token == "vm" else [token]))
    return " ".join(found)


def pieces(opcode: Opcode) -> str:
    """The syntax of what follows the mnemonic."""
    assert opcode.real
    if "syntax" not in opcode.real:
        operands = tuple((each["name"], each["type"], "class" in each) for each in opcode.operands)
        opcode.real["syntax"] = corrected(from_examples(tuple(map(tokens, opcode.real["examples"])), operands), opcode)
    return str(opcode.real["syntax"])


def corrected(found: str, opcode: Opcode) -> str:
    """Adds what the examples do not show."""
    assert opcode.real
    if opcode.name == "S_ENDPGM":
        return "optional_number(0)"
    if "GWS" in opcode.flags and opcode.operands[0].get("bits") == 64:
        return found.replace("operand(0)", "first_of_pair(0)")
    names = [operand["name"] for operand in opcode.operands]
    if "dpp_ctrl" in names and f"modifier({names.index('dpp_ctrl')})" not in found:
        # DPP on 64-bit values has few patterns, and the one in the examples is not among them.
        row_mask = f"modifier({names.index('row_mask')})"
        return found.replace(row_mask, f"modifier({names.index('dpp_ctrl')}) {row_mask}")
    if list_with_result := re.search(r"op_sel\((\d),true\)", found):
        fields = opcode.real["operands"][names.index("src0_modifiers")]["fields"]
        if not any(start <= 3 < start + width for start, _, width in fields):
            # A comparison, for one, has an entry for its result but no half to choose.
            return found.replace(list_with_result[0], f"op_sel({int(list_with_result[1]) + 1},false)")
    return found


def modifier_bits(syntax: str, name: str, index: int) -> int:
    """The bits that `syntax` can show of the modifiers `name`, which are the operand at `index`."""
    bits = 3 * (f"float({index + 1})" in syntax) | 16 * (f"integer({index + 1})" in syntax)
    lists = {"neg_lo": 1, "neg_hi": 2, "op_sel": 4, "op_sel_hi": 8, "scale_sel_hi": 8}
    for piece, sources, flag in re.findall(rf"\b({'|'.join(lists)})\((\d),?(\w*)\)", syntax):
        bits |= lists[piece] * (int(name[3]) < int(sources))
        bits |= 8 * ((piece, flag, name) == ("op_sel", "true", "src0_modifiers"))
    return bits
