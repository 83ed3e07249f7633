"""Tables in Markdown, and the ways in which figures are summed up."""

import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    """A titled table; the first row is its head."""

    title: str
    rows: Sequence[Sequence[object]]

    @staticmethod
    def by_column(title: str, columns: Mapping[str, Mapping[str, object]]) -> "Table":
        """A table from each column's figures by name."""
        names = dict.fromkeys(name for column in columns.values() for name in column)
        rows = [[name, *(column.get(name, "") for column in columns.values())] for name in names]
        return Table(title, [["", *columns], *rows])

    def __str__(self) -> str:
        cells = [[f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in self.rows]
        cells.insert(1, ["---"] * len(cells[0]))
        return f"### {self.title}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in cells)


@dataclass(frozen=True)
class Pair:
    """One figure of one module or kernel, on both sides. Less is better."""

    name: str
    ours: float
    peer: float

    @property
    def ratio(self) -> float:
        if self.peer:
            return self.ours / self.peer
        return float("inf") if self.ours else 1.0


def total(pairs: Iterable[Pair]) -> Pair:
    both = list(pairs)
    return Pair("all", sum(pair.ours for pair in both), sum(pair.peer for pair in both))


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.2f} ms" if seconds < 1 else f"{seconds:,.2f} s"


def megabytes(count: float) -> str:
    return f"{count / 1e6:,.1f} MB"


def whole(count: float) -> str:
    return f"{count:,.0f}"


def sides(pair: Pair, unit: Callable[[float], str] = whole) -> str:
    """Ours, the peer's, and ours as a share of the peer's."""
    return f"{unit(pair.ours)} / {unit(pair.peer)} = {pair.ratio:.3f}"


def speedup(pair: Pair) -> str:
    """Both times, and how many times faster we are."""
    return f"{milliseconds(pair.ours)} / {milliseconds(pair.peer)}: {pair.peer / max(pair.ours, 1e-9):.1f}x faster"


def worst(pairs: Iterable[Pair], show: Callable[[Pair], str] = sides) -> str:
    pair = max(pairs, key=lambda pair: pair.ratio, default=None)
    return f"`{pair.name}` {show(pair)}" if pair else "none"


def geometric_mean(pairs: Iterable[Pair]) -> str:
    """Of the ratios, each held between 0.1 and 10 so that one kernel without spills cannot decide it."""
    ratios = [min(max(pair.ratio, 0.1), 10.0) for pair in pairs]
    return f"{statistics.geometric_mean(ratios):.3f} over {len(ratios)}" if ratios else "no spills"
