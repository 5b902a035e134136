"""A confusion matrix as a picture."""

from errorbar.web.charts import vega
from errorbar.web.charts.lettering import fit_all, text_width
from errorbar.web.document import Matrix, Spec

_FIRST_DARK = 4
_ROW, _LABEL = 34, 220


def heatmap(matrix: Matrix) -> Spec:
    cell = max(56, 14 + max(text_width(count) for row in matrix.counts for count in row))
    width, height = max(cell * len(matrix.columns), 120), _ROW * len(matrix.rows)
    cells = [
        (cell * j, _ROW * i, count, shade)
        for i, (counts, shades) in enumerate(zip(matrix.counts, matrix.shades, strict=True))
        for j, (count, shade) in enumerate(zip(counts, shades, strict=True))
    ]
    rows, columns = (fit_all(names, _LABEL) for names in (matrix.rows, matrix.columns))
    left, top = (12 + max(map(text_width, names)) for names in (rows, columns))
    layers = [
        vega.shapes(
            ((x, y, x + cell - 2, y + _ROW - 2) for x, y, _, shade in cells if shade == level),
            {"type": "rect", "color": fill},
        )
        for level, fill in enumerate(vega.SHADES)
    ]
    for dark, colour in ((False, vega.INK), (True, vega.ON_BLUE)):
        mine = [(x + cell / 2, y + _ROW / 2, count) for x, y, count, shade in cells if (shade >= _FIRST_DARK) == dark]
        layers.append(vega.texts(mine, color=colour))
    layers += [
        vega.texts(((-8, _ROW * (i + 0.5), name) for i, name in enumerate(rows)), align="right"),
        vega.texts(((cell * (j + 0.5), -8, name) for j, name in enumerate(columns)), align="left", angle=270),
        vega.texts([(width / 2, -top - 10, "Predicted class")], color=vega.MUTED),
        vega.texts([(-left - 10, height / 2, "True class")], color=vega.MUTED, angle=270),
    ]
    return vega.frame(layers, width, height, (top + 22, 4, 4, left + 22))
