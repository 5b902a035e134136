"""Lines, bands and marked points on two axes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from errorbar.schemas.base import Estimate
from errorbar.web.charts import vega
from errorbar.web.charts.vega import Axis, layer
from errorbar.web.document import Spec

Values = Sequence[float | None]

_LEFT, _RIGHT, _AXIS_HEIGHT, _HEIGHT = 56, 16, 46, 250


@dataclass(frozen=True)
class Series:
    name: str
    """A series with an empty name stays out of the key."""
    x: Values
    y: Values
    low: Values = ()
    high: Values = ()
    style: Literal["line", "steps", "joined_points", "points", "cloud", "guide", "area"] = "line"
    look: int = 0
    """This picks the colour, and with it the dashes and shape, so that colour is never the only difference."""

    @staticmethod
    def of(name: str, x: Values, estimates: Sequence[Estimate], *, look: int = 0, joined: bool = True) -> "Series":
        y, low, high = ([getattr(each, part) for each in estimates] for part in ("value", "low", "high"))
        return Series(name, x, y, low, high, "joined_points" if joined else "points", look)

    def marks(self) -> list[Spec]:
        """Return the series' marks. The first stands for it in the key."""
        look = self.look % len(vega.COLOURS)
        line = {"type": "line", "color": vega.COLOURS[look], "strokeDash": vega.DASHES[look], "strokeWidth": 2}
        point = {"type": "point", "color": vega.COLOURS[look], "shape": vega.SHAPES[look], "size": 45}
        match self.style:
            case "guide":
                return [line | {"color": vega.FAINT, "strokeDash": [3, 3], "strokeWidth": 1}]
            case "area":
                return [{"type": "area", "color": vega.FAINT, "opacity": 0.45}]
            case "cloud":
                return [point | {"opacity": 0.5, "size": 26}]
            case "points":
                return [point]
            case "joined_points":
                return [point, line | {"strokeWidth": 1.5}]
            case _:
                return [line]

    def layers(self, x: Spec, y: Spec) -> Iterator[Spec]:
        if self.low:
            bars = ({"x": a, "y": b, "y2": c} for a, b, c in zip(self.x, self.low, self.high, strict=True))
            # A line's intervals are drawn as one band, and those of points as bars.
            shape = (
                {"type": "area", "opacity": 0.2}
                if self.style == "line"
                else {"type": "rule", "strokeWidth": 2, "opacity": 0.65}
            )
            yield layer(bars, shape | {"color": self.marks()[0]["color"]}, x=x, y=y, y2={"field": "y2"})
        rows = [{"x": a, "y": b, "order": order} for order, (a, b) in enumerate(zip(self.x, self.y, strict=True))]
        for mark in reversed(self.marks()):
            if mark["type"] == "line":
                steps = {"interpolate": "step-before"} if self.style == "steps" else {}
                yield layer(rows, mark | steps, x=x, y=y, order={"field": "order", "type": "quantitative"})
            else:
                yield layer(rows, mark, x=x, y=y | ({"stack": None} if mark["type"] == "area" else {}))


@dataclass(frozen=True)
class Marker:
    """A marked point, drawn as an outline so that several on one spot can all be seen."""

    name: str
    x: float | None
    y: float | None
    look: int

    @property
    def mark(self) -> Spec:
        shape, colour = vega.SHAPES[self.look], vega.COLOURS[self.look] if self.look else vega.INK
        return {"type": "point", "shape": shape, "color": colour, "filled": False, "size": 170, "strokeWidth": 1.8}


@dataclass(frozen=True)
class Plot:
    x: Axis
    y: Axis
    series: Sequence[Series]
    markers: Sequence[Marker] = ()

    def __call__(self, width: int) -> Spec:
        plot = width - _LEFT - _RIGHT
        across = [value for each in self.series for value in each.x] + [marker.x for marker in self.markers]
        up = [v for each in self.series for v in (*each.y, *each.low, *each.high)] + [m.y for m in self.markers]
        x, y = self.x.channel("x", across, plot), self.y.channel("y", up, _HEIGHT)
        entries = [(each.name, each.marks()[0]) for each in self.series if each.name]
        entries += [(marker.name, marker.mark | {"size": 70}) for marker in self.markers]
        key, key_height = vega.key(entries, -_LEFT, _HEIGHT + _AXIS_HEIGHT, width)
        layers = [
            *(part for each in self.series for part in each.layers(x, y)),
            *(layer([{"x": marker.x, "y": marker.y}], marker.mark, x=x, y=y) for marker in self.markers),
            *key,
        ]
        return vega.frame(layers, plot, _HEIGHT, (10, _RIGHT, _AXIS_HEIGHT + key_height, _LEFT), self.x.labels)


def diagonal(name: str, low: float = 0, high: float = 1) -> Series:
    return Series(name, [low, high], [low, high], style="guide")


def share_axis(title: str) -> Axis:
    return Axis(title, (0, 1))
