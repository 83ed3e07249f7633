"""The time from the builder to a code object, for one kernel of 60 instructions, against `llc` and `ld.lld`."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from .processes import ToolError, run
from .report import Table, milliseconds
from .setup import Setup

KERNEL = Path(__file__).resolve().parent.parent / "back-end/kernel.ll"
# A process this short varies by a third from run to run.
LEAST_RUNS = 5


def time(setup: Setup) -> Iterator[Table]:
    """Ours is the median run in one process. The peer is the two programs' best run, with their start-up."""
    timer = setup.binary.with_name("back-end-time")
    if not timer.exists():
        raise ToolError(f"there is no {timer}; build it with `--package back-end-time`")
    runs = range(max(setup.repeat, LEAST_RUNS))

    def measure(target: str) -> dict[str, object]:
        with tempfile.TemporaryDirectory() as folder:
            relocatable, linked = Path(folder, "kernel.o"), Path(folder, "kernel.hsaco")
            llc = ["llc-22", f"-mcpu={target}", "-filetype=obj", str(KERNEL), "-o", str(relocatable)]
            link = ["ld.lld-22", "-shared", "--threads=1", str(relocatable), "-o", str(linked)]
            peer = min(run(llc).seconds + run(link).seconds for _ in runs)
        samples = [[float(word) for word in run([timer, target]).output.split()] for _ in runs]
        first, checked, unchecked, unscheduled = (min(column) for column in zip(*samples, strict=True))
        ours = {"checked": checked, "unchecked": unchecked, "checked, unscheduled": unscheduled, "first run": first}
        cells = {name: f"{seconds * 1e6:,.0f} µs: 1/{peer / seconds:,.0f}" for name, seconds in ours.items()}
        return {"`llc` and `ld.lld`": milliseconds(peer), **cells}

    rows = setup.each({target: target for target in setup.targets}, measure)
    yield Table.by_row("A kernel of 60 instructions, from the builder to a code object", rows)
