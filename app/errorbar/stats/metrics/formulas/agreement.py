"""Cohen's (1968) weighted kappa, in which an error counts for more the more classes it is off by."""

import numpy as np

from errorbar.stats.arrays import Floats, Ints
from errorbar.stats.data.counts import Counts, total


def weighted_kappa(counts: Counts, power: int) -> Floats:
    """One less the ratio of the rows' mean distance to that of labels and decisions paired by chance."""
    assert counts.distances is not None
    by_chance = total(counts.actual * _distances_to(counts.predicted, power))
    kappa: Floats = 1 - counts.distances[power - 1] * counts.n / np.where(by_chance > 0, by_chance, np.nan)
    return kappa


def weighted_kappa_influence(counts: Counts, power: int, labels: Ints, decisions: Ints) -> Floats:
    """The derivative by a row's weight in each of these cells, which gives the variance of Fleiss et al. (1969)."""
    assert counts.distances is not None
    to_predicted, to_actual = _distances_to(counts.predicted, power), _distances_to(counts.actual, power)
    observed, by_chance = counts.distances[power - 1], counts.actual @ to_predicted
    own = np.abs(labels - decisions.astype(np.float64)) ** power
    chance = observed * counts.n / by_chance * (to_predicted[labels] + to_actual[decisions])
    influence: Floats = (chance - observed - counts.n * own) / by_chance
    return influence


def _distances_to(weights: Floats, power: int) -> Floats:
    """Σⱼ weightsⱼ·|i - j|^power for each class i, by running sums, so that the work grows with the classes alone."""

    def from_below(weights: Floats) -> Floats:
        distances = np.zeros_like(weights)
        distances[1:] = weights.cumsum(axis=0).cumsum(axis=0)[:-1]
        # The sum of the first d whole numbers is (d² + d) / 2.
        return distances if power == 1 else 2 * distances.cumsum(axis=0) - distances

    return from_below(weights) + from_below(weights[::-1])[::-1]
