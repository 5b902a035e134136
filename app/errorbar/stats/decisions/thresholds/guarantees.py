"""The cuts at which a bound holds on new rows, all at once with a given probability."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from errorbar.stats.arrays import Bools, Floats
from errorbar.stats.decisions.gates import Hypothesis
from errorbar.stats.decisions.thresholds.table import CostSums, Reader, ThresholdTable
from errorbar.stats.inference.bayesian_bootstrap import margin
from errorbar.stats.inference.bounds import ABOVE
from errorbar.stats.inference.design import kish_size
from errorbar.stats.metrics.metric import Cost, CountRule, Proportion

_MOST_STARTS = 4
_ODDS = np.array([1 / 4, 1 / 2, 1, 2, 4])
"""Where sequences start for a metric that peaks: at these multiples of the odds of a hit."""


@dataclass(frozen=True)
class Constraint:
    rule: CountRule
    hypothesis: Hypothesis

    def met(self, table: ThresholdTable) -> Bools:
        """Marks the cuts that meet the bound on the rows themselves, as 27/30 meets 0.9 whichever way it rounds."""
        return self.hypothesis.wrong * (table.values(self.rule) - self.hypothesis.limit) <= 1e-12 * abs(
            self.hypothesis.limit
        )

    def is_monotone(self, read: Reader) -> bool:
        """Whether it is a share of a fixed set of rows that only rises, or only falls, as the cut is lowered."""
        if not isinstance(self.rule, Proportion):
            return False
        events, trials = _by_cell(self.rule, read)
        moves = events[:2] - events[2:]
        return bool(np.array_equal(trials[:2], trials[2:]) and moves[0] * moves[1] >= 0)

    def guaranteed(self, table: ThresholdTable, alpha: float) -> Bools:
        """The chance that the bound is broken at any of the marked cuts is `alpha` at most.

        For a monotone metric, the exact test at each cut amounts to taking an order statistic of the scores (Tong,
        Feng and Li 2018), with no price for trying them all. Any other is tested along fixed sequences of cuts that
        stop at their first failure and share alpha (Angelopoulos et al. 2021).
        """
        if self.is_monotone(table.read):
            return self._passes(table, alpha)
        sequences = self._sequences(table, alpha)
        passes = self._passes(table, alpha / len(sequences))
        marked = np.zeros_like(passes)
        for sequence in sequences:
            marked[sequence] |= np.logical_and.accumulate(passes[sequence])
        return marked

    def _sequences(self, table: ThresholdTable, alpha: float) -> list[slice]:
        """The sequences of cuts to test. Their starts depend on the rows above a cut, and never on how it fares."""
        above, total = table.cells[:2].sum(axis=0), float(table.cells[:, 0].sum())
        trials = _by_cell(self.rule, table.read)[1] if isinstance(self.rule, Proportion) else np.ones(4)
        if trials[:2].any() and trials[2:].any():
            share = table.cells[0, -1] / total
            starts = np.searchsorted(above, total * share * _ODDS / (share * _ODDS + 1 - share)).clip(1, len(above) - 1)
            return [slice(start, None, step) for start in np.unique(starts) for step in (1, -1)]
        # A share of the rows on one side of the cut, as precision is, starts where a clean record could first pass.
        assert isinstance(self.rule, Proportion)
        rows = total / self._good_and_bad(self.rule, table)[3]
        target = min(
            max(1 - self.hypothesis.limit if self.hypothesis.wrong == ABOVE else self.hypothesis.limit, 1e-9), 1 - 1e-9
        )
        count = int(np.clip(math.log2(rows * math.log(target) / math.log(alpha)), 1, _MOST_STARTS))
        fewest = min(math.ceil(math.log(alpha / count) / math.log(target)), rows)
        depths = np.geomspace(fewest, rows, count, endpoint=False) / rows * total * (1 - 1e-12)
        if trials[:2].any():
            return [slice(start, None) for start in np.searchsorted(above, depths)]
        return [slice(start, None, -1) for start in np.searchsorted(above, total - depths, side="right") - 1]

    @np.errstate(invalid="ignore", divide="ignore")
    def _passes(self, table: ThresholdTable, alpha: float) -> Bools:
        """The one-sided test at each cut. Only cuts that meet the bound on the rows themselves can pass it."""
        passes = self.met(table)
        cells = table.cells[:, passes]
        if isinstance(self.rule, Proportion):
            passes[passes] = self._exact_p(self.rule, table, passes) <= alpha
        else:
            n = kish_size(cells.sum(axis=0), table.squares[:, passes].sum(axis=0))
            if isinstance(self.rule, Cost) and table.row_costs is not None:
                value, second, third, reach = self._of_row_costs(self.rule, table.row_costs, passes, cells.sum(axis=0))
            else:
                value, second, third, reach = self._of_cells(cells, table.read)
            distance = margin(n, second, third, reach, alpha)
            passes[passes] = self.hypothesis.wrong * (self.hypothesis.limit - value) >= distance
        return passes

    def _exact_p(self, rule: Proportion, table: ThresholdTable, cuts: Bools) -> Floats:
        """Clopper and Pearson's binomial tail, where the good rows and the bad ones may each have their own weight.

        Each sum of weights stands for a gamma variable with its mean and variance. As in Fay and Feuer (1997), the bad
        one has one more row, which is as heavy as a row of the classes that could be bad.
        """
        is_good, is_bad, squares, unseen = self._good_and_bad(rule, table)
        cells, share = table.cells, rule.unweighted(self.hypothesis.limit)
        share = 1 - share if self.hypothesis.wrong == ABOVE else share
        good, bad = is_good @ cells[:, cuts], is_bad @ cells[:, cuts] + unseen
        per_good, per_bad = is_good @ squares[:, cuts] / good, (is_bad @ squares[:, cuts] + unseen**2) / bad
        scaled = share * per_bad / (share * per_bad + (1 - share) * per_good)
        return np.where(good > 0, special.betainc(good / per_good, bad / per_bad, scaled), float(share > 0))

    @np.errstate(invalid="ignore")
    def _good_and_bad(self, rule: Proportion, table: ThresholdTable) -> tuple[Floats, Floats, Floats, float]:
        """Marks the cells that speak for the bound and those against, with their squares and an unseen row's weight."""
        events, trials = _by_cell(rule, table.read)
        is_good = trials - events if self.hypothesis.wrong == ABOVE else events
        one_class, is_bad = not trials[::2].any() or not trials[1::2].any(), trials - is_good
        squares = table.class_squares if one_class else table.squares
        # At cut 0 the last two cells hold the whole of each class.
        typical = np.nan_to_num(squares[2:, 0] / table.cells[2:, 0])
        unseen = typical[is_bad[:2] + is_bad[2:] > 0].max(initial=0) or typical.max()
        return is_good, is_bad, squares, float(unseen)

    def _of_row_costs(self, rule: Cost, costs: CostSums, cuts: Bools, total: Floats) -> Floats:
        """As `_of_cells`, from the rows' own costs."""
        side, scale = self.hypothesis.wrong, total if rule.summed else 1.0
        mean, squares, cubes = costs.powers[:, cuts] / total
        third = side * (cubes - 3 * mean * squares + 2 * mean**3)
        reach = costs.highest - mean if side == ABOVE else mean - costs.lowest
        return np.array([mean * scale, np.maximum(squares - mean**2, 0) * scale**2, third * scale**3, reach * scale])

    def _of_cells(self, cells: Floats, read: Reader) -> Floats:
        """The value at each cut, two moments of a row's influence towards the wrong side, and the most it can be."""
        total, side = cells.sum(axis=0), self.hypothesis.wrong
        value, step = self.rule(read(*cells)), 1e-7 * total
        nearby = ((cells + step * unit[:, None]) / (1 + 1e-7) for unit in np.eye(4))
        x = side * np.array([self.rule(read(*moved)) - value for moved in nearby]) / 1e-7
        shares = cells / total
        return np.array([value, np.sum(shares * x**2, axis=0), np.sum(shares * x**3, axis=0), x.max(axis=0)])


def _by_cell(rule: Proportion, read: Reader) -> tuple[Floats, Floats]:
    """For each of the four cells, 1 if it is among the proportion's events, and 1 if among its trials."""
    counts = read(*np.eye(4))
    return rule.events(counts), rule.events(counts) + rule.others(counts)
