"""The time of `compile` on assembly, against `llvm-mc` and `ld.lld`."""

from collections.abc import Iterator
from pathlib import Path

from .llvm import Llvm, link_command
from .processes import run
from .report import Pair, Table, speedup, spread, times_faster
from .setup import Module, Setup


def time(setup: Setup) -> Iterator[Table]:
    """Each module's assembly from llc, and Triton's own where the corpus has that. Ours checks the waits too."""

    def pair(module: Module, name: str, source: Path) -> Pair:
        ours = setup.command("compile", module, source, "assembled.hsaco")
        relocatable, linked = setup.our_file(module, "mc.o"), setup.our_file(module, "mc.hsaco")
        flags = ["-triple=amdgcn-amd-amdhsa", f"-mcpu={module.target}", "-filetype=obj"]
        assemble = ["llvm-mc-22", *flags, str(source), "-o", str(relocatable)]
        link = link_command(relocatable, linked)
        peer = min(run(assemble).seconds + run(link).seconds for _ in range(setup.repeat))
        return Pair(name, min(run(ours).seconds for _ in range(setup.repeat)), peer)

    def measure(module: Module) -> list[Pair]:
        sources = {module.name: Llvm(module).straight(), f"{module.name}.triton": module.path.with_suffix(".triton.s")}
        return [pair(module, name, source) for name, source in sources.items() if source.exists()]

    results = {t: [pair for pairs in modules for pair in pairs] for t, modules in setup.each_module(measure).items()}
    summaries = {target: spread("faster", pairs, times_faster) for target, pairs in results.items()}
    yield Table.by_row("`compile` on assembly, against `llvm-mc` and `ld.lld`", summaries)
    if setup.detail:
        rows = [[f"{target}/{pair.name}", speedup(pair)] for target, pairs in results.items() for pair in pairs]
        yield Table("`compile` on assembly, by file", [["file", "time"], *rows])
