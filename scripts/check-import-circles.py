#!/usr/bin/env python3
"""Fail if files of one crate import each other in a circle, and print a shortest circle of each group.

A file imports another if it names an item that is defined there, in a `use` or in a path. Re-exports are followed and
are no imports themselves, so a `mod.rs` may list its files. Comments and unit tests do not count.

usage: scripts/check-import-circles.py [ROOT...]     each ROOT is a lib.rs or a main.rs; the default is all of them
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

NOT_CODE = re.compile(r"""//[^\n]*|/\*.*?\*/|\br(#*)".*?"\1|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)'""", re.S)
ITEM = re.compile(
    r"(?P<test>#\[cfg\(test\)\]\s*)?(?P<public>\bpub(?:\([^)]*\))?\s+)?"
    r"\b(?:use\s+(?P<tree>[^;<]+);|mod\s+(?P<module>\w+)\s*(?P<body>[;{]))"
    r"|(?<![\w:])(?P<path>[a-z_]\w*(?:::\w+)+)"
)

Name = tuple[str, ...]


@dataclass
class Module:
    file: Path
    # What each name of a `use` stands for, and whether that `use` is public.
    uses: dict[str, tuple[Name, bool]] = field(default_factory=dict)
    paths: set[Name] = field(default_factory=set)
    words: set[str] = field(default_factory=set)


def leaves(tree: str) -> Iterator[tuple[str, Name]]:
    """Each name that a `use` brings in, with its path."""
    path: list[str] = []
    starts, alias = [0], None
    tokens = iter([*re.findall(r"\w+|[{},*]", tree), ","])
    for token in tokens:
        if token == "{":
            starts.append(len(path))
        elif token == "as":
            alias = next(tokens)
        elif token in ",}":
            if len(path) > starts[-1]:
                whole = tuple(path[:-1] if path[-1] == "self" and len(path) > 1 else path)
                yield alias or (whole[-1] if whole[-1] != "*" else "::".join(whole)), whole
            if token == "}":
                starts.pop()
            path, alias = path[: starts[-1]], None
        else:
            path.append(token)


def end_of_block(code: str, start: int) -> int:
    depth = 1
    for brace in re.compile(r"[{}]").finditer(code, start):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return brace.end()
    return len(code)


def read(modules: dict[Name, Module], name: Name, file: Path, folder: Path, code: str | None = None) -> None:
    """Add the module `name` and those inside it, whose files are in `folder`."""
    code = NOT_CODE.sub(" ", file.read_text()) if code is None else code
    module, at = modules.setdefault(name, Module(file)), 0
    while item := ITEM.search(code, at):
        module.words.update(re.findall(r"\w+", code[at : item.start()] + " " + (item["path"] or "")))
        at = end_of_block(code, item.end()) if item["body"] == "{" else item.end()
        if item["path"]:
            module.paths.add(tuple(item["path"].split("::")))
        elif item["test"]:
            continue
        elif item["tree"]:
            module.uses.update({own: (path, bool(item["public"])) for own, path in leaves(item["tree"])})
        elif item["body"] == "{":
            read(modules, (*name, item["module"]), file, folder / item["module"], code[item.end() : at])
        else:
            inner = folder / item["module"]
            read(
                modules,
                (*name, item["module"]),
                next(filter(Path.exists, [inner / "mod.rs", inner.with_suffix(".rs")])),
                inner,
            )
    module.words.update(re.findall(r"\w+", code[at:]))


def resolve(modules: dict[Name, Module], start: Name, path: Name) -> tuple[Name, bool] | None:
    """The module that `path` leads to from `start`, and whether it names an item there. None is another crate."""
    here = start
    for index, part in enumerate(path):
        used = modules[here].uses.get(part)
        if part in ("crate", "super", "self"):
            here = {"crate": (), "super": here[:-1], "self": here}[part]
        elif (*here, part) in modules and not (used and index == len(path) - 1):
            here = (*here, part)
        elif used and used[0][0] == part and (*here, part) not in modules:
            return None
        elif used:
            return resolve(modules, here, used[0] + path[index + 1 :])
        else:
            return (here, True) if index else None
    return here, False


def imports(root: Path) -> dict[Path, set[Path]]:
    modules: dict[Name, Module] = {}
    read(modules, (), root, root.parent)
    edges: dict[Path, set[Path]] = {module.file: set() for module in modules.values()}
    for name, module in modules.items():
        used = [path for own, (path, is_public) in module.uses.items() if not is_public or own in module.words]
        for path in [*used, *module.paths]:
            if (found := resolve(modules, name, path)) and found[1]:
                edges[module.file] |= {modules[found[0]].file} - {module.file}
    return edges


def routes(edges: dict[Path, set[Path]], start: Path) -> dict[Path, list[Path]]:
    """A shortest chain of imports from `start` to each file that it reaches, which is itself only in a circle."""
    found: dict[Path, list[Path]] = {}
    queue = [[start]]
    for route in queue:
        for file in sorted(edges[route[-1]] - found.keys()):
            found[file] = [*route, file]
            queue.append(found[file])
    return found


def circles(root: Path) -> Iterator[str]:
    edges = imports(root)
    reach = {file: routes(edges, file) for file in edges}
    groups = {frozenset(other for other in reach[file] if file in reach[other]) for file in edges} - {frozenset()}
    for group in sorted(groups, key=sorted):
        shortest = min((reach[file][file] for file in sorted(group)), key=len)
        names = [[str(file.relative_to(root.parent)) for file in files] for files in (shortest, sorted(group))]
        # A route names its first file twice, so a group of the route's length has a file that is not on it.
        others = f" (among {', '.join(names[1])})" if len(group) >= len(shortest) else ""
        yield f"{root.parent}: {' -> '.join(names[0])}{others}"


def main() -> int:
    project = Path(__file__).parent.parent
    patterns = ["*/src/lib.rs", "*/src/bin/*/main.rs", "examples/*/src/lib.rs"]
    roots = [Path(root) for root in sys.argv[1:]] or [root for glob in patterns for root in sorted(project.glob(glob))]
    found = [circle for root in roots for circle in circles(root)]
    print(*found or ["No files import each other in a circle"], sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
