#!/usr/bin/env python3
"""Print the path of llc's assembly for each module of the corpus that is named as TARGET/NAME.

The assembly is made if it is not kept yet, and is shared with compare.py and guard.py.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from comparison.llvm import Llvm
from comparison.setup import CORPUS, Module


def straight(argument: str) -> Path:
    target, name = argument.split("/")
    return Llvm(Module.of(CORPUS, target, name)).straight()


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        print(*pool.map(straight, sys.argv[1:]), sep="\n")
