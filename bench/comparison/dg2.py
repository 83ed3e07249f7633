"""Register allocation and scoreboard marks on dg2, beside IGC's finalizer."""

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
    marking_time: Pair
    syncs: Pair
    others: Pair
    """The instructions of the final code that are no such `sync`."""

    def pair(self, figure: str) -> Pair:
        return Pair(self.name, self.ours[figure], self.igc[figure])

    def added(self, figure: str) -> Pair:
        """What allocation added to the input's own."""
        return Pair(self.name, self.ours[figure] - self.input[figure], self.igc[figure] - self.input[figure])


def costs(setup: Setup, before: Path, after: Path, accepted: tuple[int, ...]) -> dict[str, int]:
    report = run([setup.binary, "check", after, "--allocation-of", before, "--format", "json"], accepted).output
    figures: dict[str, int] = next(iter(json.loads(report)["costs"].values()))
    return figures


def igc_seconds(setup: Setup, visa: Path, grfs: str) -> dict[str, float]:
    """The best `Total_RA` and `SWSB` of the finalizer, which writes its timers into the working folder."""
    finalizer = (setup.corpus / "dg2-tools/GenX_IR").resolve()
    options = (setup.corpus / "dg2/finalizer.options").read_text().split()
    times: dict[str, list[float]] = {"Total_RA": [], "SWSB": []}
    for _ in range(setup.repeat):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "k.visaasm").write_bytes(visa.read_bytes())
            # It exits with 1 whenever it has a remark.
            run(["env", "-C", folder, finalizer, "k.visaasm", *options, "-TotalGRFNum", grfs, "-timestats"], (0, 1))
            timers = "".join(path.read_text() for path in Path(folder).glob("timers.*"))
        for name, runs in times.items():
            if not (found := re.search(rf"^\s*{name}:\s*(\S+)", timers, re.MULTILINE)):
                raise ToolError(f"{finalizer} wrote no timers for {visa.name}")
            runs.append(float(found[1]))
    return {name: min(runs) for name, runs in times.items()}


def count_syncs(assembly: Path) -> tuple[int, int]:
    """The `sync`s that only carry marks, and all other instructions."""
    code = [line.partition("//")[0].strip() for line in assembly.read_text().splitlines()]
    instructions = [line for line in code if line and not line.endswith(":")]
    syncs = sum(bool(re.search(r"\bsync\.(nop|allrd|allwr)\b", line)) for line in instructions)
    return syncs, len(instructions) - syncs


def measure(setup: Setup, visa: Path) -> Kernel:
    name, before = visa.stem, visa.with_suffix(".g4")
    grfs = name.rpartition("grf")[2]
    (setup.our_folder / "dg2").mkdir(parents=True, exist_ok=True)
    after = setup.our_folder / "dg2" / before.name
    ours = setup.measure([setup.binary, "regalloc", before, "--grf", grfs, "--jobs", "1", "-o", after], "regalloc")
    marked = after.with_suffix(".asm")
    options = ["--program", str(visa.with_suffix(".zebin")), "--grf", grfs, "--jobs", "1", "--emit", "asm"]
    marking = setup.measure([setup.binary, "compile", before, *options, "-o", marked], "scoreboard")
    igc = igc_seconds(setup, visa, grfs)
    syncs, others = zip(count_syncs(marked), count_syncs(visa.with_suffix(".igc.asm")), strict=True)
    return Kernel(
        name,
        Pair(name, ours.in_pass, igc["Total_RA"]),
        costs(setup, before, after, accepted=(0,)),
        # Where IGC spills it also rewrites the code, which the checker does not follow.
        costs(setup, before, visa.with_suffix(".igc.g4"), accepted=(0, 1)),
        costs(setup, before, before, accepted=(1,)),
        Pair(name, marking.in_pass, igc["SWSB"]),
        Pair(name, *syncs),
        Pair(name, *others),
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
    large = [kernel.marking_time for kernel in kernels if kernel.input["instructions"] > LARGE]
    syncs, others = total(kernel.syncs for kernel in kernels), total(kernel.others for kernel in kernels)
    marks = {
        **spread("times faster", [kernel.marking_time for kernel in kernels], times_faster, large),
        "syncs per 100 instructions": f"{100 * syncs.ours / others.ours:.1f} / {100 * syncs.peer / others.peer:.1f}",
        "syncs, ours / IGC's": share(syncs.ratio / others.ratio),
    }
    yield Table.by_row("Scoreboard marks on dg2, beside IGC's", {TARGET: marks})
    if setup.detail:
        columns = ["scratch_traffic", "flag_transfers", "bank_conflicts", "instructions"]
        rows = [[kernel.name, speedup(kernel.time), *(sides(kernel.pair(c)) for c in columns)] for kernel in kernels]
        yield Table("Each dg2 kernel", [["", "time", *(column.replace("_", " ") for column in columns)], *rows])
