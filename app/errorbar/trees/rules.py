"""A tree in words: the condition on each branch, and a rule for each leaf."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from errorbar.formatting import midpoint
from errorbar.trees.nodes import ANY_VALUE, LEAF, SPREAD
from errorbar.trees.tree import Tree

MOST_LISTED, LEAST_LISTED = 200_000, 20
"""The conditions of a tree share out the first number of categories to list, and each may list the second."""


@dataclass(frozen=True)
class Condition:
    """What a path through the tree asks of one feature."""

    feature: str
    above: float = -math.inf
    at_most: float = ANY_VALUE
    among: frozenset[str] | None = None
    outside: frozenset[str] = frozenset()
    missing: bool = False
    """Whether rows without a value are known to pass."""

    def __and__(self, other: Self) -> "Condition":
        outside = self.outside | other.outside
        lists = [among for among in (self.among, other.among) if among is not None]
        return Condition(
            self.feature,
            max(self.above, other.above),
            min(self.at_most, other.at_most),
            frozenset.intersection(*lists) - outside if lists else None,
            frozenset() if lists else outside,
            self.missing and other.missing,
        )

    def text(self, most: int) -> str:
        """Write the condition with at most so many of its categories, and a count of the rest."""
        name = self.feature
        if self.above == ANY_VALUE or self.among == frozenset():
            return f"{name} is missing"
        if self.among or self.outside:
            categories = self.among or self.outside
            listed = heapq.nsmallest(most, categories)
            if len(categories) > most:
                listed.append(f"and {len(categories) - most:,} more")
            one, several = ("=", "in") if self.among else ("!=", "not in")
            text = f"{name} {one} {listed[0]}" if len(listed) == 1 else f"{name} {several} {{{', '.join(listed)}}}"
        elif self.at_most < ANY_VALUE:
            text = f"{midpoint(self.above)} < " * (self.above > -math.inf) + f"{name} <= {midpoint(self.at_most)}"
        elif self.above > -math.inf:
            text = f"{name} > {midpoint(self.above)}"
        else:
            return f"{name} is not missing"
        return f"({text} or missing)" if self.missing else text


@dataclass(frozen=True)
class Vocabulary:
    names: Sequence[str]
    categories: Sequence[Sequence[str] | None]
    incomplete: Sequence[bool]
    """Which features had missing values in training. The conditions on others do not mention any."""


def branch_conditions(tree: Tree, words: Vocabulary) -> list[Condition | None]:
    """Return, for each node, what its parent asks of the rows that it sends there."""
    conditions: list[Condition | None] = [None] * len(tree)
    fields = ["feature", "threshold", "first_child", "missing_branch", "first_member", "member_count"]
    for feature, threshold, first, missing_branch, member, members in tree.nodes[tree.splits][fields].tolist():
        name, categories = words.names[feature], words.categories[feature]
        left, right = (words.incomplete[feature] and missing_branch == branch for branch in (0, 1))
        if categories is not None and (members or missing_branch != SPREAD):
            categories = [categories[code] for code in tree.members[member : member + members]]
        if categories is None:
            found = [Condition(name, at_most=threshold, missing=left), Condition(name, above=threshold, missing=right)]
        elif missing_branch == SPREAD:
            found = [Condition(name, among=frozenset([category])) for category in categories]
        else:
            listed = frozenset(categories)
            found = [Condition(name, among=listed, missing=left), Condition(name, outside=listed, missing=right)]
        conditions[first : first + len(found)] = found
    return conditions


def most_listed(size: int) -> int:
    """Return how many categories a condition lists in a tree of so many nodes, so that a huge one stays in bounds."""
    return max(LEAST_LISTED, MOST_LISTED // size)


def paths(tree: Tree, conditions: Sequence[Condition | None], size: int) -> Iterator[tuple[int, list[str]]]:
    """Yield each leaf among the first `size` nodes, from left to right, with the conditions on the way to it.

    Those on one feature are merged, so a rule stays short however deep its leaf.
    """
    nodes = tree.nodes[["feature", "first_child", "branches"]].tolist()
    most = most_listed(size)
    pending: list[tuple[int, dict[str, tuple[Condition, str]]]] = [(0, {})]
    while pending:
        node, asked = pending.pop()
        if (condition := conditions[node]) is not None:
            if condition.feature in asked:
                condition &= asked[condition.feature][0]
            asked = asked | {condition.feature: (condition, condition.text(most))}
        feature, first, branches = nodes[node]
        if feature == LEAF:
            yield node, [text for _, text in asked.values()]
        pending.extend((child, asked) for child in reversed(range(first, min(first + branches, size))))
