"""Compiled loops over `counts[unit, lane]`: how often each unit is drawn in each replicate of a batch.

Each pass over the rows serves the whole batch, as `lanes` explains.
"""

import numpy as np
from numpy.typing import NDArray

from errorbar.stats.arrays import Bools, Floats
from errorbar.stats.bootstrap import LANES
from errorbar.stats.bootstrap.lanes import each, larger, load, store
from errorbar.stats.compiled import kernel

Draws = NDArray[np.uint8]
Indices = NDArray[np.uint32]

BLOCK_BITS = 10
BLOCK = 1 << BLOCK_BITS
"""Units whose counts, for a whole batch, fit in the first-level cache."""
_ROWS_AT_ONCE = 64


@kernel(inline="always")
def _splitmix(state: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Steele, Lea and Flood's (2014) generator: the next state, and 64 random bits."""
    state += np.uint64(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, bits ^ (bits >> np.uint64(31))


@kernel
def scatter(counts: Draws, per_block: NDArray[np.int64], state: np.uint64) -> None:
    """Spreads `per_block[lane, block]` draws uniformly over each block's units."""
    for block in range(per_block.shape[1]):
        cells = counts[block * BLOCK : (block + 1) * BLOCK].reshape(-1)
        cells.fill(0)
        size = np.uint64(len(cells) // LANES)
        for lane in range(np.uint64(LANES)):
            left = per_block[lane, block]
            while size == BLOCK and left >= 64 // BLOCK_BITS:
                state, bits = _splitmix(state)
                for _ in range(64 // BLOCK_BITS):
                    cells[(bits & np.uint64(BLOCK - 1)) * np.uint64(LANES) + lane] += 1
                    bits >>= np.uint64(BLOCK_BITS)
                left -= 64 // BLOCK_BITS
            for _ in range(left):
                state, bits = _splitmix(state)
                unit = (bits >> np.uint64(BLOCK_BITS)) * size >> np.uint64(64 - BLOCK_BITS)
                cells[unit * np.uint64(LANES) + lane] += 1


@kernel
def segment_sums(counts: Draws, units: Indices, values: Floats, edges: Indices) -> Floats:
    """For each run of entries between two edges, Σ valueᵢ·counts[unitᵢ]."""
    sums = np.empty((len(edges) - 1, LANES))
    for segment in range(len(sums)):
        total = each(0.0)
        for i in range(edges[segment], edges[segment + 1]):
            total += values[i] * load(counts, units[i])
        store(sums, segment, total)
    return sums


@kernel
def line_sums(counts: Draws, units: Indices, lines: Floats) -> Floats:
    """For each line of values, Σ valueᵢ·counts[unitᵢ]. A few rows' counts at a time become floats, for all lines."""
    sums, drawn = np.zeros((len(lines), LANES)), np.empty((_ROWS_AT_ONCE, LANES))
    for first in range(0, len(units), _ROWS_AT_ONCE):
        some = units[first : first + _ROWS_AT_ONCE]
        for i in range(len(some)):
            store(drawn, i, load(counts, some[i]))
        for line in range(len(lines)):
            total, values = load(sums, line), lines[line, first:]
            for i in range(len(some)):
                total += values[i] * load(drawn, i)
            store(sums, line, total)
    return sums


TP, FP, MISORDERED, PRECISIONS = range(4)
_TINY = 1e-300


@kernel
def scan(
    counts: Draws, units: Indices, weights: Floats, positive: Bools, edges: Indices, stride: int, every_row: bool
) -> Floats:
    """Walks the rows from the highest score down; `edges` bounds the runs of tied scores.

    Gives four running sums, before every `stride`-th run and at the end. `PRECISIONS` adds up the precision at each
    positive or, with `every_row`, at each row.
    """
    steps = len(edges) - 1
    marks = np.empty(((steps + stride - 1) // stride + 1, 4, LANES))
    tp = fp = misordered = precisions = each(0.0)
    for mark in range(len(marks)):
        for line, sums in ((TP, tp), (FP, fp), (MISORDERED, misordered), (PRECISIONS, precisions)):
            store(marks[mark], line, sums)
        for step in range(mark * stride, min((mark + 1) * stride, steps)):
            first = edges[step]
            if edges[step + 1] - first == 1:
                # Without a tie there are fewer sums to hold, so that more of them fit in the processor's registers.
                drawn = weights[first] * load(counts, units[first])
                if positive[first]:
                    misordered += drawn * fp
                    tp += drawn
                else:
                    fp += drawn
                if positive[first] or every_row:
                    precisions += drawn * tp / (_TINY + tp + fp)
                continue
            rise = run = each(0.0)
            rises = False
            for i in range(edges[step], edges[step + 1]):
                drawn = weights[i] * load(counts, units[i])
                if positive[i]:
                    rise, rises = rise + drawn, True
                else:
                    run += drawn
            if rises:
                misordered += rise * (fp + 0.5 * run)
                tp += rise
            fp += run
            if rises or every_row:
                precisions += (rise + run if every_row else rise) * tp / (_TINY + tp + fp)
    return marks


@kernel
def walk_to(
    counts: Draws,
    units: Indices,
    weights: Floats,
    positive: Bools,
    edges: Indices,
    stride: int,
    marks: Floats,
    rates: Floats,
    level: float,
    last_share: float,
) -> Floats:
    """`TP`, `FP` and `MISORDERED` where rates[0]·TP + rates[1]·FP reaches `level`, on from the last mark before.

    Of the step that reaches it, `last_share` is taken or, if that is NaN, just as much as it takes.
    """
    found = np.full((3, LANES), np.nan)
    for lane in range(LANES):
        per_tp, per_fp = rates[0, lane], rates[1, lane]
        if not np.isfinite(per_tp + per_fp):
            continue
        mark = 0
        while mark + 2 < len(marks) and per_tp * marks[mark + 1, TP, lane] + per_fp * marks[mark + 1, FP, lane] < level:
            mark += 1
        tp, fp, misordered = marks[mark, TP, lane], marks[mark, FP, lane], marks[mark, MISORDERED, lane]
        for step in range(mark * stride, len(edges) - 1):
            rise = run = 0.0
            for i in range(edges[step], edges[step + 1]):
                rise += weights[i] * counts[units[i], lane] * positive[i]
                run += weights[i] * counts[units[i], lane] * (not positive[i])
            gain, missing = per_tp * rise + per_fp * run, level - per_tp * tp - per_fp * fp
            share = missing / gain if gain > max(missing, 0.0) else 1.0
            if gain >= missing and not np.isnan(last_share):
                share = last_share
            misordered += share * rise * (fp + share * run / 2)
            tp, fp = tp + share * rise, fp + share * run
            if gain >= missing:
                break
        found[TP, lane], found[FP, lane], found[MISORDERED, lane] = tp, fp, misordered
    return found


@kernel
def widest_gap(
    counts: Draws, units: Indices, weights: Floats, positive: Bools, edges: Indices, rates: Floats
) -> Floats:
    """The greatest size that rates[0]·TP + rates[1]·FP has between two runs of tied scores."""
    gap = widest = each(0.0)
    for step in range(len(edges) - 1):
        for i in range(edges[step], edges[step + 1]):
            gap += weights[i] * load(counts, units[i]) * load(rates, 1 - positive[i])
        widest = larger(widest, gap * gap)
    found = np.empty((1, LANES))
    store(found, 0, widest)
    return np.sqrt(found)


@kernel
def pairs_won(
    counts: Draws, order: Indices, units: Indices, weights: Floats, labels: Indices, own: int, classes: int
) -> Floats:
    """The weight of the pairs in which a row of class `own` scores above a row of each other class.

    `order` runs from the highest score down and lists each row of `own` twice: before and after the rows tied with it.
    """
    won, above = np.zeros((classes, LANES)), each(0.0)
    for row in order:
        drawn, label = weights[row] * load(counts, units[row]), labels[row]
        if label == own:
            above += 0.5 * drawn
        else:
            store(won, label, load(won, label) + drawn * above)
    return won
