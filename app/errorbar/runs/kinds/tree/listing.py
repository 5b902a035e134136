"""A fitted tree as its result shows it: flat nodes, and rules."""

from functools import cached_property

import numpy as np

from errorbar.models.tree_format import FittedTree
from errorbar.notices import Notice
from errorbar.schemas.trees import TreeNode, TreeRule
from errorbar.tables.features import Features
from errorbar.trees.nodes import ANY_VALUE, SPREAD
from errorbar.trees.rules import Condition, Vocabulary, branch_conditions, most_listed, paths
from errorbar.trees.tree import decide

MOST_NODES = 100_000
MOST_COUNTS = 2_000_000


class TreeListing:
    """Describes a tree's first `size` nodes for the result. Those are all of them unless the tree is huge.

    The branches that a tree omits are listed if the whole tree then fits.
    """

    def __init__(self, fitted: FittedTree, features: Features) -> None:
        self.classes, self.features = fitted.classes, features
        most = min(MOST_NODES, MOST_COUNTS // len(self.classes))
        self.tree = fitted.tree.with_empty_branches() if fitted.tree.node_count <= most else fitted.tree
        self.size = min(len(self.tree), most)
        self.decisions = decide(self.tree.shares, fitted.costs)

    @cached_property
    def conditions(self) -> list[Condition | None]:
        incomplete = np.asarray(np.isnan(self.features.values).any(axis=0)).tolist()
        return branch_conditions(self.tree, Vocabulary(self.features.names, self.features.categories, incomplete))

    def nodes(self) -> list[TreeNode]:
        tree, listed = self.tree, []
        figures = zip(tree.parents.tolist(), tree.impurities.tolist(), self.decisions.tolist(), strict=True)
        for index, (parent, impurity, decision) in zip(range(self.size), figures, strict=False):
            node = dict(zip(tree.nodes.dtype.names or (), tree.nodes[index].item(), strict=True))
            splits, spreads = node["branches"] > 0, node["missing_branch"] == SPREAD
            categories = self.features.categories[node["feature"]] if splits else None
            if categories is not None and (node["member_count"] or not spreads):
                members = tree.members[node["first_member"] :][: node["member_count"]]
                categories = tuple(categories[code] for code in members)
            condition = self.conditions[index]
            listed.append(
                TreeNode(
                    id=index,
                    parent=parent if index else None,
                    children=list(range(node["first_child"], node["first_child"] + node["branches"])),
                    depth=node["depth"],
                    condition=condition and condition.text(most_listed(self.size)),
                    feature=self.features.names[node["feature"]] if splits else None,
                    threshold=node["threshold"] if node["threshold"] < ANY_VALUE else None,
                    categories=None if categories is None else list(categories),
                    missing_child=node["first_child"] + node["missing_branch"] if splits and not spreads else None,
                    counts=tree.counts[index].tolist(),
                    impurity=impurity,
                    gain=node["gain"] if splits else None,
                    prediction=self.classes[decision],
                )
            )
        return listed

    def rules(self) -> list[TreeRule]:
        rules = []
        for leaf, conditions in paths(self.tree, self.conditions, self.size):
            prediction = self.classes[self.decisions[leaf]]
            support, right = float(self.tree.weights[leaf]), float(self.tree.counts[leaf, self.decisions[leaf]])
            rules.append(
                TreeRule(
                    node=leaf,
                    conditions=conditions,
                    prediction=prediction,
                    text=f"if {' and '.join(conditions)} then {prediction}" if conditions else f"always {prediction}",
                    support=support,
                    errors=support - right,
                    accuracy=right / support if support else None,
                )
            )
        return rules

    def warnings(self) -> list[Notice]:
        """Say what the listing leaves out, if anything."""
        tree = self.tree
        if self.size == tree.node_count:
            return []
        message = (
            f"Only {'the first ' * (self.size < len(tree))}{self.size:,} of the tree's {tree.node_count:,} nodes are "
            "listed, with their rules. "
        )
        if tree.omitted_branches:
            message += (
                f"Its {tree.omitted_branches:,} empty branches are left out: a category that a node does not list gets "
                "that node's own prediction. "
            )
        remedy = "The stored model is whole. Limit or prune the tree to read all of it."
        return [Notice("tree_listed_in_part", message + remedy)]

    def importances(self) -> dict[str, float]:
        splits, names = self.tree.splits, self.features.names
        removed = (self.tree.nodes["gain"] * self.tree.weights)[splits]
        by_feature = np.bincount(self.tree.nodes["feature"][splits], removed, len(names))
        return dict(zip(names, (by_feature / (by_feature.sum() or 1)).tolist(), strict=True))
