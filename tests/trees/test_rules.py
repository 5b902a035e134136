import math

import numpy as np
import pytest

from errorbar.trees.cart import Cart
from errorbar.trees.nodes import ANY_VALUE
from errorbar.trees.rules import Condition, Vocabulary, branch_conditions, most_listed, paths
from tests.trees.tables import fit

AB, B = frozenset("ab"), frozenset("b")


@pytest.mark.parametrize(
    ("first", "second", "text"),
    [
        ({"at_most": 7}, {"above": 0.1 + 0.2}, "0.3 < x <= 7"),
        ({"above": 1, "missing": True}, {"above": 2, "missing": True}, "(x > 2 or missing)"),
        ({"above": 1, "missing": True}, {"above": 2}, "x > 2"),
        ({"at_most": 7, "missing": True}, {"above": ANY_VALUE, "missing": True}, "x is missing"),
        ({"above": -math.inf}, {"at_most": ANY_VALUE}, "x is not missing"),
        ({"among": AB}, {"outside": B}, "x = a"),
        ({"outside": AB}, {"outside": frozenset("c")}, "x not in {a, b, c}"),
        ({"among": B, "missing": True}, {"outside": B, "missing": True}, "x is missing"),
    ],
)
def test_conditions_on_one_feature_merge(first, second, text):
    assert (Condition("x", **first) & Condition("x", **second)).text(20) == text


def test_rules_run_from_left_to_right_and_say_where_missing_values_go():
    tree = fit(Cart(), [1, 2, 3, 4, 5, 6, 7, np.nan], [0, 0, 0, 1, 1, 1, 0, 1])
    conditions = branch_conditions(tree, Vocabulary(["x"], [None], [True]))
    rules = [texts for _, texts in paths(tree, conditions, len(tree))]
    assert rules == [["x <= 3.5"], ["(3.5 < x <= 6.5 or missing)"], ["x > 6.5"]]


def test_only_a_huge_tree_counts_the_categories_that_it_does_not_list():
    condition = Condition("x", among=frozenset(f"c{number:02}" for number in range(30)))
    assert condition.text(most_listed(5000)).endswith("c28, c29}")
    assert condition.text(most_listed(100_000)).endswith("c19, and 10 more}")
