"""A decision tree, drawn from left to right so that its words stay level."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush

from errorbar import formatting
from errorbar.schemas.trees import TreeNode
from errorbar.web.charts import vega
from errorbar.web.charts.lettering import LINE, fit_all, text_width, wrap_all
from errorbar.web.document import Spec

MOST_ENDS, MOST_LEVELS, MOST_BRANCHES = 20, 4, 8
_GAP, _BETWEEN, _INDENT, _PAD, _WIDEST, _MOST_LINES = 20, 8, 22, 8, 300, 3

_Corners = dict[int, tuple[float, float]]
_Layout = tuple[_Corners, list[tuple[float, float, float, float]]]
"""Each node's top left corner, and the lines between the boxes."""


def top_of(nodes: Sequence[TreeNode]) -> dict[int, list[int]]:
    """Return the children to draw for each node that is opened. The nodes with the most rows are opened first."""

    def lightness(node: int) -> float:
        return -sum(nodes[node].counts)

    opened: dict[int, list[int]] = {}
    waiting, ends = [(lightness(0), 0)], 1
    while waiting:
        node = nodes[heappop(waiting)[1]]
        listed = [child for child in node.children if child < len(nodes)]  # a huge tree's result has only its top
        children = sorted(sorted(listed, key=lightness)[:MOST_BRANCHES])
        if children and node.depth < MOST_LEVELS and ends + len(children) - 1 <= MOST_ENDS:
            opened[node.id] = children
            ends += len(children) - 1
            for child in children:
                heappush(waiting, (lightness(child), child))
    return opened


@dataclass(frozen=True)
class TreeDrawing:
    nodes: Sequence[TreeNode]
    classes: Sequence[str]
    opened: Mapping[int, Sequence[int]]

    def __call__(self, width: int) -> Spec:
        drawn, is_narrow = list(self._rows()), width <= vega.NARROW
        depth = max(self.nodes[node].depth for node in drawn)
        box = width - 4 - _INDENT * depth if is_narrow else min(_WIDEST, (width - 4 - _GAP * depth) / (depth + 1))
        conditions, outcomes = self._conditions(drawn, box - 2 * _PAD), self._outcomes(drawn, box - 2 * _PAD)
        height = 12 + LINE * max(len(conditions[node]) + len(outcomes[node]) for node in drawn)
        corners, links = self._outline(height) if is_narrow else self._spread(box, height)
        layers = [vega.shapes(links, {"type": "rule", "color": vega.FAINT})]
        styles: dict[str, Spec] = {
            "split": {"fill": vega.PAPER, "stroke": vega.FAINT},
            "leaf": {"fill": vega.SHADES[1], "stroke": vega.BLUE, "strokeWidth": 1.5},
            "cut": {"fill": vega.PAPER, "stroke": vega.MUTED, "strokeDash": [4, 3]},
        }
        for role, style in styles.items():
            boxes = [(x, y, x + box, y + height) for node, (x, y) in corners.items() if self._role(node) == role]
            layers.append(vega.shapes(boxes, {"type": "rect", "cornerRadius": 6, **style}))
        above = [(x + _PAD, y + 13.5, conditions[node]) for node, (x, y) in corners.items()]
        below = [(x, y + LINE * len(lines), outcomes[node]) for node, (x, y, lines) in zip(corners, above, strict=True)]
        layers += [vega.paragraphs(above, align="left"), vega.paragraphs(below, align="left", color=vega.MUTED)]
        return vega.frame(layers, width - 4, max(y for _, y in corners.values()) + height, (2, 2, 2, 2))

    def _spread(self, box: float, height: float) -> _Layout:
        """Lay the tree out with a column for each level."""
        tops = {node: (height + _BETWEEN) * row for node, row in self._rows().items()}
        corners: _Corners = {node: ((box + _GAP) * self.nodes[node].depth, top) for node, top in tops.items()}
        links = []
        for parent, children in self.opened.items():
            x, y = corners[parent][0] + box, tops[parent] + height / 2
            fork, ys = x + _GAP / 2, [tops[child] + height / 2 for child in children]
            links += [(x, y, fork, y), (fork, ys[0], fork, ys[-1]), *((fork, v, x + _GAP, v) for v in ys)]
        return corners, links

    def _outline(self, height: float) -> _Layout:
        """Lay the tree out for a phone: a row for each node, indented under its parent.

        `_rows` meets them in that order.
        """
        corners: _Corners = {
            node: (_INDENT * self.nodes[node].depth, (height + _BETWEEN) * row) for row, node in enumerate(self._rows())
        }
        links = []
        for parent, children in self.opened.items():
            x, ys = corners[parent][0] + _INDENT / 2, [corners[child][1] + height / 2 for child in children]
            links += [(x, corners[parent][1] + height, x, ys[-1]), *((x, y, x + _INDENT / 2, y) for y in ys)]
        return corners, links

    def _rows(self) -> dict[int, float]:
        """Place each node vertically.

        Each end has a row of its own, and a parent stands midway between its first and last child.
        """
        rows: dict[int, float] = {}

        def place(node: int, row: int) -> int:
            children = self.opened.get(node, ())
            rows[node] = row
            for child in children:
                row = place(child, row)
            if children:
                rows[node] = (rows[children[0]] + rows[children[-1]]) / 2
            return row + (not children)

        place(0, 0)
        return rows

    def _role(self, node: int) -> str:
        children = self.nodes[node].children
        return "leaf" if not children else "split" if len(self.opened.get(node, ())) == len(children) else "cut"

    def _conditions(self, drawn: Sequence[int], room: float) -> dict[int, list[str]]:
        conditions = [self.nodes[node].condition or "All rows" for node in drawn]
        return dict(zip(drawn, wrap_all(conditions, room, _MOST_LINES), strict=True))

    def _outcomes(self, drawn: Sequence[int], room: float) -> dict[int, list[str]]:
        """Return each node's class and its share of the node, on one line if they fit."""
        nodes, found = [self.nodes[node] for node in drawn], {}
        for node, name in zip(nodes, fit_all([node.prediction for node in nodes], room - text_width(":")), strict=True):
            own = node.counts[self.classes.index(node.prediction)]
            share = f"{formatting.count(own)} of {formatting.count(sum(node.counts))}"
            found[node.id] = [line] if text_width(line := f"{name}: {share}") <= room else [f"{name}:", share]
        return found
