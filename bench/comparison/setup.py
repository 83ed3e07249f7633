"""What is measured, and where files go."""

import fnmatch
import json
import os
import re
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from .processes import Command, ToolError, run

CORPUS = Path(os.environ.get("GPU_CORPUS", Path.home() / ".cache/gpu-corpus"))

T = TypeVar("T")
R = TypeVar("R")


def occupancy_steps(binary: Path) -> dict[str, dict[int, int]]:
    """Each target of `gpu-passes targets`, with the vector registers that each occupancy leaves at its default wave."""
    targets: dict[str, dict[int, int]] = {}
    for page in run([binary, "targets"]).output.split("\n\n"):
        steps = re.findall(r"(\d+):(\d+)", page.rpartition("registers:waves")[2].partition("\n")[0])
        targets.setdefault(page.partition(",")[0], {int(waves): int(registers) for registers, waves in steps})
    return targets


@dataclass(frozen=True)
class Module:
    """A file of LLVM IR, and the target that it is compiled for."""

    target: str
    name: str
    path: Path
    # Where LLVM's results for it are kept.
    peer_folder: Path

    @staticmethod
    def of(corpus: Path, target: str, name: str) -> "Module":
        return Module(target, name, corpus / target / f"{name}.ll", corpus / ".llvm" / target)


@dataclass(frozen=True)
class Measurement:
    """The best of several runs of ours: the process's CPU seconds, one pass's seconds, and the statistics."""

    command: float
    in_pass: float
    statistics: dict[str, Any]


@dataclass
class Setup:
    """The options of one comparison, and the failures so far."""

    binary: Path
    corpus: Path
    our_folder: Path
    # AMD's chosen targets, each with its `occupancy_steps`.
    targets: Mapping[str, Mapping[int, int]]
    patterns: Sequence[str]
    repeat: int
    jobs: int
    detail: bool
    failures: list[str] = field(default_factory=list)
    # What several tables need, so that it is measured once.
    pass_times: dict[Module, dict[str, float]] = field(default_factory=dict)
    command_times: dict[Module, tuple[float, float]] = field(default_factory=dict)
    compilations: dict[Module, Measurement] = field(default_factory=dict)

    def files(self, target: str, suffix: str) -> list[Path]:
        """The chosen corpus files of `target` whose names end with `suffix`."""
        paths = sorted((self.corpus / target).glob(f"*{suffix}"))
        return [path for path in paths if self.is_chosen(path.name.removesuffix(suffix))]

    def is_chosen(self, name: str) -> bool:
        return any(fnmatch.fnmatch(name, glob) for glob in self.patterns)

    def each(self, items: Mapping[str, T], measure: Callable[[T], R]) -> dict[str, R]:
        """The result of `measure` for each named item. One that fails is recorded and left out."""
        results = {}
        with ThreadPoolExecutor(self.jobs) as pool:
            try:
                for name, future in [(name, pool.submit(measure, item)) for name, item in items.items()]:
                    self.show_progress(name)
                    try:
                        results[name] = future.result()
                    except ToolError as error:
                        self.failures.append(f"{name}: {error}")
            finally:
                pool.shutdown(cancel_futures=True)
        self.show_progress("")
        return results

    def each_module(self, measure: Callable[[Module], R]) -> dict[str, list[R]]:
        """The results of `measure` on AMD's modules, by target."""
        modules = {
            f"{target}/{path.stem}": Module.of(self.corpus, target, path.stem)
            for target in self.targets
            for path in self.files(target, ".ll")
        }
        results: dict[str, list[R]] = {}
        for name, result in self.each(modules, measure).items():
            results.setdefault(modules[name].target, []).append(result)
        return results

    @staticmethod
    def show_progress(text: str) -> None:
        if sys.stderr.isatty():
            print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)

    def our_file(self, module: Module, suffix: str) -> Path:
        (self.our_folder / module.target).mkdir(parents=True, exist_ok=True)
        return self.our_folder / module.target / f"{module.name}.{suffix}"

    def command(self, subcommand: str, module: Module, source: Path, suffix: str) -> Command:
        """Our command on one thread, writing to the module's file with that suffix."""
        output = self.our_file(module, suffix)
        return [self.binary, subcommand, source, "--target", module.target, "--jobs", "1", "-o", output]

    def statistics(self, command: Command) -> tuple[float, dict[str, Any]]:
        """Run our command once; return its CPU seconds and its statistics."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "statistics.json")
            seconds = run([*command, "--stats", path]).seconds
            statistics = json.loads(path.read_text())
        if left := [function["name"] for function in statistics["functions"] if function["left_to_llvm"]]:
            raise ToolError(f"left to LLVM: {', '.join(left)}")
        return seconds, statistics

    def measure(self, command: Command, name: str) -> Measurement:
        """Time our command, and the pass `name` inside it."""
        runs = [self.statistics(command) for _ in range(self.repeat)]
        in_pass = min(statistics["pass_ns"][name] for _, statistics in runs) / 1e9
        return Measurement(min(seconds for seconds, _ in runs), in_pass, runs[0][1])
