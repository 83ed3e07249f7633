"""Builds and runs the probe, which asks LLVM's libraries about each instruction set."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# In the order of `gpu_targets::amd::InstructionSet::ALL`, each with its generation and its wavefront sizes.
SETS = {
    "gfx90a": (9, [64]),
    "gfx942": (9, [64]),
    "gfx950": (9, [64]),
    "gfx9-4-generic": (9, [64]),
    "gfx1030": (10, [32, 64]),
    "gfx1100": (11, [32, 64]),
    "gfx1150": (11, [32, 64]),
    "gfx1200": (12, [32, 64]),
    "gfx1250": (12, [32]),
}


@dataclass(frozen=True)
class Mode:
    """An instruction set at one wavefront size."""

    processor: str
    wave_size: int

    @property
    def generation(self) -> int:
        """The major number of the processor's name."""
        return SETS[self.processor][0]

    @property
    def features(self) -> str:
        """The value for `-mattr`."""
        return f"+wavefrontsize{self.wave_size}"


MODES = [Mode(processor, size) for processor, (_, sizes) in SETS.items() for size in sizes]


@dataclass
class Dump:
    """What the probe printed for one mode."""

    mode: Mode
    classes: dict[str, list[str]]
    pseudos: dict[str, Json]
    reals: dict[str, Json]


def build_probe(folder: Path) -> Path:
    """Compiles the probe into `folder`."""
    config = ["llvm-config-22", "--link-static", "--cxxflags", "--ldflags", "--libs", "amdgpu"]
    flags = subprocess.check_output(config, text=True).split()
    source, probe = Path(__file__).with_name("probe.cpp"), folder / "probe"
    libraries = ["-fuse-ld=lld-22", "-lz", "-l:libzstd.so.1"]
    subprocess.run(["clang++-22", "-O1", source, "-o", probe, *libraries, *flags], check=True)
    return probe


def run_probe(probe: Path, mode: Mode) -> Dump:
    """Asks about every opcode of `mode`."""

    def ask(features: str) -> list[Json]:
        return list(map(json.loads, subprocess.check_output([probe, mode.processor, features]).splitlines()))

    classes, *rows = ask(mode.features)
    pseudos = {row["opcode"]: row for row in rows if "real" in row}
    reals = {row["opcode"]: row for row in rows if "real" not in row}
    if mode.generation >= 11:
        # 16-bit operands are halves by default on gfx11, and whole registers on gfx12. Code may use either.
        switch, other = ("-real-true16", "_fake16") if mode.generation == 11 else ("+real-true16", "_t16")
        for row in ask(f"{mode.features},{switch}")[1:]:
            if "real" not in row and (other in row["opcode"] or row["opcode"] not in reals):
                reals[row["opcode"]] = row | {"is_default": False}
    return Dump(mode, classes, pseudos, reals)
