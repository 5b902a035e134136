"""The built-in learners other than our own trees. scikit-learn is imported by the first fit that needs it."""

import math
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from errorbar.errors import InvalidInput
from errorbar.formatting import listed
from errorbar.models.learners import params as allowed
from errorbar.models.learners.encoding import is_plain
from errorbar.models.learners.estimators import Constant, EstimatorLearner, EstimatorTrainer
from errorbar.models.learners.gaussians import LdaTrainer, NaiveBayesTrainer
from errorbar.models.learners.neighbours import NeighboursTrainer
from errorbar.models.protocol import Examples, Learner, Params, Predictions, Predictor, Trainer
from errorbar.notices import Notice
from errorbar.stats.arrays import Bools, Ints

P = TypeVar("P", bound=Params)


@dataclass(eq=False)
class Majority(Learner):
    params: allowed.MajorityParams
    scale: bool = False

    def fit_seconds(self, examples: Examples) -> float:
        return 1e-8 * len(examples)

    def leaves_one_out(self, examples: Examples) -> bool:
        return True

    def prepare(self, examples: Examples) -> Trainer:
        return _MajorityTrainer(examples)


class _MajorityTrainer(Trainer):
    def __init__(self, examples: Examples) -> None:
        self.labels, self.classes = examples.labels, len(examples.classes)
        self.weights = np.ones(len(examples)) if examples.weights is None else examples.weights

    def fit(self, rows: Ints, seed: int) -> Predictor:
        totals = np.bincount(self.labels[rows], self.weights[rows], self.classes)
        return Constant(totals / totals.sum())

    def leave_one_out(self, rows: Ints) -> tuple[Predictions, Bools]:
        totals = np.tile(np.bincount(self.labels, self.weights, self.classes).astype(np.float64), (len(rows), 1))
        totals[np.arange(len(rows)), self.labels[rows]] -= self.weights[rows]
        return Predictions.most_probable(totals / totals.sum(axis=1, keepdims=True)), np.zeros(len(rows), dtype=bool)


@dataclass(eq=False)
class _Builtin(EstimatorLearner, Generic[P]):
    params: P
    scale: bool = False

    predicts_most_probable = True

    def _arguments(self, seed: int) -> dict[str, Any]:
        arguments = self.params.model_dump()
        if arguments.get("random_state", 0) is None:
            arguments["random_state"] = seed
        return arguments

    def check(self, examples: Examples) -> None:
        priors, classes = getattr(self.params, "priors", None), examples.classes
        if priors is not None and (len(priors) != len(classes) or not math.isclose(sum(priors), 1, abs_tol=1e-5)):
            message = f"`priors` needs {len(classes)} shares that sum to 1, for the classes {listed(classes)}."
            raise InvalidInput(message, ("model", "params", "priors"))
        allowed.class_weights(self.params, classes)

    def adapt(self, estimator: Any, examples: Examples, seen: Ints) -> None:
        if (priors := getattr(self.params, "priors", None)) is not None:
            estimator.priors = np.take(priors, seen) / np.take(priors, seen).sum()
        if weights := allowed.class_weights(self.params, examples.classes):
            estimator.class_weight = {int(code): weights[code] for code in seen}

    def _unencoded(self, examples: Examples) -> bool:
        """Return whether every fold sees the features as they stand, which the fast paths rest on."""
        return not self.scale and is_plain(examples.features)


class GaussianNb(_Builtin[allowed.GaussianNbParams]):
    def estimator(self, seed: int) -> Any:
        from sklearn.naive_bayes import GaussianNB

        return GaussianNB(**self._arguments(seed))

    def fit_seconds(self, examples: Examples) -> float:
        return (
            1e-4 + 3e-9 * examples.features.values.size if self._unencoded(examples) else super().fit_seconds(examples)
        )

    def leaves_one_out(self, examples: Examples) -> bool:
        return self._unencoded(examples)

    def prepare(self, examples: Examples) -> Trainer:
        plain = EstimatorTrainer(self, examples)
        return NaiveBayesTrainer(plain, self.params) if self._unencoded(examples) else plain


class Lda(_Builtin[allowed.LdaParams]):
    takes_weights = False

    def estimator(self, seed: int) -> Any:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        return LinearDiscriminantAnalysis(**self._arguments(seed))

    def fit_seconds(self, examples: Examples) -> float:
        fast = self.leaves_one_out(examples)
        return 2e-4 + 5e-9 * examples.features.values.size if fast else super().fit_seconds(examples)

    def leaves_one_out(self, examples: Examples) -> bool:
        textbook = self.params.model_copy(update={"priors": None}) == allowed.LdaParams()
        return textbook and self._unencoded(examples) and LdaTrainer.suits(examples)

    def prepare(self, examples: Examples) -> Trainer:
        plain = EstimatorTrainer(self, examples)
        return LdaTrainer(plain, self.params.priors) if self.leaves_one_out(examples) else plain


class Qda(_Builtin[allowed.QdaParams]):
    takes_weights = False
    full_rank = True

    def estimator(self, seed: int) -> Any:
        from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

        return QuadraticDiscriminantAnalysis(**self._arguments(seed))

    def prepare(self, examples: Examples) -> Trainer:
        if not examples.features.categorical or self.params.reg_param or self.params.shrinkage is not None:
            return EstimatorTrainer(self, examples)
        shrunk = Qda(self.params.model_copy(update={"solver": "eigen", "shrinkage": "auto"}), self.scale)
        message = (
            "Text features tend to make a class's covariance singular, so QDA shrank it by Ledoit and Wolf's rule. "
            "Set `reg_param` or `shrinkage` to choose otherwise."
        )
        shrunk.notices = (Notice("covariance_shrunk", message),)
        return EstimatorTrainer(shrunk, examples)


class Knn(_Builtin[allowed.KnnParams]):
    takes_weights = False
    searches_all_rows = True
    multiplies_features = True

    def estimator(self, seed: int) -> Any:
        from sklearn.neighbors import KNeighborsClassifier

        return KNeighborsClassifier(**self._arguments(seed))

    def fit_seconds(self, examples: Examples) -> float:
        return 3e-3 + 2e-10 * len(examples) * examples.features.values.size

    def leaves_one_out(self, examples: Examples) -> bool:
        return self._unencoded(examples) and self.params.n_neighbors < len(examples)

    def prepare(self, examples: Examples) -> Trainer:
        plain = EstimatorTrainer(self, examples)
        return NeighboursTrainer(plain, self.params) if self.leaves_one_out(examples) else plain


class LogisticRegression(_Builtin[allowed.LogisticRegressionParams]):
    multiplies_features = True

    def estimator(self, seed: int) -> Any:
        from sklearn import linear_model

        arguments = self._arguments(seed) | {"l1_ratio": self.params.l1_share}
        if arguments.pop("penalty") is None:
            arguments["C"] = np.inf
        return linear_model.LogisticRegression(**arguments)


class Svm(_Builtin[allowed.SvmParams]):
    multiplies_features = True

    def __init__(self, params: allowed.SvmParams, scale: bool = True) -> None:
        super().__init__(params, scale)
        self.probabilities = self.predicts_most_probable = params.probability

    def estimator(self, seed: int) -> Any:
        from sklearn.calibration import CalibratedClassifierCV
        from sklearn.svm import SVC

        arguments = self._arguments(seed)
        calibrated = arguments.pop("probability")
        return CalibratedClassifierCV(SVC(**arguments), ensemble=False) if calibrated else SVC(**arguments)

    def adapt(self, estimator: Any, examples: Examples, seen: Ints) -> None:
        super().adapt(estimator.estimator if self.params.probability else estimator, examples, seen)

    def fit_seconds(self, examples: Examples) -> float:
        return (3e-3 + 2e-9 * len(examples) * examples.features.values.size) * (4 if self.params.probability else 1)


class RandomForest(_Builtin[allowed.RandomForestParams]):
    single_precision = True

    def estimator(self, seed: int) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier(**self._arguments(seed))

    def fit_seconds(self, examples: Examples) -> float:
        return self.params.n_estimators * (1e-3 + 2e-7 * examples.features.values.size)


class GradientBoosting(_Builtin[allowed.GradientBoostingParams]):
    single_precision = True

    def estimator(self, seed: int) -> Any:
        from sklearn.ensemble import GradientBoostingClassifier

        return GradientBoostingClassifier(**self._arguments(seed))

    def fit_seconds(self, examples: Examples) -> float:
        trees = self.params.n_estimators * (1 if len(examples.classes) == 2 else len(examples.classes))
        return trees * (1e-3 + 4e-7 * examples.features.values.size)
