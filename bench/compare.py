#!/usr/bin/env python3
"""Compare gpu-passes with its peers on the corpus, and print the tables of docs/figures.md.

Examples:
  bench/compare.py
  bench/compare.py --table wait-time --table wait-quality --target gfx950
  bench/compare.py --table code --module 'triton-*' --detail --reuse --binary target/quick/gpu-passes
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from comparison import dg2, registers, scaling, waits
from comparison.processes import ToolError
from comparison.report import Table
from comparison.setup import AMD_TARGETS, Setup

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path.home() / ".cache"

TABLES: dict[str, Callable[[Setup], Iterator[Table]]] = {
    "wait-time": waits.time,
    "wait-quality": waits.quality,
    "wait-placement": waits.placement,
    "check-time": waits.check_time,
    "allocation-time": registers.time,
    "code": registers.code,
    "tight": registers.tight,
    "compile-time": registers.compile_time,
    "dg2": dg2.allocation,
    "wait-scaling": scaling.waits,
    "allocation-scaling": scaling.allocation,
}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--table", action="append", choices=TABLES, help="print only this table; may be repeated")
    parser.add_argument("--target", action="append", choices=AMD_TARGETS, help="only this target; may be repeated")
    parser.add_argument("--module", action="append", metavar="GLOB", help="only these modules; may be repeated")
    parser.add_argument("--detail", action="store_true", help="also print a row for each module or kernel")
    parser.add_argument("--binary", type=Path, help="the gpu-passes to measure (default: build a release)")
    parser.add_argument("--corpus", type=Path, default=CACHE / "gpu-corpus", help="as corpus/build.sh made it")
    parser.add_argument("--repeat", type=int, default=3, metavar="N", help="time the best of N runs (default: 3)")
    parser.add_argument(
        "--reuse",
        action="store_true",
        help="keep LLVM's results and times in ~/.cache/gpu-passes-bench, and use those of an earlier run",
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave our output for each module here")
    return parser.parse_args()


def main() -> int:
    options = arguments()
    if not any(options.corpus.glob("gfx*/*.ll")):
        print(f"no corpus in {options.corpus}; run bench/corpus/build.sh first", file=sys.stderr)
        return 2
    if not options.binary:
        subprocess.run(["cargo", "build", "--release", "--quiet", "--package", "gpu-passes"], cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as scratch:
        setup = Setup(
            binary=(options.binary or ROOT / "target/release/gpu-passes").resolve(),
            corpus=options.corpus,
            peer_folder=CACHE / "gpu-passes-bench" if options.reuse else Path(scratch, "peer"),
            our_folder=options.keep or Path(scratch, "ours"),
            targets=options.target or AMD_TARGETS,
            patterns=options.module or ["*"],
            repeat=max(options.repeat, 1),
            detail=options.detail,
        )
        for name in options.table or TABLES:
            try:
                for table in TABLES[name](setup):
                    print(table, flush=True)
            except ToolError as error:
                setup.failures.append(f"{name}: {error}")
    if setup.failures:
        print("### Failed, and left out of the tables\n", *(f"- {failure}" for failure in setup.failures), sep="\n")
    return 1 if setup.failures else 0


if __name__ == "__main__":
    sys.exit(main())
