"""Series for a `Plot` whose x axis has one place for each stretch of time."""

from collections.abc import Iterator
from dataclasses import dataclass

from errorbar.web.charts import vega
from errorbar.web.charts.plot import Series
from errorbar.web.charts.vega import layer
from errorbar.web.document import Spec

_BAR = 0.36
"""A bar reaches this far to each side of its place."""


@dataclass(frozen=True)
class Bands(Series):
    """Shades the places `x` from top to bottom."""

    colour: str = vega.FAINT

    def marks(self) -> list[Spec]:
        return [{"type": "area", "color": self.colour, "opacity": 0.2}]

    def layers(self, x: Spec, y: Spec) -> Iterator[Spec]:
        places = {place for place in self.x if place is not None}
        starts, ends = (sorted(place for place in places if place + side not in places) for side in (-1, 1))
        rows = ({"x": start - 0.5, "x2": end + 0.5} for start, end in zip(starts, ends, strict=True))
        yield layer(rows, self.marks()[0] | {"type": "rect"}, x=x, x2={"field": "x2"})


@dataclass(frozen=True)
class Columns(Series):
    """Amounts, as bars that rise from zero."""

    colour: str = vega.BLUE

    def marks(self) -> list[Spec]:
        return [{"type": "area", "color": self.colour}]

    def layers(self, x: Spec, y: Spec) -> Iterator[Spec]:
        pairs = zip(self.x, self.y, strict=True)
        rows = ({"x": at - _BAR, "x2": at + _BAR, "y": top, "y2": 0} for at, top in pairs if at is not None and top)
        yield layer(rows, self.marks()[0] | {"type": "rect"}, x=x, x2={"field": "x2"}, y=y, y2={"field": "y2"})


@dataclass(frozen=True)
class Level(Series):
    """A line right across the chart, at the one value in `y`."""

    @staticmethod
    def at(name: str, value: float | None, *, is_faint: bool = False) -> "Level":
        return Level(name, [0] * (value is not None), [value], style="guide" if is_faint else "line")

    def marks(self) -> list[Spec]:
        if self.style == "guide":
            return [{"type": "rule", "color": vega.MUTED, "strokeDash": [1.5, 3]}]
        return [{"type": "rule", "color": vega.INK, "strokeDash": [6, 3], "strokeWidth": 1.5}]

    def layers(self, x: Spec, y: Spec) -> Iterator[Spec]:
        yield layer([{"y": self.y[0]}], self.marks()[0], y=y)


@dataclass(frozen=True)
class Flags(Series):
    """Marks the places `x` at the top edge of the chart."""

    is_filled: bool = True

    def marks(self) -> list[Spec]:
        shape = "triangle-down" if self.is_filled else "triangle-right"
        return [{"type": "point", "shape": shape, "color": vega.RED, "filled": self.is_filled, "size": 130}]

    def layers(self, x: Spec, y: Spec) -> Iterator[Spec]:
        yield layer(({"x": place, "y": 0} for place in self.x), self.marks()[0], x=x, y=vega.pixels("y"))


@dataclass(frozen=True)
class Expectations(Series):
    """Figures that were not measured, as hollow points with dotted bars."""

    def marks(self) -> list[Spec]:
        return [{"type": "point", "shape": "diamond", "color": vega.ORANGE, "filled": False, "strokeWidth": 1.5}]

    def layers(self, x: Spec, y: Spec) -> Iterator[Spec]:
        bars, points = super().layers(x, y)
        yield bars | {"mark": bars["mark"] | {"strokeDash": [2, 2], "strokeWidth": 1.5}}
        yield points
