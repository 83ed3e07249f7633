"""Compile Triton's kernels for AMD GPUs through gpu-passes.

    import gpu_passes_triton
    gpu_passes_triton.install()

Triton's `amdgcn` stage, which takes LLVM IR to assembly, then runs `gpu-passes compile`. The other stages stay.
"""

import hashlib
import os
import re
import shutil
import subprocess
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import triton

__all__ = ["GpuPassesWarning", "install", "uninstall"]

Stage = Callable[[str, dict[str, Any]], str]

# The exit status by which `gpu-passes check` says that it found something.
FINDING = 1
KERNEL_NAME = re.compile(r"^define [^@\n]*\bamdgpu_kernel [^@\n]*@([\w.$]+)\(", re.MULTILINE)


class GpuPassesWarning(UserWarning):
    """A kernel was left to Triton's own compiler, or gpu-passes has something to say about it."""


class Hook:
    """The value of `triton.knobs.runtime.add_stages_inspection_hook`. An earlier hook keeps working."""

    def __init__(self, program: Path, flags: Sequence[str], earlier: Callable[..., Any] | None) -> None:
        self.program, self.flags, self.earlier = program, list(flags), earlier
        self.known_processors: dict[str, bool] = {}
        # Triton caches kernels under this key, so it holds all that decides the code. That includes the problem caches
        # that the flags name, which `tune` rewrites.
        files = [program, Path(__file__), *(Path(flag.removeprefix("--cache=")) for flag in flags)]
        versions = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files if os.path.isfile(file)]
        self.key = f"gpu-passes {versions} {self.flags}"
        self.digest = hashlib.sha256(self.key.encode()).hexdigest()

    def __call__(self, *arguments: Any) -> tuple[str, str] | None:
        """With no arguments, Triton asks for a cache key. Otherwise it shows the stages of one compilation."""
        if not arguments:
            key, digest = self.earlier() if self.earlier else ("", "")
            return key + self.key, digest + self.digest
        _backend, stages, options, *_ = arguments
        if "amdgcn" in stages and self.knows(options.arch):
            tritons = stages["amdgcn"]
            stages["amdgcn"] = lambda ir, metadata: self.compile(ir, metadata, options, tritons)
        if self.earlier:
            self.earlier(*arguments)
        return None

    def run(self, *arguments: str, text: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run([self.program, *arguments], input=text, capture_output=True, encoding="utf-8")

    def knows(self, processor: str) -> bool:
        if processor not in self.known_processors:
            self.known_processors[processor] = self.run("targets", processor).returncode == 0
        return self.known_processors[processor]

    def compile(self, ir: str, metadata: dict[str, Any], options: Any, tritons: Stage) -> str:
        """The assembly for `ir`: ours if we can make it, and otherwise Triton's, checked."""
        target = ["--target", options.arch, "--wave", str(options.warp_size)]
        llc_flags = [f"--llc-arg={flag}" for flag in flags_for_llc(options)]
        result = self.run("compile", "-", "-o", "-", "--emit=asm", "-O3", *target, *llc_flags, *self.flags, text=ir)
        names = KERNEL_NAME.findall(ir)
        if result.returncode == 0 and len(names) == 1:
            metadata["name"] = names[0]
            if result.stderr:
                warn(f"{names[0]}:\n{result.stderr}")
            return result.stdout

        assembly = tritons(ir, metadata)
        cause = result.stderr if result.returncode else "the module does not have exactly one kernel"
        warn(f"{metadata['name']} was compiled by Triton alone, without gpu-passes, because of this:\n{cause}")
        check = self.run("check", "-", *target, "--deny", "warnings", text=assembly)
        if check.returncode:
            verdict = "has findings" if check.returncode == FINDING else "could not be checked"
            warn(f"Triton's code for {metadata['name']} {verdict}:\n{check.stdout}{check.stderr}")
        return assembly


def flags_for_llc(options: Any) -> list[str]:
    """What Triton tells its own copy of LLVM beside the IR, so that results are rounded alike."""
    flags = ["-enable-no-nans-fp-math", "-trap-unreachable"]
    if options.enable_fp_fusion:
        flags.append("-fp-contract=fast")
    if options.arch.startswith("gfx11"):
        # Triton's assembler reads 16-bit operands as whole registers there.
        flags.append("-mattr=-real-true16")
    return flags


def warn(message: str) -> None:
    warnings.warn(message.rstrip(), GpuPassesWarning, stacklevel=2)


def install(*flags: str, program: str | os.PathLike[str] | None = None) -> None:
    """Send every kernel that Triton compiles from now on through gpu-passes.

    `flags` are options of `gpu-passes compile`, such as `"--waves=4"`. `program` is the command; by default it is
    what the variable GPU_PASSES names, or else `gpu-passes` on the path.
    """
    name = os.fspath(program or os.environ.get("GPU_PASSES") or "gpu-passes")
    path = shutil.which(name)
    if path is None:
        raise FileNotFoundError(f"{name} was not found; install gpu-passes, or set GPU_PASSES to its path")
    uninstall()
    knobs = triton.knobs.runtime
    knobs.add_stages_inspection_hook = Hook(Path(path).absolute(), flags, knobs.add_stages_inspection_hook)


def uninstall() -> None:
    """Undo `install`."""
    hook = triton.knobs.runtime.add_stages_inspection_hook
    if isinstance(hook, Hook):
        triton.knobs.runtime.add_stages_inspection_hook = hook.earlier
