"""Writes the table into the folder that is given."""

import sys
import tempfile
from pathlib import Path

from .llvm import MODES, Mode, build_probe, run_probe
from .table import Table, lane_mask_classes


def main(folder: Path) -> None:
    """Asks LLVM about each mode in turn, and writes the files."""
    with tempfile.TemporaryDirectory() as scratch:
        probe = build_probe(Path(scratch))
        table = Table(lane_mask_classes(*(run_probe(probe, Mode("gfx1030", size)) for size in (32, 64))))
        for mode in MODES:
            table.add(run_probe(probe, mode))
    table.add_names()
    for name, text in table.files().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


main(Path(sys.argv[1]))
