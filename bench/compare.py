#!/usr/bin/env python3
"""Compare gpu-passes with its peers on the corpus, and print the tables of docs/figures.md.

LLVM's code is kept in the corpus's folder, under a digest of all that decides it. Times are never kept.

Examples:
  bench/compare.py
  bench/compare.py --table wait-time --table wait-quality --target gfx950
  bench/compare.py --table code --module 'triton-*' --detail --binary target/quick/gpu-passes
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from comparison import assembling, back_end, dg2, native_code, padding, registers, scaling, scheduling, shipped, waits
from comparison.llvm import Llvm
from comparison.processes import ToolError
from comparison.report import Table
from comparison.setup import CORPUS, Setup, occupancy_steps

ROOT = Path(__file__).resolve().parent.parent

Tables = Callable[[Setup], Iterator[Table]]

# In this order, the run of llc that is timed for the first also gives the assembly that later ones need.
DEFAULT_TABLES: dict[str, Tables] = {
    "allocation-time": registers.ALLOCATION.time,
    "wait-time": waits.INSERTION.time,
    "wait-state-time": padding.time,
    "compile-time": registers.compile_time,
    "assembly-time": assembling.time,
    "back-end-time": back_end.time,
    "native-time": back_end.native_time,
    "code": registers.code,
    "native-code": native_code.quality,
    "schedule-time": scheduling.time,
    "wait-quality": waits.quality,
    "padding": padding.on_llvms_code,
    "padding-allocated": padding.with_our_allocation,
    "check-time": waits.check_time,
    "check-libraries": shipped.check,
    "dg2": dg2.allocation,
}
TABLES: dict[str, Tables] = {
    **DEFAULT_TABLES,
    "tight": registers.tight,
    "schedule-occupancy": scheduling.occupancy,
    "cycle-model": scheduling.model,
    "naive-order": scheduling.naive_order,
    "wait-placement": waits.placement,
    "allocation-memory": registers.ALLOCATION.memory,
    "wait-memory": waits.INSERTION.memory,
    "allocation-scaling": scaling.allocation,
    "wait-scaling": scaling.waits,
}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--table",
        action="append",
        choices=TABLES,
        help=f"print only this table; may be repeated (default: {', '.join(DEFAULT_TABLES)})",
    )
    parser.add_argument(
        "--target",
        action="append",
        help="only this target; may be repeated (default: each of `gpu-passes targets` that the corpus has)",
    )
    parser.add_argument("--module", action="append", metavar="GLOB", help="only these modules; may be repeated")
    parser.add_argument("--detail", action="store_true", help="also print a row for each module or kernel")
    parser.add_argument("--binary", type=Path, help="the gpu-passes to measure (default: build a release)")
    parser.add_argument("--corpus", type=Path, default=CORPUS, help="as corpus/build.sh made it")
    parser.add_argument("--repeat", type=int, default=1, metavar="N", help="time each side's best of N runs")
    parser.add_argument(
        "--jobs", type=int, default=1, metavar="N", help="measure N modules at once, each on one thread"
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave our output for each module here")
    parser.add_argument(
        "--prepare",
        action="store_true",
        help="only make and keep LLVM's code. Nothing is timed, so the machine may be busy",
    )
    return parser.parse_args()


def main() -> int:
    options = arguments()
    if not options.binary:
        packages = ["--package", "gpu-passes", "--package", "back-end-time"]
        subprocess.run(["cargo", "build", "--release", "--quiet", *packages], cwd=ROOT, check=True)
    binary = (options.binary or ROOT / "target/release/gpu-passes").resolve()
    known = {name: steps for name, steps in occupancy_steps(binary).items() if (options.corpus / name).is_dir()}
    if missing := [name for name in options.target or [] if name not in known]:
        print(f"no target {missing[0]} with a corpus; there are: {', '.join(known)}", file=sys.stderr)
        return 2
    if not known:
        print(f"no corpus in {options.corpus}; run bench/corpus/build.sh first", file=sys.stderr)
        return 2
    chosen = options.target or known
    with tempfile.TemporaryDirectory() as scratch:
        setup = Setup(
            binary=binary,
            corpus=options.corpus,
            our_folder=options.keep or Path(scratch),
            targets={name: known[name] for name in chosen if name != dg2.TARGET},
            patterns=options.module or ["*"],
            repeat=max(options.repeat, 1),
            jobs=max(options.jobs, 1),
            detail=options.detail,
        )
        defaults = [name for name in DEFAULT_TABLES if (dg2.TARGET in chosen if name == "dg2" else setup.targets)]
        if options.prepare:
            setup.each_module(lambda module: Llvm(module).prepare())
        for name in [] if options.prepare else options.table or defaults:
            try:
                for table in TABLES[name](setup):
                    print(table, flush=True)
            except ToolError as error:
                setup.failures.append(f"{name}: {error}")
    if setup.failures:
        failures = (f"- {failure}" for failure in dict.fromkeys(setup.failures))
        print("### Failed, and left out of the tables\n", *failures, sep="\n")
    return 1 if setup.failures else 0


if __name__ == "__main__":
    sys.exit(main())
