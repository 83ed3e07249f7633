"""Tables in Markdown, and the ways in which figures are summed up."""

import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

# The weighted bytes of scratch traffic from which a kernel counts as spilling.
LEAST_TRAFFIC = 256


@dataclass(frozen=True)
class Table:
    """A titled table; the first row is its head."""

    title: str
    rows: Sequence[Sequence[object]]

    @staticmethod
    def by_row(title: str, rows: Mapping[str, Mapping[str, object]]) -> "Table":
        """A table from each row's figures by name."""
        names = dict.fromkeys(name for row in rows.values() for name in row)
        body = [[heading, *(row.get(name, "") for name in names)] for heading, row in rows.items()]
        return Table(title, [["", *names], *body])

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


def total(pairs: Iterable[Pair], name: str = "all") -> Pair:
    both = list(pairs)
    return Pair(name, sum(pair.ours for pair in both), sum(pair.peer for pair in both))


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


def times_faster(ratio: float) -> str:
    return f"{1 / max(ratio, 1e-9):.1f}x"


def share(ratio: float) -> str:
    return f"{ratio:.3f}"


def worst(pairs: Iterable[Pair], show: Callable[[float], str] = share) -> str:
    pair = max(pairs, key=lambda pair: pair.ratio, default=None)
    return f"{show(pair.ratio)} `{pair.name}`" if pair else "none"


def spread(
    name: str, pairs: Sequence[Pair], show: Callable[[float], str] = share, large: Sequence[Pair] | None = None
) -> dict[str, object]:
    """The ratio of the totals, of the median module and of the worst, which is one of `large` if that is given."""
    return {
        f"{name}: total": show(total(pairs).ratio),
        f"{name}: median": show(statistics.median(pair.ratio for pair in pairs)),
        f"{name}: worst": worst(pairs if large is None else large, show),
    }


def spilling(traffic: Iterable[Pair]) -> list[Pair]:
    """The kernels whose scratch traffic counts. Below this, a ratio says more about chance than about an allocator."""
    return [pair for pair in traffic if pair.peer >= LEAST_TRAFFIC]


def mean_traffic(traffic: Iterable[Pair]) -> float | None:
    """The geometric mean of the ratios, each at least 0.1 so that one kernel without spills cannot decide it."""
    ratios = [max(pair.ratio, 0.1) for pair in spilling(traffic)]
    return statistics.geometric_mean(ratios) if ratios else None


def traffic_summary(traffic: Sequence[Pair]) -> dict[str, object]:
    mean, counted = mean_traffic(traffic), spilling(traffic)
    return {
        "scratch traffic": "none" if mean is None else f"{share(mean)} over {len(counted)}",
        "worst": worst(counted),
        f"only ours moves {LEAST_TRAFFIC} bytes": names([p.name for p in traffic if p.peer < LEAST_TRAFFIC <= p.ours]),
    }


def names(found: Sequence[str]) -> str:
    """A count, with the first few names."""
    shown = ", ".join(f"`{name}`" for name in found[:3])
    return f"{len(found)}: {shown}{', ...' * (len(found) > 3)}" if found else "0"
