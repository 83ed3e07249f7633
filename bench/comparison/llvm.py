"""LLVM's side of the comparison. Each result is made when it is first asked for, and then kept."""

import json
import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

from .processes import Command, peak_bytes, run
from .setup import Module, Setup

WAITS = "si-insert-waitcnts"
# Straight llc gives its wait pass alias analysis. Started from MIR, the pass has none unless it is asked for.
WAITS_WITH_ALIAS_ANALYSIS = f"-run-pass=tbaa,scoped-noalias-aa,basic-aa,aa,{WAITS}"
PASSES = {
    "waits": "SI insert wait instructions",
    # Greedy's three runs, and the analyses and rewriters that exist for their sake.
    "allocation": "Greedy Register|Virtual Register|Live Interval|Slot index|Live Register Matrix|Live Stack Slot"
    "|Spill Code Placement|Stack Slot Coloring|SI lower SGPR spill|.*WWM|AMDGPU Rewrite AGPR",
}


def repair(path: Path) -> None:
    """Make MIR that llc printed readable by llc."""
    subprocess.run(["sed", "-i", "-E", "-f", Path(__file__).with_name("fix_mir.sed"), path], check=True)


def pass_seconds(report: str) -> dict[str, float]:
    """The CPU time of each entry of PASSES in the report of -time-passes."""
    lines = report.split("Pass execution timing report")[1].split("\n\n")[1].splitlines()
    rows = [(line.rsplit(")  ", 1)[1], re.findall(r"([\d.]+) \( *[\d.]+%\)", line)) for line in lines if "%)" in line]
    return {
        key: sum(float(times[-2]) for name, times in rows if re.match(names, name)) for key, names in PASSES.items()
    }


class Llvm:
    """What llc makes of one module."""

    def __init__(self, setup: Setup, module: Module) -> None:
        self.setup, self.module = setup, module

    def llc(self, source: Path, output: Path | str, *flags: str) -> Command:
        return ["llc-22", f"-mcpu={self.module.target}", "-enable-ipra=false", *flags, source, "-o", output]

    def kept(self, suffix: str, make: Callable[[Path], object]) -> Path:
        """The module's file with that suffix, which `make` writes if it is not there yet."""
        path = self.setup.peer_folder / self.module.target / f"{self.module.name}.{suffix}"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(f"{os.getpid()}.{path.name}")
            make(draft)
            if suffix.endswith("mir"):
                repair(draft)
            draft.rename(path)
        return path

    def figures(self, name: str, measure: Callable[[], dict[str, float]]) -> dict[str, float]:
        path = self.kept(f"{name}.json", lambda path: path.write_text(json.dumps(measure())))
        return dict(json.loads(path.read_text()))

    def compiled(self, suffix: str, source: Callable[[], Path], *flags: str) -> Path:
        return self.kept(suffix, lambda path: run(self.llc(source(), path, *flags)))

    def before_allocation(self) -> Path:
        return self.compiled("before-allocation.mir", lambda: self.module.path, "-stop-before=greedy")

    def before_waits(self) -> Path:
        return self.compiled("before-waits.mir", lambda: self.module.path, f"-stop-before={WAITS}")

    def straight(self) -> Path:
        """The assembly from one run of llc."""
        return self.compiled("straight.s", lambda: self.module.path)

    def resumed(self) -> Path:
        """The assembly from the MIR that our allocator is given."""
        return self.compiled("resumed.s", self.before_allocation, "-start-before=greedy")

    def with_own_waits(self) -> Path:
        """The assembly from the MIR that our wait pass is given."""
        waited = self.compiled("waited.mir", self.before_waits, WAITS_WITH_ALIAS_ANALYSIS)
        return self.compiled("waited.s", lambda: waited, f"-start-after={WAITS}")

    def pass_times(self) -> dict[str, float]:
        """The seconds of each entry of PASSES within one run of llc."""

        def measure() -> dict[str, float]:
            command = self.llc(self.module.path, os.devnull, "-time-passes")
            runs = [pass_seconds(run(command).output) for _ in range(self.setup.repeat)]
            return {key: min(seconds[key] for seconds in runs) for key in PASSES}

        return self.figures("passes", measure)

    def cost(self, name: str, source: Path, *flags: str) -> dict[str, float]:
        """The CPU `seconds` and the peak `bytes` of llc with these flags."""
        command = self.llc(source, self.setup.our_file(self.module, "llc-output"), *flags)

        def measure() -> dict[str, float]:
            return {
                "seconds": min(run(command).seconds for _ in range(self.setup.repeat)),
                "bytes": peak_bytes(command),
            }

        return self.figures(name, measure)
