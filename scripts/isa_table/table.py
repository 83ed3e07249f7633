"""Gathers the opcodes of all modes into lines of text, sharing what they have in common."""

import base64
import hashlib
import itertools
from collections import defaultdict

from . import classes, encodings, names, overrides, syntax, traits, waits
from .llvm import SETS, Dump, Json, Mode
from .opcodes import Opcode, choose

ORIGIN = "# Written by scripts/isa-table from LLVM 22 (Apache-2.0 WITH LLVM-exception). docs/isa.md explains it.\n"
COLUMNS = {
    "opcodes": "opcode, sets, operands, traits, latency, halves or commuted, "
    "and mnemonic, syntax, layout, first word, rank",
    "aliases": "other spelling, sets, mnemonic",
    "constants": "name, sets, value or mask, whether it is the name that is printed",
}


class Shared:
    """A file of lines that other lines refer to. A line's key is a hash of it, so it stays when others change."""

    def __init__(self, columns: str) -> None:
        self.columns = columns
        self.keys: dict[str, str] = {}

    def key(self, line: str) -> str:
        """The key of `line`, which is added if it is new."""
        if line not in self.keys:
            self.keys[line] = base64.b32encode(hashlib.sha256(line.encode()).digest())[:6].decode().lower()
        return self.keys[line]

    def text(self) -> str:
        """The file's contents."""
        if len(set(self.keys.values())) != len(self.keys):
            raise ValueError("two lines have the same key; lengthen the keys")
        return file_text(f"key, {self.columns}", [f"{key} {line}".rstrip() for line, key in sorted(self.keys.items())])


def file_text(columns: str, lines: list[str]) -> str:
    """A file of the table."""
    return f"{ORIGIN}# Columns: {columns}.\n" + "".join(line + "\n" for line in lines)


def mode_list(modes: set[Mode]) -> str:
    """Names the modes, as in `gfx942..gfx950,gfx1100/32`. A set without a wavefront size stands for both."""

    def suffix(processor: str) -> str | None:
        sizes = [size for size in SETS[processor][1] if Mode(processor, size) in modes]
        return None if not sizes else "" if sizes == SETS[processor][1] else f"/{sizes[0]}"

    runs = [(list(run), size) for size, run in itertools.groupby(SETS, suffix) if size is not None]
    return ",".join(run[0] + (f"..{run[-1]}" if len(run) > 1 else "") + size for run, size in runs)


def file_of(opcode: Opcode) -> str:
    """The file that lists the opcode."""
    if not opcode.real:
        return "pseudo"
    for start, file in (("IMAGE_", "image"), ("V_DUAL_", "dual"), ("S_", "scalar")):
        if opcode.name.startswith(start):
            return file
    return "dpp" if "_dpp" in opcode.name else "vector" if opcode.name.startswith("V_") else "memory"


def lane_mask_classes(wave32: Dump, wave64: Dump) -> dict[int, tuple[str, str]]:
    """LLVM's classes that change with the wavefront size, each with what it is in wave32 and in wave64."""
    pairs = (
        pair
        for name, row in wave32.pseudos.items()
        for pair in zip(row["operands"], wave64.pseudos[name]["operands"], strict=True)
    )
    return {a["class_by_mode"]: (a["class"], b["class"]) for a, b in pairs if "class" in a and a["class"] != b["class"]}


class Table:
    """The table while it is gathered."""

    def __init__(self, lane_masks: dict[int, tuple[str, str]]) -> None:
        self.lane_masks = lane_masks
        self.classes: dict[str, str] = {}
        self.operands = Shared("operands as [=]role:type[:class[/class in wave64]][~tied result][!]")
        self.traits = Shared("kind, wait class, effect on EXEC, hidden reads, hidden writes, flags")
        self.layouts = Shared("bytes, the words after the first, ignored bits, rule, operands as codec:from>to/width")
        self.syntaxes = Shared("pieces of the text, most with the index of their operand")
        # The modes of each line, by its file, its first word and what follows its sets.
        self.lines: dict[tuple[str, str, str], set[Mode]] = defaultdict(set)
        self.mnemonics: dict[Mode, set[str]] = {}
        self.spellings: set[str] = set()

    def operand(self, operand: Json, dump: Dump) -> str:
        """One operand, as a word."""
        word = "=" * bool(operand["def"]) + f"{operand['name'] or 'unnamed'}:{operand['type'].replace('-', 'imm')}"
        if "class" in operand:
            mask = self.lane_masks.get(operand.get("class_by_mode", -1))
            for name, bits in zip(mask, (32, 64), strict=True) if mask else [(operand["class"], operand["bits"])]:
                if name not in self.classes:
                    self.classes[name] = classes.describe(dump.classes[name], bits)
            word += ":" + ("/".join(mask) if mask else operand["class"])
        if "tied_to" in operand:
            word += f"~{operand['tied_to']}"
        return word + "!" * ("early_clobber" in operand)

    def facts(self, opcode: Opcode, dump: Dump) -> str:
        """The columns that do not concern the encoding."""
        hidden = [
            ",".join(sorted({str(classes.bank(r)) for r in each})) or "-" for each in (opcode.reads, opcode.writes)
        ]
        facts = [traits.kind(opcode), waits.operation(opcode), traits.exec_effect(opcode), *hidden]
        columns = [
            self.operands.key(" ".join(self.operand(operand, dump) for operand in opcode.operands)),
            self.traits.key(" ".join(facts + traits.flags(opcode))),
            "-" if opcode.latency is None else str(opcode.latency),
            ",".join(opcode.halves) or opcode.commuted or "-",
        ]
        return " ".join(columns)

    def add(self, dump: Dump) -> None:
        """Adds the opcodes of one mode."""
        opcodes = list(filter(overrides.exists, choose(dump))) + overrides.added(dump.mode)
        traits.mark_dual_halves(opcodes)
        for opcode in opcodes:
            overrides.correct(opcode)
        encoded = encodings.of_all(opcodes, dump)
        for opcode in opcodes:
            facts = self.facts(opcode, dump)
            lines = [] if opcode.real else [facts]
            for encoding in encoded.get(opcode.name, []):
                keys = f"{self.syntaxes.key(syntax.pieces(opcode))} {self.layouts.key(encoding.layout)}"
                lines.append(f"{facts} {encoding.mnemonic} {keys} {encoding.first_word:08x} {encoding.rank}")
            for line in lines:
                self.lines[f"opcodes/{file_of(opcode)}", opcode.name, line].add(dump.mode)
        self.spellings.update(opcode.name.lower() for opcode in opcodes if file_of(opcode) in ("scalar", "memory"))
        self.mnemonics[dump.mode] = {
            names.without_suffix(each[0].mnemonic.partition(":")[0]) for each in encoded.values()
        }

    def add_names(self) -> None:
        """Adds the other spellings of mnemonics, and the names of constants. All modes must have been added."""
        candidates = names.candidate_mnemonics(self.spellings.union(*self.mnemonics.values()))
        for processor, (_, sizes) in SETS.items():
            modes = {Mode(processor, size) for size in sizes}
            known = set().union(*(self.mnemonics[mode] for mode in modes))
            for alias, mnemonic in names.aliases(processor, candidates, known):
                self.lines["aliases", alias, mnemonic] |= modes
            for name, rest in names.constants(processor):
                self.lines["constants", name, rest] |= modes

    def files(self) -> dict[str, str]:
        """The contents of each file, by its name."""
        listed = defaultdict(list)
        for (file, name, rest), modes in self.lines.items():
            listed[file].append(f"{name} {mode_list(modes)} {rest}")
        class_lines = [f"{name} {line}" for name, line in sorted(self.classes.items())]
        return {
            f"{file}.txt": file_text(COLUMNS[file.split("/")[0]], sorted(lines)) for file, lines in listed.items()
        } | {
            "classes.txt": file_text("class, bits, alignment and limit of vector registers, banks", class_lines),
            "operands.txt": self.operands.text(),
            "traits.txt": self.traits.text(),
            "layouts.txt": self.layouts.text(),
            "syntaxes.txt": self.syntaxes.text(),
        }
