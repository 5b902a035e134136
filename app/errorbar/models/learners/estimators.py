"""Any scikit-learn classifier as a learner."""

import warnings
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from errorbar.formatting import listed
from errorbar.models.learners.encoding import MOST_CATEGORIES, Encoding
from errorbar.models.learners.precision import merges
from errorbar.models.protocol import Examples, Learner, Predictions, Predictor, Trainer, finite
from errorbar.notices import Notice
from errorbar.stats.arrays import Floats, Ints
from errorbar.tables.features import Features

NEVER = -1e30
"""The raw score of a class that the fit never saw: below any real one, yet finite."""


class Encoder(Protocol):
    def apply(self, features: Features, rows: Ints) -> Any: ...


class EstimatorLearner(Learner):
    """A learner that wraps a scikit-learn estimator.

    It scores by `predict_proba` or, if `probabilities` is false, by `decision_function`.
    """

    scale: bool = False
    full_rank: bool = False
    """Whether indicators that sum to one would break the fit."""
    single_precision: bool = False
    """Whether the estimator's trees round the features to 32 bits."""
    multiplies_features: bool = False
    """Whether the estimator works on products of features, in which a large offset drowns their differences."""
    predicts_most_probable: bool = False
    """Whether `predict` is known to follow `predict_proba`, which saves predicting twice."""
    notices: tuple[Notice, ...] = ()
    """Every fit of this learner reports these warnings."""
    weight_option: str = "sample_weight"
    """The keyword by which `fit` takes weights."""

    def own_encoding(self) -> Encoder | None:
        """Return an encoder to use in place of ours, if the estimator imputes and encodes by itself."""
        return None

    @abstractmethod
    def estimator(self, seed: int) -> Any:
        """Return a new, unfitted estimator."""

    def adapt(self, estimator: Any, examples: Examples, seen: Ints) -> None:
        """Fit the parameters that name classes to those `seen` in one training set."""

    def prepare(self, examples: Examples) -> Trainer:
        return EstimatorTrainer(self, examples)


@dataclass(eq=False)
class EstimatorTrainer(Trainer):
    learner: EstimatorLearner
    examples: Examples

    def fit(self, rows: Ints, seed: int) -> Predictor:
        from sklearn.exceptions import ConvergenceWarning

        learner, examples = self.learner, self.examples
        labels = examples.labels[rows]
        seen = np.flatnonzero(np.bincount(labels))
        if len(seen) == 1:
            return Constant(
                _widened(np.ones((1, 1)), seen, len(examples.classes), learner.probabilities)[0], learner.probabilities
            )
        own = learner.own_encoding()
        encoding = own or self._encoding(rows)
        estimator = learner.estimator(seed)
        learner.adapt(estimator, examples, seen)
        weights = examples.weights if learner.takes_weights else None
        options = {} if weights is None else {learner.weight_option: weights[rows]}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            estimator.fit(encoding.apply(examples.features, rows), labels, **options)
        fitted = FittedEstimator(learner, estimator, encoding, seen, len(examples.classes))
        fitted.notices = learner.notices + (() if own else self._many_categories + self._drowned_features)
        if any(issubclass(warning.category, ConvergenceWarning) for warning in caught):
            message = "The learner's solver stopped before it converged. Raise `max_iter`, or scale the features."
            fitted.notices += (Notice("not_converged", message),)
        return fitted

    def _encoding(self, rows: Ints) -> Encoding:
        learner, features = self.learner, self.examples.features
        encoding = Encoding.fit(
            features, rows, scale=learner.scale, impute=self._has_holes, full_rank=learner.full_rank
        )
        return encoding.for_single_precision(features, rows) if learner.single_precision else encoding

    @cached_property
    def _has_holes(self) -> bool:
        features = self.examples.features
        is_numeric = np.array([levels is None for levels in features.categories])
        return bool(np.any(np.isnan(features.values).any(axis=0) & is_numeric))

    @cached_property
    def _drowned_features(self) -> tuple[Notice, ...]:
        if self.learner.scale or not self.learner.multiplies_features:
            return ()
        features = self.examples.features
        if not (
            names := [name for name, column in zip(features.names, features.values.T, strict=True) if merges(column)]
        ):
            return ()
        message = (
            f"The values of {listed(names)} are so large beside their differences that the learner may lose those in "
            "rounding. Set `scale` to true, or subtract the smallest from them."
        )
        return (Notice("feature_values_merged", message),)

    @cached_property
    def _many_categories(self) -> tuple[Notice, ...]:
        features = self.examples.features
        pairs = zip(features.names, features.categories, strict=True)
        if not (wide := [name for name, levels in pairs if len(levels or ()) > MOST_CATEGORIES]):
            return ()
        message = (
            f"The learner told apart only the {MOST_CATEGORIES} commonest values of {listed(wide)}. "
            "To use them all, encode the feature as numbers."
        )
        return (Notice("many_categories", message),)


@dataclass(eq=False)
class Constant(Predictor):
    """A predictor that gives every row the same scores."""

    scores: Floats
    probabilities: bool = True

    def predict(self, features: Features, rows: Ints) -> Predictions:
        scores = np.tile(self.scores, (len(rows), 1))
        return Predictions(np.full(len(rows), self.scores.argmax()), scores, self.probabilities)


@dataclass(eq=False)
class FittedEstimator(Predictor):
    learner: EstimatorLearner
    estimator: Any
    encoding: Encoder
    seen: Ints
    classes: int

    def predict(self, features: Features, rows: Ints) -> Predictions:
        matrix, learner = self.encoding.apply(features, rows), self.learner
        score = self.estimator.predict_proba if learner.probabilities else self.estimator.decision_function
        with np.errstate(all="ignore"):
            scores = finite(score(matrix))
        if scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        if learner.predicts_most_probable:
            predicted = self.seen[scores.argmax(axis=1)]
        else:
            predicted = self.estimator.predict(matrix)
        return Predictions(
            predicted, _widened(scores, self.seen, self.classes, learner.probabilities), learner.probabilities
        )


def _widened(scores: Floats, seen: Ints, classes: int, probabilities: bool) -> Floats:
    wide = np.full((len(scores), classes), 0.0 if probabilities else NEVER)
    wide[:, seen] = scores
    return wide
