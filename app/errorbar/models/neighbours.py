"""Leave-one-out for nearest neighbours, from one search among all rows."""

from functools import cached_property
from typing import Any

import numpy as np

from errorbar.models.estimators import EstimatorTrainer
from errorbar.models.params import KnnParams
from errorbar.models.protocol import Predictions, Predictor, Trainer
from errorbar.stats.arrays import Bools, Ints

_SPARE = 8
"""Neighbours fetched beyond those that vote, to see whether a tie for the last place matters."""


class NeighboursTrainer(Trainer):
    def __init__(self, plain: EstimatorTrainer, params: KnnParams) -> None:
        self.plain, self.params, self.examples = plain, params, plain.examples

    def fit(self, rows: Ints, seed: int) -> Predictor:
        return self.plain.fit(rows, seed)

    @cached_property
    def _index(self) -> Any:
        return self.plain.learner.estimator(0).fit(self.examples.features.values, self.examples.labels)

    def leave_one_out(self, rows: Ints) -> tuple[Predictions, Bools]:
        """A row is doubtful where different classes tie for the last vote, since a search breaks ties its own way."""
        k, values = self.params.n_neighbors, self.examples.features.values
        fetched = min(k + _SPARE + 1, len(values))
        distances, found = self._index.kneighbors(values[rows], fetched)
        others = found != rows[:, None]
        others[others.all(axis=1), -1] = False  # so many copies of the row that the search missed the row itself
        distances = distances[others].reshape(len(rows), -1)
        labels = self.examples.labels[found[others]].reshape(len(rows), -1)

        tied = np.isclose(distances, distances[:, [k - 1]], rtol=1e-9, atol=1e-9 * distances.max())
        contested = tied[:, k:].any(axis=1) & (tied & (labels != labels[:, [k - 1]])).any(axis=1)
        doubtful = contested | (tied[:, -1] & (fetched < len(values)))

        votes = np.ones((len(rows), k))
        if self.params.weights == "distance":
            exact = distances[:, :k] == 0
            votes = np.where(exact.any(axis=1, keepdims=True), exact, 1 / np.where(exact, 1, distances[:, :k]))
        tally = np.zeros((len(rows), len(self.examples.classes)))
        np.add.at(tally, (np.arange(len(rows))[:, None], labels[:, :k]), votes)
        return Predictions.most_probable(tally / tally.sum(axis=1, keepdims=True)), doubtful
