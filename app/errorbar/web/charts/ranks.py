"""The critical-difference diagram of Demšar (2006)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from errorbar import formatting
from errorbar.web.charts import vega
from errorbar.web.charts.lettering import fit_all
from errorbar.web.document import Spec

_ROW, _BAR = 22, 9


def cliques(ranks: Sequence[float], critical: float) -> list[tuple[int, int]]:
    """Return the first and last place of each longest stretch of sorted ranks within which no two differ."""
    found: list[tuple[int, int]] = []
    for first, rank in enumerate(ranks):
        last = max(place for place, other in enumerate(ranks) if other - rank <= critical)
        if last > first and (not found or last > found[-1][1]):
            found.append((first, last))
    return found


@dataclass(frozen=True)
class CriticalDifference:
    average_ranks: Mapping[str, float]
    critical: float

    def __call__(self, width: int) -> Spec:
        names = sorted(self.average_ranks, key=self.average_ranks.__getitem__)
        ranks = [self.average_ranks[name] for name in names]
        side = 180 if width <= vega.NARROW else 340
        plot, last = width - side - 24, max(len(names), 1 + self.critical)

        def at(rank: float) -> float:
            return plot * (rank - 1) / (last - 1)

        groups = cliques(ranks, self.critical)
        places = [28 + _BAR * len(groups) + _ROW * index for index in range(len(names))]
        ticks = range(1, len(names) + 1, 1 + int(22 * last / plot))
        stems = [(at(rank), 0, at(rank), y) for rank, y in zip(ranks, places, strict=True)]
        bars = [(at(ranks[a]) - 3, 14 + _BAR * i, at(ranks[b]) + 3, 14 + _BAR * i) for i, (a, b) in enumerate(groups)]
        ruler = at(1 + self.critical)
        scale = [(0, 0, at(len(names)), 0), *((at(tick), -5, at(tick), 0) for tick in ticks)]
        scale += [(0, -34, ruler, -34), (0, -38, 0, -30), (ruler, -38, ruler, -30)]
        labels = [
            f"{name} ({formatting.number(rank, 2)})"
            for name, rank in zip(fit_all(names, side - 62), ranks, strict=True)
        ]
        critical = f"Critical difference {formatting.number(self.critical, 2)}"
        layers = [
            vega.shapes(scale, {"type": "rule", "color": vega.INK}),
            vega.shapes([*stems, *((-6, y, x, y) for x, _, _, y in stems)], {"type": "rule", "color": vega.FAINT}),
            vega.shapes(bars, {"type": "rule", "color": vega.BLUE, "strokeWidth": 4, "strokeCap": "round"}),
            vega.texts(((at(tick), -14, str(tick)) for tick in ticks), color=vega.MUTED),
            vega.texts([(0, -48, critical)], align="left", color=vega.MUTED),
            vega.texts([(-16, -14, "Average rank")], align="right", color=vega.MUTED),
            vega.texts(((-10, y, label) for y, label in zip(places, labels, strict=True)), align="right"),
        ]
        return vega.frame(layers, plot, places[-1], (58, 24, 12, side))
