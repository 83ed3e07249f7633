"""Register allocation on dg2, beside IGC's finalizer."""

import json
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .processes import ToolError, run
from .report import Pair, Table, share, sides, speedup, spread, times_faster, total, traffic_summary
from .setup import Setup

TARGET = "dg2"

LARGE = 500
"""The worst kernel for time is one of more instructions than this; IGC's timer is too coarse for the others."""


@dataclass(frozen=True)
class Kernel:
    """One kernel's costs on both sides, counted by the same code from the two allocated texts."""

    name: str
    time: Pair
    ours: dict[str, int]
    igc: dict[str, int]
    input: dict[str, int]

    def pair(self, figure: str) -> Pair:
        return Pair(self.name, self.ours[figure], self.igc[figure])

    def added(self, figure: str) -> Pair:
        """What allocation added to the input's own."""
        return Pair(self.name, self.ours[figure] - self.input[figure], self.igc[figure] - self.input[figure])


def costs(setup: Setup, before: Path, after: Path, accepted: tuple[int, ...]) -> dict[str, int]:
    report = run([setup.binary, "check", after, "--allocation-of", before, "--format", "json"], accepted).output
    figures: dict[str, int] = next(iter(json.loads(report)["costs"].values()))
    return figures


def igc_seconds(setup: Setup, visa: Path, grfs: str) -> float:
    """The best `Total_RA` of the finalizer, which writes its timers into the working folder."""
    finalizer = (setup.corpus / "dg2-tools/GenX_IR").resolve()
    options = (setup.corpus / "dg2/finalizer.options").read_text().split()
    times = []
    for _ in range(setup.repeat):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "k.visaasm").write_bytes(visa.read_bytes())
            # It exits with 1 whenever it has a remark.
            run(["env", "-C", folder, finalizer, "k.visaasm", *options, "-TotalGRFNum", grfs, "-timestats"], (0, 1))
            timers = "".join(path.read_text() for path in Path(folder).glob("timers.*"))
        if not (found := re.search(r"^Total_RA:\s*(\S+)", timers, re.MULTILINE)):
            raise ToolError(f"{finalizer} wrote no timers for {visa.name}")
        times.append(float(found[1]))
    return min(times)


def measure(setup: Setup, visa: Path) -> Kernel:
    name, before = visa.stem, visa.with_suffix(".g4")
    grfs = name.rpartition("grf")[2]
    (setup.our_folder / "dg2").mkdir(parents=True, exist_ok=True)
    after = setup.our_folder / "dg2" / before.name
    ours = setup.measure([setup.binary, "regalloc", before, "--grf", grfs, "--jobs", "1", "-o", after], "regalloc")
    return Kernel(
        name,
        Pair(name, ours.in_pass, igc_seconds(setup, visa, grfs)),
        costs(setup, before, after, accepted=(0,)),
        # Where IGC spills it also rewrites the code, which the checker does not follow.
        costs(setup, before, visa.with_suffix(".igc.g4"), accepted=(0, 1)),
        costs(setup, before, before, accepted=(1,)),
    )


def allocation(setup: Setup) -> Iterator[Table]:
    visas = {f"{TARGET}/{visa.stem}": visa for visa in setup.files(TARGET, ".visaasm")}
    kernels = list(setup.each(visas, lambda visa: measure(setup, visa)).values())
    if not kernels:
        raise ToolError(f"no such kernel in {setup.corpus}/dg2; run bench/corpus/build-dg2.sh first")

    large = [kernel.time for kernel in kernels if kernel.input["instructions"] > LARGE]
    times = {"kernels": len(kernels), **spread("pass", [kernel.time for kernel in kernels], times_faster, large)}
    yield Table.by_row("Register allocation on dg2: how many times faster than IGC", {TARGET: times})
    figures = {
        **traffic_summary([kernel.pair("scratch_traffic") for kernel in kernels]),
        "flag spills and fills": share(total(kernel.added("flag_transfers") for kernel in kernels).ratio),
        "bank conflicts": share(total(kernel.pair("bank_conflicts") for kernel in kernels).ratio),
        "instructions": share(total(kernel.pair("instructions") for kernel in kernels).ratio),
    }
    yield Table.by_row("Allocated code on dg2, ours / IGC's", {TARGET: figures})
    if setup.detail:
        columns = ["scratch_traffic", "flag_transfers", "bank_conflicts", "instructions"]
        rows = [[kernel.name, speedup(kernel.time), *(sides(kernel.pair(c)) for c in columns)] for kernel in kernels]
        yield Table("Each dg2 kernel", [["", "time", *(column.replace("_", " ") for column in columns)], *rows])
