#!/usr/bin/env python3
"""Fail if our code for the corpus has become worse, beside that of straight llc.

No kernel may have a lower occupancy than llc gives it, and each target's ratios for scratch traffic and for waits must
stay within bench/bounds.json. The corpus test runs this on the assembly that it has just made.

To accept today's ratios as the new bounds, either of:
  GPU_PASSES_WRITE_BOUNDS=1 scripts/test corpus::every_module
  bench/compare.py --keep DIR && bench/guard.py DIR --write
"""

import argparse
import json
import math
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from comparison import assembly
from comparison.llvm import Llvm
from comparison.report import LEAST_TRAFFIC, Pair, mean_traffic, total
from comparison.setup import CORPUS, Module

SUFFIX = ".emit.s"

# A function's name, our code for it, and LLVM's.
Both = tuple[str, assembly.Function, assembly.Function]


def read_both(module: Module, listing: Path) -> list[Both]:
    ours, peer = assembly.read(listing), assembly.read(Llvm(module).straight())
    if not any(function.occupancy for function in peer.values()):
        raise ValueError(f"no kernel was found in llc's assembly for {module.path}")
    return [(f"{module.name}:{name}", ours[name], peer[name]) for name in peer]


def ratios(functions: list[Both]) -> dict[str, float]:
    """Each is rounded up to a thousandth."""
    traffic = [Pair(name, ours.spill_traffic, peer.spill_traffic) for name, ours, peer in functions]
    kernels = [pair for pair, (_, _, peer) in zip(traffic, functions, strict=True) if peer.occupancy]
    everywhere = total(traffic)
    exact = {
        "scratch traffic": mean_traffic(kernels) or 0.0,
        # The mean does not see a function that begins to spill where LLVM does not.
        "scratch traffic in all": everywhere.ours / max(everywhere.peer, LEAST_TRAFFIC),
        "waits": total(Pair(name, ours.waits, peer.waits) for name, ours, peer in functions).ratio,
    }
    return {name: math.ceil(round(ratio * 1000, 6)) / 1000 for name, ratio in exact.items()}


def excesses(measured: dict[str, float], bounds: dict[str, float]) -> list[str]:
    if measured["modules"] != bounds.get("modules"):
        return [f"there are no bounds for these {measured['modules']} modules"]
    grown = (name for name in measured if measured[name] > bounds[name])
    return [f"{name}: {measured[name]} of LLVM's, and the bound is {bounds[name]}" for name in grown]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help=f"our assembly, as TARGET/MODULE{SUFFIX}")
    parser.add_argument("--corpus", type=Path, default=CORPUS, help="as corpus/build.sh made it")
    parser.add_argument("--bounds", type=Path, default=Path(__file__).with_name("bounds.json"))
    parser.add_argument("--write", action="store_true", default=bool(os.environ.get("GPU_PASSES_WRITE_BOUNDS")))
    options = parser.parse_args()

    listings = sorted(options.folder.glob(f"*/*{SUFFIX}"))
    named = {Module.of(options.corpus, path.parent.name, path.name.removesuffix(SUFFIX)): path for path in listings}
    modules = {module: path for module, path in named.items() if module.path.exists()}
    if not modules:
        parser.error(f"{options.folder} has no assembly for a module of {options.corpus}")
    by_target: dict[str, list[list[Both]]] = {}
    with ProcessPoolExecutor() as pool:
        for module, functions in zip(modules, pool.map(read_both, modules, modules.values()), strict=True):
            by_target.setdefault(module.target, []).append(functions)

    bounds = json.loads(options.bounds.read_text())
    faults = []
    for target, of_target in by_target.items():
        functions = [function for module in of_target for function in module]
        measured = {"modules": len(of_target), **ratios(functions)}
        if options.write:
            bounds[target] = measured
        faults += [f"{target}: {excess}" for excess in excesses(measured, bounds.get(target, {}))]
        faults += [
            f"{target}: {name} has an occupancy of {ours.occupancy}, and {peer.occupancy} from LLVM"
            for name, ours, peer in functions
            if ours.occupancy < peer.occupancy
        ]
    if options.write:
        options.bounds.write_text(json.dumps(bounds, indent=2, sort_keys=True) + "\n")
    if faults:
        print(*faults, "bench/guard.py --help tells how to accept new ratios.", sep="\n", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
