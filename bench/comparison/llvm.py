"""LLVM's side of the comparison. Its code is made when it is first asked for, and kept for later runs."""

import hashlib
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from .processes import Command, run
from .setup import Module, Setup

LLC = "llc-22"
REPAIRS = Path(__file__).with_name("fix_mir.sed")
WAITS = "si-insert-waitcnts"
# Straight llc gives its wait pass alias analysis. Started from MIR, the pass has none unless it is asked for.
WAITS_WITH_ALIAS_ANALYSIS = f"-run-pass=tbaa,scoped-noalias-aa,basic-aa,aa,{WAITS}"
HAZARDS = "post-RA-hazard-rec"
# With this, llc's own pass makes no clause, and leaves that job to ours.
WITHOUT_CLAUSES = "-amdgpu-hard-clause-length-limit=1"
PASSES = {
    # The five passes that `WaitStates` stands for.
    "wait-states": "Post RA hazard recognizer|AMDGPU Insert waits for SGPR read hazards|AMDGPU Lower VGPR Encoding"
    "|AMDGPU Insert Delay ALU|SI Insert Hard Clauses",
    "waits": "SI insert wait instructions",
    "scheduling": "Machine Instruction Scheduler",
    # Greedy's three runs, and the analyses and rewriters that exist for their sake.
    "allocation": "Greedy Register|Virtual Register|Live Interval|Slot index|Live Register Matrix|Live Stack Slot"
    "|Spill Code Placement|Stack Slot Coloring|SI lower SGPR spill|.*WWM|AMDGPU Rewrite AGPR",
}
# From this pass on, llc does what our back end does.
FIRST_OF_BACK_END = "Eliminate PHI nodes for register allocation"


def link_command(relocatable: Path, linked: Path) -> Command:
    """The command that makes a code object of what llc or llvm-mc wrote."""
    return ["ld.lld-22", "-shared", "--threads=1", relocatable, "-o", linked]


def repair(path: Path) -> None:
    """Make MIR that llc printed readable by llc."""
    subprocess.run(["sed", "-i", "-E", "-f", REPAIRS, path], check=True)


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A file that takes the name `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        yield Path(folder, path.name)
        Path(folder, path.name).rename(path)


def back_end_timers(structure: str) -> set[str]:
    """The timers of the passes from PHI elimination on. The second run of a pass has the timer `NAME #2`."""
    runs, timers = Counter[str](), list[str]()
    for name in map(str.strip, structure.split("Pass Arguments:")[1].splitlines()[1:]):
        runs[name] += 1
        timers.append(name if runs[name] == 1 else f"{name} #{runs[name]}")
    return set(timers[timers.index(FIRST_OF_BACK_END) :])


def pass_seconds(report: str) -> dict[str, float]:
    """The CPU time of each entry of PASSES, and of "back-end", from -debug-pass=Structure and -time-passes."""
    structure, table = report.split("Pass execution timing report")
    lines = table.split("\n\n")[1].splitlines()
    rows = [(line.rsplit(")  ", 1)[1], re.findall(r"([\d.]+) \( *[\d.]+%\)", line)) for line in lines if "%)" in line]
    seconds = {name: float(times[-2]) for name, times in rows}
    sums = {key: sum(time for name, time in seconds.items() if re.match(names, name)) for key, names in PASSES.items()}
    return {**sums, "back-end": sum(seconds.get(timer, 0) for timer in back_end_timers(structure))}


@cache
def toolchain() -> bytes:
    """What decides llc's results besides its input and its flags."""
    program = Path(shutil.which(LLC) or LLC).resolve()
    return f"{run([LLC, '--version']).output} {program.stat().st_mtime}".encode() + REPAIRS.read_bytes()


class Llvm:
    """What llc makes of one module."""

    def __init__(self, module: Module) -> None:
        self.module = module

    def llc(self, source: Path, output: Path | str, *flags: str) -> Command:
        return [LLC, f"-mcpu={self.module.target}", "-enable-ipra=false", *flags, source, "-o", output]

    def kept_path(self, suffix: str, source: Path, *flags: str) -> Path:
        """Where the result of llc on `source` is kept. The name holds a digest of all that decides the result."""
        command = " ".join(map(str, self.llc(Path(), "", *flags)))
        digest = hashlib.sha256(toolchain() + command.encode() + source.read_bytes()).hexdigest()[:16]
        return self.module.peer_folder / f"{self.module.name}.{digest}.{suffix}"

    def compiled(self, suffix: str, source: Path, *flags: str) -> Path:
        path = self.kept_path(suffix, source, *flags)
        if not path.exists():
            with draft_of(path) as draft:
                run(self.llc(source, draft, *flags))
                if suffix.endswith("mir"):
                    repair(draft)
        return path

    def before_allocation(self) -> Path:
        return self.compiled("before-allocation.mir", self.module.path, "-stop-before=greedy")

    def before_waits(self) -> Path:
        return self.compiled("before-waits.mir", self.module.path, f"-stop-before={WAITS}")

    def straight(self) -> Path:
        """The assembly from one run of llc."""
        return self.compiled("straight.s", self.module.path)

    def resumed(self) -> Path:
        """The assembly from the MIR that our allocator is given."""
        return self.compiled("resumed.s", self.before_allocation(), "-start-before=greedy")

    def waited(self) -> Path:
        return self.compiled("waited.mir", self.before_waits(), WAITS_WITH_ALIAS_ANALYSIS)

    def with_own_waits(self) -> Path:
        """The assembly from the MIR that our wait pass is given."""
        return self.compiled("waited.s", self.waited(), f"-start-after={WAITS}")

    def before_hazards(self) -> Path:
        """The MIR that our pass for wait states is given."""
        flags = (f"-start-after={WAITS}", f"-stop-before={HAZARDS}", WITHOUT_CLAUSES)
        return self.compiled("before-hazards.mir", self.waited(), *flags)

    def prepare(self) -> None:
        """Make all that the default tables need, except what their timed runs give."""
        self.resumed()
        self.with_own_waits()
        self.before_hazards()

    def pass_times(self, setup: Setup) -> dict[str, float]:
        """The `pass_seconds` within one run of llc. That run's assembly is the straight one."""
        if self.module not in setup.pass_times:
            with draft_of(self.kept_path("straight.s", self.module.path)) as draft:
                command = self.llc(self.module.path, draft, "-debug-pass=Structure", "-time-passes")
                runs = [pass_seconds(run(command).output) for _ in range(setup.repeat)]
            setup.pass_times[self.module] = {key: min(seconds[key] for seconds in runs) for key in runs[0]}
        return setup.pass_times[self.module]

    def command_times(self, setup: Setup) -> tuple[float, float]:
        """The seconds that llc takes to make an object of the module, and those that ld.lld takes to link it."""
        if self.module not in setup.command_times:
            relocatable, linked = setup.our_file(self.module, "llc.o"), setup.our_file(self.module, "llc.hsaco")
            llc = self.llc(self.module.path, relocatable, "-filetype=obj")
            link = link_command(relocatable, linked)
            runs = [(run(llc).seconds, run(link).seconds) for _ in range(setup.repeat)]
            setup.command_times[self.module] = min(runs, key=sum)
        return setup.command_times[self.module]
