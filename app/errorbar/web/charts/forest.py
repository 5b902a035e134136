"""Estimates with their intervals, one to a row, on a common scale."""

from collections.abc import Sequence
from dataclasses import dataclass

from errorbar import formatting
from errorbar.schemas.base import Estimate
from errorbar.web.charts import vega
from errorbar.web.charts.lettering import LINE, text_width, wrap_all
from errorbar.web.charts.vega import Axis, layer, paragraphs, pixels, texts
from errorbar.web.document import Spec, Tone

_COLOURS: dict[Tone | None, str] = {None: vega.BLUE, "pass": vega.GREEN, "fail": vega.RED, "inconclusive": vega.GOLD}
_REFERENCE = {"type": "point", "shape": "diamond", "filled": False, "color": vega.ORANGE, "strokeWidth": 1.5}
_DASHED = {"type": "rule", "color": vega.INK, "strokeDash": [4, 3]}
_AXIS_HEIGHT, _CAP, _EDGE, _MOST_LINES = 26, 4, 24, 4


@dataclass(frozen=True)
class Row:
    label: str
    estimate: Estimate
    reference: float | None = None
    tone: Tone | None = None
    """The row's tone is shown as a word as well as a colour."""
    detail: str = ""
    """This follows the label in brackets, and is never cut."""

    def named(self, label: str) -> str:
        return f"{label} ({self.detail})" if self.detail else label


@dataclass(frozen=True)
class Forest:
    rows: Sequence[Row]
    axis: str = ""
    point_name: str = ""
    reference_name: str = ""
    line: tuple[str, float] | None = None
    """A value that every row is held against, and its name."""
    within: tuple[float | None, float | None] = (None, None)
    """The range of the metric, which the axis does not leave."""
    limits: Sequence[float] = ()
    """No figure is rounded to one of these, or past it."""

    def __call__(self, width: int) -> Spec:
        # With little room, a row's words go above its bar and not beside it.
        stacked = width <= vega.NARROW
        left, right = (_EDGE, _EDGE) if stacked else self._margins()
        labels = self._labels(width - 4 if stacked else left - 16, stacked)
        plot, height, places = width - left - right, 0.0, []
        for lines in labels:
            step = LINE * len(lines) + (25 if stacked else 13)
            places.append(height + (step - 12 if stacked else step / 2))
            height += step
        x = self._scale(plot, grid=not stacked)
        bottom = _AXIS_HEIGHT + 20 * bool(self.axis)
        key, key_height = vega.key(self._key(), -left if stacked else 0, height + bottom, plot + right)
        layers = [
            *([vega.shapes([(0, y, plot, y) for y in places], {"type": "rule", "color": vega.GRID})] * stacked),
            *self._line(x, places, height, stacked),
            layer(({"x": r.reference, "y": y} for r, y in zip(self.rows, places, strict=True)), _REFERENCE, x=x, y=_Y),
            *(each for tone in _COLOURS for each in self._bars(tone, x, places)),
            *self._words(labels, places, plot, left, stacked),
            *key,
        ]
        return vega.frame(layers, plot, height, (4, right, bottom + key_height, left))

    def _figures(self, row: Row) -> str:
        return formatting.with_interval(row.estimate, limits=self.limits) + (f", {row.tone}" if row.tone else "")

    def _margins(self) -> tuple[int, int]:
        """Return margins wide enough for the words and otherwise alike, so that the charts of a page line up."""
        labels = max((text_width(row.named(row.label)) for row in self.rows), default=0)
        figures = max((text_width(self._figures(row)) for row in self.rows), default=0)
        return min(360, max(220, round(labels) + 20)), max(180, round(figures) + 24)

    def _labels(self, room: float, stacked: bool) -> list[list[str]]:
        """Return the lines of each row's label. Above a bar, the last of them leaves room for the figures."""
        found = []
        for row, lines in zip(self.rows, wrap_all([row.label for row in self.rows], room, _MOST_LINES), strict=True):
            last = row.named(lines[-1])
            lines[-1:] = [last] if text_width(last) <= room else [lines[-1], row.named("").strip()]
            is_full = stacked and text_width(f"{lines[-1]}   {self._figures(row)}") > room
            found.append([*lines, *[""] * is_full])
        return found

    def _scale(self, plot: int, *, grid: bool) -> Spec:
        values = [v for r in self.rows for v in (r.estimate.value, r.estimate.low, r.estimate.high, r.reference)]
        domain = vega.span([*values, self.line and self.line[1]], within=self.within)
        x = Axis(self.axis, domain).channel("x", (), plot)
        x["axis"]["grid"] = grid
        return x

    def _key(self) -> list[tuple[str, Spec]]:
        entries: list[tuple[str, Spec]] = []
        if any(row.reference is not None for row in self.rows):
            entries += [(self.point_name, {"type": "point", "color": vega.BLUE}), (self.reference_name, _REFERENCE)]
        return entries + ([(self.line[0], _DASHED)] if self.line else [])

    def _line(self, x: Spec, places: Sequence[float], height: float, stacked: bool) -> list[Spec]:
        if self.line is None:
            return []
        pieces = [(y - 7, y + 11) for y in places] if stacked else [(0, height)]
        rows = ({"x": self.line[1], "y": top, "y2": bottom} for top, bottom in pieces)
        return [layer(rows, _DASHED, x=x, y=_Y, y2={"field": "y2"})]

    def _bars(self, tone: Tone | None, x: Spec, places: Sequence[float]) -> list[Spec]:
        mine = [(row.estimate, y) for row, y in zip(self.rows, places, strict=True) if row.tone == tone]
        rule = {"type": "rule", "color": _COLOURS[tone], "strokeWidth": 2}
        # A bound that stands alone is joined to its value.
        ends = [{"x": end, "x2": each.value, "y": y} for each, y in mine for end in (each.low, each.high)]
        caps = ({"x": end["x"], "y": y - _CAP, "y2": y + _CAP} for end in ends if (y := end["y"]) is not None)
        points = ({"x": each.value, "y": y} for each, y in mine)
        return [
            layer(ends, rule, x=x, x2={"field": "x2"}, y=_Y),
            layer(caps, rule, x=x, y=_Y, y2={"field": "y2"}),
            layer(points, {"type": "point", "color": _COLOURS[tone]}, x=x, y=_Y),
        ]

    def _words(
        self, labels: Sequence[Sequence[str]], places: Sequence[float], plot: int, left: int, stacked: bool
    ) -> list[Spec]:
        lift, share, end, align = (17, 1.0, plot + left - 2, "right") if stacked else (0, 0.5, plot + 20, "left")
        names = (
            (2 - left, y - lift - share * LINE * (len(lines) - 1), lines)
            for lines, y in zip(labels, places, strict=True)
        )
        figures = ((end, y - lift, self._figures(row)) for row, y in zip(self.rows, places, strict=True))
        return [paragraphs(names, align="left"), texts(figures, align=align, color=vega.MUTED)]


_Y = pixels("y")
