"""Compiled loops over `counts[unit, lane]`: how often each unit is drawn in each replicate of a batch.

The innermost loops run across the replicates, which is what lets the processor take several at a time.
"""

import numpy as np
from numpy.typing import NDArray

from errorbar.stats.arrays import Bools, Floats
from errorbar.stats.compiled import kernel

Draws = NDArray[np.uint8]
Indices = NDArray[np.uint32]

BLOCK_BITS = 9
BLOCK = 1 << BLOCK_BITS
"""Units whose counts, for a whole batch, fit in the first-level cache."""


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
        cells = counts[block * BLOCK : (block + 1) * BLOCK]
        cells.fill(0)
        size = np.uint64(len(cells))
        for lane in range(np.uint64(counts.shape[1])):
            left = per_block[lane, block]
            while size == BLOCK and left >= 64 // BLOCK_BITS:
                state, bits = _splitmix(state)
                for _ in range(64 // BLOCK_BITS):
                    cells[bits & np.uint64(BLOCK - 1), lane] += 1
                    bits >>= np.uint64(BLOCK_BITS)
                left -= 64 // BLOCK_BITS
            for _ in range(left):
                state, bits = _splitmix(state)
                cells[(bits >> np.uint64(BLOCK_BITS)) * size >> np.uint64(64 - BLOCK_BITS), lane] += 1


@kernel(fastmath={"contract"})
def segment_sums(counts: Draws, units: Indices, values: Floats, edges: Indices) -> Floats:
    """For each run of entries between two edges, Σ valueᵢ·counts[unitᵢ]."""
    lanes = counts.shape[1]
    sums = np.zeros((len(edges) - 1, lanes))
    for segment in range(len(sums)):
        i, end = np.int64(edges[segment]), np.int64(edges[segment + 1])
        while i + 4 <= end:
            a, b, c, d = units[i], units[i + 1], units[i + 2], units[i + 3]
            va, vb, vc, vd = values[i], values[i + 1], values[i + 2], values[i + 3]
            for lane in range(lanes):
                pair = va * counts[a, lane] + vb * counts[b, lane]
                sums[segment, lane] += pair + vc * counts[c, lane] + vd * counts[d, lane]
            i += 4
        for j in range(i, end):
            a, va = units[j], values[j]
            for lane in range(lanes):
                sums[segment, lane] += va * counts[a, lane]
    return sums


TP, FP, MISORDERED, PRECISIONS = range(4)
_TINY = 1e-300


@kernel(fastmath={"contract"})
def scan(
    counts: Draws, units: Indices, weights: Floats, positive: Bools, edges: Indices, stride: int, every_row: bool
) -> Floats:
    """Walks the rows from the highest score down; `edges` bounds the runs of tied scores.

    Gives four running sums, before every `stride`-th run and at the end. `PRECISIONS` adds up the precision at each
    positive or, with `every_row`, at each row.
    """
    lanes, steps = counts.shape[1], len(edges) - 1
    marks = np.empty(((steps + stride - 1) // stride + 1, 4, lanes))
    tp, fp, misordered, precisions = np.zeros(lanes), np.zeros(lanes), np.zeros(lanes), np.zeros(lanes)
    rise, run = np.zeros(lanes), np.zeros(lanes)
    for mark in range(len(marks)):
        for lane in range(lanes):
            marks[mark, TP, lane], marks[mark, FP, lane] = tp[lane], fp[lane]
            marks[mark, MISORDERED, lane], marks[mark, PRECISIONS, lane] = misordered[lane], precisions[lane]
        for step in range(mark * stride, min((mark + 1) * stride, steps)):
            first, end = edges[step], edges[step + 1]
            unit, weight = units[first], weights[first]
            if end > first + 1:
                for i in range(first, end):
                    unit, up, across = units[i], weights[i] * positive[i], weights[i] * (not positive[i])
                    for lane in range(lanes):
                        rise[lane] += up * counts[unit, lane]
                        run[lane] += across * counts[unit, lane]
                for lane in range(lanes):
                    misordered[lane] += rise[lane] * (fp[lane] + run[lane] / 2)
                    tp[lane] += rise[lane]
                    fp[lane] += run[lane]
                    precisions[lane] += (rise[lane] + every_row * run[lane]) * tp[lane] / (tp[lane] + fp[lane] + _TINY)
                    rise[lane] = run[lane] = 0
            elif positive[first]:
                for lane in range(lanes):
                    drawn = weight * counts[unit, lane]
                    tp[lane] += drawn
                    misordered[lane] += drawn * fp[lane]
                    precisions[lane] += drawn * tp[lane] / (tp[lane] + fp[lane] + _TINY)
            elif every_row:
                for lane in range(lanes):
                    drawn = weight * counts[unit, lane]
                    fp[lane] += drawn
                    precisions[lane] += drawn * tp[lane] / (tp[lane] + fp[lane] + _TINY)
            else:
                for lane in range(lanes):
                    fp[lane] += weight * counts[unit, lane]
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
    tpr_weight: float,
    level: float,
) -> Floats:
    """`TP`, `FP` and `MISORDERED` where FPR + tpr_weight·TPR reaches `level`, walking on from the last mark before."""
    found = np.full((3, counts.shape[1]), np.nan)
    for lane in range(counts.shape[1]):
        if marks[-1, TP, lane] == 0 or marks[-1, FP, lane] == 0:
            continue
        per_tp, per_fp = tpr_weight / marks[-1, TP, lane], 1 / marks[-1, FP, lane]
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
            misordered += share * rise * (fp + share * run / 2)
            tp, fp = tp + share * rise, fp + share * run
            if gain >= missing:
                break
        found[TP, lane], found[FP, lane], found[MISORDERED, lane] = tp, fp, misordered
    return found


@kernel(fastmath={"contract"})
def pairs_won(
    counts: Draws, order: Indices, units: Indices, weights: Floats, labels: Indices, own: int, classes: int
) -> Floats:
    """The weight of the pairs in which a row of class `own` scores above a row of each other class.

    `order` runs from the highest score down and lists each row of `own` twice: before and after the rows tied with it.
    """
    lanes = counts.shape[1]
    won, above = np.zeros((classes, lanes)), np.zeros(lanes)
    for row in order:
        unit, weight, label = units[row], weights[row], labels[row]
        if label == own:
            for lane in range(lanes):
                above[lane] += weight / 2 * counts[unit, lane]
        else:
            for lane in range(lanes):
                won[label, lane] += weight * counts[unit, lane] * above[lane]
    return won
