"""A decision tree, drawn from left to right so that its words stay level."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush

from errorbar.schemas.trees import TreeNode
from errorbar.web import text
from errorbar.web.charts import vega
from errorbar.web.document import Spec

MOST_ENDS, MOST_LEVELS, MOST_BRANCHES = 20, 4, 8
_WIDTH, _HEIGHT, _ACROSS, _DOWN, _PAD = 192, 42, 211, 50, 8


def top_of(nodes: Sequence[TreeNode]) -> dict[int, list[int]]:
    """The children to draw for each node that is opened. The nodes with the most rows are opened first."""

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

    def __call__(self, _: int) -> Spec:
        tops = self._tops()
        corners = {node: (_ACROSS * self.nodes[node].depth, top) for node, top in tops.items()}
        links = []
        for parent, children in self.opened.items():
            x, y = corners[parent][0] + _WIDTH, tops[parent] + _HEIGHT / 2
            fork, ys = x + (_ACROSS - _WIDTH) / 2, [tops[child] + _HEIGHT / 2 for child in children]
            links += [(x, y, fork, y), (fork, ys[0], fork, ys[-1]), *((fork, v, 2 * fork - x, v) for v in ys)]
        layers = [vega.shapes(links, {"type": "rule", "color": vega.FAINT})]
        styles: dict[str, Spec] = {
            "split": {"fill": "white", "stroke": vega.FAINT},
            "leaf": {"fill": "#e1ebf8", "stroke": vega.BLUE, "strokeWidth": 1.5},
            "cut": {"fill": "white", "stroke": vega.MUTED, "strokeDash": [4, 3]},
        }
        for role, style in styles.items():
            boxes = [(x, y, x + _WIDTH, y + _HEIGHT) for node, (x, y) in corners.items() if self._role(node) == role]
            layers.append(vega.shapes(boxes, {"type": "rect", "cornerRadius": 6, **style}))
        conditions = ((x + _PAD, y + 13, self._condition(node)) for node, (x, y) in corners.items())
        outcomes = ((x + _PAD, y + 30, self._outcome(node)) for node, (x, y) in corners.items())
        layers += [vega.texts(conditions, align="left"), vega.texts(outcomes, align="left", color=vega.MUTED)]
        width, height = (max(values) for values in zip(*corners.values(), strict=True))
        return vega.frame(layers, width + _WIDTH, height + _HEIGHT, (2, 2, 2, 2))

    def _tops(self) -> dict[int, float]:
        """Each end has a row of its own, and a parent stands midway between its first and last child."""
        tops: dict[int, float] = {}

        def place(node: int, row: int) -> int:
            children = self.opened.get(node, ())
            tops[node] = _DOWN * row
            for child in children:
                row = place(child, row)
            if children:
                tops[node] = (tops[children[0]] + tops[children[-1]]) / 2
            return row + (not children)

        place(0, 0)
        return tops

    def _role(self, node: int) -> str:
        children = self.nodes[node].children
        return "leaf" if not children else "split" if len(self.opened.get(node, ())) == len(children) else "cut"

    def _condition(self, node: int) -> str:
        return vega.fit(self.nodes[node].condition or "All rows", _WIDTH - 2 * _PAD)

    def _outcome(self, node: int) -> str:
        counts, prediction = self.nodes[node].counts, self.nodes[node].prediction
        share = f": {text.count(counts[self.classes.index(prediction)])} of {text.count(sum(counts))}"
        return vega.fit(prediction, _WIDTH - 2 * _PAD - vega.text_width(share)) + share
