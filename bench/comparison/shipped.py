"""`check` on libraries as their makers ship them: how much it analyses, how fast, and in how much memory."""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .processes import Command, peak_bytes, run
from .report import Table, megabytes
from .setup import Setup

PACKAGES = {
    "amd-aiter": "amd-aiter.whl",
    "jax-rocm7-plugin": "jax-rocm7-plugin.whl",
    "librocrand1": "librocrand1/usr/lib/x86_64-linux-gnu/librocrand.so.1.1",
}
COPIES = 10
FOUND_OR_CLEAN = (0, 1)


def wall_seconds(command: Command) -> float:
    start = time.perf_counter()
    run(command, FOUND_OR_CLEAN)
    return time.perf_counter() - start


def summary_of(check: Command) -> Any:
    """The findings before it can fill hundreds of megabytes, so they are not parsed."""
    output = run([*check, "--format", "json"], FOUND_OR_CLEAN).output
    return json.JSONDecoder().raw_decode(output.rpartition('\n  "summary": ')[2])[0]


def measure(setup: Setup, package: Path) -> dict[str, object]:
    """Times and memory are those of the whole command, with unpacking and with its usual text output."""
    check: Command = [setup.binary, "check"]
    summary = summary_of([*check, package])
    instructions, unanalysed = summary["instructions"], summary["kinds"].get("not-analysed", 0)
    threads = len(os.sched_getaffinity(0))
    alone = min(run([*check, package, "--jobs", "1"], FOUND_OR_CLEAN).seconds for _ in range(setup.repeat))
    together = min(wall_seconds([*check, package]) for _ in range(setup.repeat))
    with tempfile.TemporaryDirectory() as folder:
        for copy in range(COPIES):
            shutil.copyfile(package, Path(folder, f"{copy}-{package.name}"))
        once, tenfold = (peak_bytes([*check, path], FOUND_OR_CLEAN) for path in (package, Path(folder)))
    return {
        "code objects": summary["checked"],
        "skipped": summary["skipped"],
        "instructions": instructions,
        "not analysed": f"{unanalysed:,} ({unanalysed / instructions * 1e5:.2f} in 100,000)",
        "other errors": summary["errors"] - unanalysed,
        "warnings": summary["warnings"],
        "million instructions a second, 1 thread": f"{instructions / alone / 1e6:.2f}",
        f"on all {threads} cores": f"{instructions / together / 1e6:.2f}",
        "peak memory": megabytes(once),
        f"for {COPIES} copies": megabytes(tenfold),
    }


def check(setup: Setup) -> Iterator[Table]:
    packages = {name: setup.corpus / "shipped" / path for name, path in PACKAGES.items() if setup.is_chosen(name)}
    if packages:
        yield Table.by_row("Check of shipped libraries", setup.each(packages, lambda path: measure(setup, path)))
