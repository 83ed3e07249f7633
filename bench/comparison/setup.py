"""What is measured, and where files go."""

import fnmatch
import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from .processes import Command, ToolError, run

AMD_TARGETS = ("gfx950", "gfx1201", "gfx1250")

T = TypeVar("T")


@dataclass(frozen=True)
class Module:
    """A file of LLVM IR, and the target that it is compiled for."""

    target: str
    name: str
    path: Path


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
    peer_folder: Path
    our_folder: Path
    targets: Sequence[str]
    patterns: Sequence[str]
    repeat: int
    detail: bool
    failures: list[str] = field(default_factory=list)

    def files(self, target: str, suffix: str) -> list[Path]:
        """The chosen corpus files of `target` whose names end with `suffix`."""
        paths = sorted((self.corpus / target).glob(f"*{suffix}"))
        return [p for p in paths if any(fnmatch.fnmatch(p.name.removesuffix(suffix), glob) for glob in self.patterns)]

    def each_module(self, measure: Callable[[Module], T]) -> dict[str, list[T]]:
        """The results of `measure` by target. A module that fails is recorded and left out."""
        results: dict[str, list[T]] = {}
        for target in self.targets:
            for path in self.files(target, ".ll"):
                self.show_progress(f"{target}/{path.stem}")
                try:
                    result = measure(Module(target, path.stem, path))
                except ToolError as error:
                    self.failures.append(f"{target}/{path.stem}: {error}")
                else:
                    results.setdefault(target, []).append(result)
        self.show_progress("")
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
        path = self.our_folder / "statistics.json"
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
