"""Amounts that have no interval, as bars from zero."""

from collections.abc import Mapping
from dataclasses import dataclass

from errorbar import formatting
from errorbar.web.charts import vega
from errorbar.web.charts.lettering import fit_all
from errorbar.web.document import Spec

_ROW, _FIGURE = 22, 64


@dataclass(frozen=True)
class Bars:
    amounts: Mapping[str, float]

    def __call__(self, width: int) -> Spec:
        left = 150 if width <= vega.NARROW else 240
        plot, most = width - left - _FIGURE, max(self.amounts.values()) or 1
        labels = fit_all(list(self.amounts), left - 8)
        rows = [
            (_ROW * (i + 0.5), label, amount, plot * amount / most)
            for i, (label, amount) in enumerate(zip(labels, self.amounts.values(), strict=True))
        ]
        layers = [
            vega.shapes(((0, y - 7, end, y + 7) for y, _, _, end in rows), {"type": "rect", "color": vega.BLUE}),
            vega.texts(((-left, y, label) for y, label, _, _ in rows), align="left"),
            vega.texts(
                ((end + 6, y, formatting.number(v, 3)) for y, _, v, end in rows), align="left", color=vega.MUTED
            ),
        ]
        return vega.frame(layers, plot, _ROW * len(rows), (2, _FIGURE, 2, left))
