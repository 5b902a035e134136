"""The one compiled grower behind ID3, C4.5 and CART.

A node owns a range of columns of a block of keys, in which every feature's line is sorted. A split moves each line's
keys to their branches in order, so nothing is ever sorted again. Rows that are spread over the branches wait at the
end of the range, and are merged into one branch at a time.
"""

import math

import numpy as np

from errorbar.stats.arrays import Bools, Floats, Ints
from errorbar.trees.choice import CANDIDATE, HEAVIER, above_average, among_known, numeric_in_two, shuffle
from errorbar.trees.cuts import NO_SPLIT, best_subset, first_of_rank, tally, weight_of
from errorbar.trees.kernels import allocating, inner, outer
from errorbar.trees.policy import Policy
from errorbar.trees.presorted import MISSING_RANK, RANK_SHIFT, ROW_MASK
from errorbar.trees.tree import ANY_VALUE, LEAF, SPREAD, Nodes

OUT_OF_ROOM = -1
ROUNDING = 1e-10
"""A branch with a smaller share of its node's weight would be lost in the rounding of the others."""


@outer
def select(keys: Ints, repeats: Ints, block: Ints) -> None:
    """Copy each key into `block` as often as its row `repeats`. The block has a spare column, to save a branch."""
    for feature in range(len(keys)):
        line, at = block[feature], np.uint64(0)
        for key in keys[feature]:
            times = np.uint64(repeats[key & ROW_MASK])
            line[at] = key
            if times > 1:
                for again in range(at, at + times):
                    line[again] = key
            at += times


@inner
def _divide_in_two(line: Ints, branches: Ints, spare: Ints) -> None:
    """A stable partition. Each key is written to both sides, which costs less than a guess at its branch."""
    left = right = np.uint64(0)
    for key in line:
        branch = np.uint64(branches[key & ROW_MASK])
        line[left] = spare[right] = key
        left, right = left + np.uint64(1) - branch, right + branch
    for i in range(right):
        line[left + np.uint64(i)] = spare[i]


@allocating
def _divide(line: Ints, branches: Ints, starts: Ints, spare: Ints) -> None:
    """A stable partition into any number of branches."""
    places = np.empty(len(starts), np.int64)
    for branch in range(len(starts)):
        places[branch] = starts[branch]
    for key in line:
        branch = branches[key & ROW_MASK]
        spare[places[branch]] = key
        places[branch] += 1
    for i in range(len(line)):
        line[i] = spare[i]


@allocating
def _merged(block: Ints, start: int, stop: int, spread: int, spread_stop: int) -> Ints:
    """A new block of the keys in two ranges."""
    merged = np.empty((len(block), stop - start + spread_stop - spread), np.int64)
    for feature in range(len(block)):
        line, i, j = block[feature], start, spread
        for k in range(merged.shape[1]):
            if j == spread_stop or (i < stop and line[i] < line[j]):
                merged[feature, k], i = line[i], i + 1
            else:
                merged[feature, k], j = line[j], j + 1
    return merged


@inner
def _mark_subset(line: Ints, weights: Floats, chosen: Bools, weight: float, branches: Ints, members: Ints) -> int:
    """Send the lighter side of `chosen` down the first branch, and list its categories. Returns how many they are.

    A category that the node never saw is then in no list, and so follows the heavier side.
    """
    category, chosen_weight = 0, 0.0
    for i in range(len(line)):
        category += i > 0 and line[i] >> RANK_SHIFT != line[i - 1] >> RANK_SHIFT
        branches[line[i] & ROW_MASK] = chosen[category]
        chosen_weight += chosen[category] * weight_of(line[i], weights)
    category, count, lighter = 0, 0, 2 * chosen_weight <= weight
    for i in range(len(line)):
        rank = line[i] >> RANK_SHIFT
        new = i == 0 or rank != line[i - 1] >> RANK_SHIFT
        category += new and i > 0
        branches[line[i] & ROW_MASK] = chosen[category] != lighter
        if new and chosen[category] == lighter and rank != MISSING_RANK:
            members[count] = rank
            count += 1
    return count


@outer
def grow(  # noqa: C901 - each level of calls would compile all the searches below it once more
    block: Ints,
    size: int,
    values: Floats,
    categories: Ints,
    crowded: Bools,
    weights: Floats,
    logs: Floats,
    policy: Policy,
    nodes: Nodes,
    counts: Floats,
    members: Ints,
) -> tuple[int, int]:
    """Grow a tree on the first `size` columns of `block` into the zeroed `nodes`, `counts` and `members`.

    Returns how many nodes and members it has, or `OUT_OF_ROOM`. The block and the weights are used up.
    """
    features, tolerance = len(block), policy.tolerance
    branches, spare, chosen = np.empty(len(values), np.int32), np.empty(size + 1, np.int64), np.empty(size, np.bool_)
    candidates, order = np.empty(features, CANDIDATE), np.empty(features, np.int64)
    scratch = np.empty((2, counts.shape[1]))
    for feature in range(features):
        order[feature] = feature
    node_count, member_count, tree_weight = 1, 0, 0.0
    # A node, its block and range, where the rows spread at its parent begin, their weights there, and its share.
    pending = [(np.int64(0), block, np.int64(0), size, size, np.empty(0), 1.0)]
    while len(pending):
        index, block, start, stop, spread, held, share = pending.pop()
        node, total = nodes[index], counts[index]
        for i in range(len(held)):
            weights[block[0, spread + i] & ROW_MASK] = held[i] * share
        tally(block[0, spread : spread + len(held)], weights, 1.0, total)
        weight = tally(block[0, start:stop], weights, 1.0, total)
        rows, tree_weight, majority = stop - start + len(held), max(tree_weight, weight), 0.0
        node["feature"], node["threshold"], node["rows"] = LEAF, math.nan, rows
        for count in total:
            majority = max(majority, count)
        if (
            node["depth"] >= policy.max_depth
            or rows < max(policy.min_rows_split, 2 * policy.min_rows_leaf)
            or weight < 2 * policy.min_weight_leaf - tolerance
            or weight - majority <= (tolerance if policy.c45 else 0)
        ):
            continue
        if len(held):
            block, start, stop = _merged(block, start, stop, spread, spread + len(held)), 0, rows

        least = max(policy.min_weight_leaf, ROUNDING * weight)
        if policy.max_features < features:
            # Seeded by the node's place, so that a limit on depth changes no node above it.
            shuffle(order, (policy.seed * 1_000_003 + start) * 1_000_003 + stop)
        winner, best = LEAF, NO_SPLIT
        for tried in range(features):
            if tried >= policy.max_features and winner != LEAF:
                break
            feature = order[tried]
            line, found = block[feature, start:stop], candidates[feature]
            if line[0] >> RANK_SHIFT == line[rows - 1] >> RANK_SHIFT:
                found["merit"] = NO_SPLIT
            elif policy.multiway:
                found["merit"], found["gain"], found["penalty"], found["cut"] = among_known(
                    line, weights, logs, policy, categories[feature] > 0, weight, scratch
                )
                found["missing_branch"] = SPREAD
            elif categories[feature]:
                found["merit"], found["gain"] = best_subset(line, weights, policy, total, least, chosen)
            else:
                found["merit"], found["gain"], found["cut"], found["missing_branch"] = numeric_in_two(
                    line, weights, logs, policy, total, least, scratch[0], best
                )
            if found["merit"] > best + tolerance:
                winner, best = feature, found["merit"]
        if policy.c45:
            winner = above_average(candidates, crowded, tolerance)
        if winner == LEAF or (candidates[winner]["gain"] + tolerance) * weight < policy.min_decrease * tree_weight:
            continue

        line, found = block[winner, start:stop], candidates[winner]
        known = first_of_rank(line, MISSING_RANK)
        ways = categories[winner] if policy.multiway and categories[winner] else 2
        if node_count + ways > len(nodes) or member_count + min(rows, categories[winner]) > len(members):
            return OUT_OF_ROOM, 0
        node["feature"], node["gain"], node["merit"] = winner, found["gain"], found["merit"]
        node["first_child"], node["branches"], node["missing_branch"] = node_count, ways, found["missing_branch"]
        if categories[winner] and not policy.multiway:
            best_subset(line, weights, policy, total, least, chosen)
            node["first_member"] = member_count
            node["member_count"] = _mark_subset(line, weights, chosen, weight, branches, members[member_count:])
            node["missing_branch"] = branches[line[rows - 1] & ROW_MASK] if known < rows else HEAVIER
            member_count += node["member_count"]
        else:
            cut, numeric = found["cut"], categories[winner] == 0
            if numeric:
                below, above = values[line[cut - 1] & ROW_MASK, winner], values[line[cut] & ROW_MASK, winner]
                middle = below / 2 + above / 2
                node["threshold"] = ANY_VALUE if cut == known else middle if below <= middle < above else below
            for i in range(known):
                branches[line[i] & ROW_MASK] = i >= cut if numeric else line[i] >> RANK_SHIFT
            for i in range(known, rows):
                branches[line[i] & ROW_MASK] = ways if policy.multiway else node["missing_branch"]

        # The rows that are spread count as one branch more.
        starts, sizes, known_weight = np.zeros(ways + 2, np.int64), np.zeros(ways + 1), 0.0
        for key in line:
            starts[branches[key & ROW_MASK] + 1] += 1
            sizes[branches[key & ROW_MASK]] += weight_of(key, weights)
        heaviest = 0
        for branch in range(ways):
            starts[branch + 1] += starts[branch]
            known_weight += sizes[branch]
            heaviest = branch if sizes[branch] >= sizes[heaviest] else heaviest
        if node["missing_branch"] == HEAVIER:
            node["missing_branch"] = heaviest
        # Children that must be leaves only count their classes, for which one line is enough.
        for feature in range(features if node["depth"] + 1 < policy.max_depth else 1):
            if starts[2] == rows:
                _divide_in_two(block[feature, start:stop], branches, spare)
            else:
                _divide(block[feature, start:stop], branches, starts, spare)
        spread = start + starts[ways]
        held = np.empty(stop - spread)
        for i in range(len(held)):
            held[i] = weights[block[0, spread + i] & ROW_MASK]
        # The heaviest branch is grown last, by when nothing else needs this block: few merged ones are alive at once.
        for turn in range(ways):
            branch = (heaviest + turn) % ways
            nodes[node_count + branch]["depth"] = node["depth"] + 1
            share = sizes[branch] / known_weight
            low, high, its = start + starts[branch], start + starts[branch + 1], held if share > tolerance else held[:0]
            pending.append((node_count + branch, block, low, high, spread, its, share))
        node_count += ways
    return node_count, member_count
