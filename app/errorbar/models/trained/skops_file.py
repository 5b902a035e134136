"""A scikit-learn classifier from a skops file, to predict with or to refit. Import this only in a child process."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from sklearn.base import clone, is_classifier
from sklearn.exceptions import InconsistentVersionWarning, NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from errorbar.errors import InvalidInput
from errorbar.models.learners.estimators import EstimatorLearner
from errorbar.models.learners.precision import TREE_RESOLUTION, merged_in_model, merges
from errorbar.models.protocol import Examples, Trainer
from errorbar.models.trained import skops_audit
from errorbar.models.trained.files import FILE
from errorbar.models.trained.inputs import match_names, require_count, typed
from errorbar.models.trained.model import (
    ModelDescription,
    ModelFailed,
    Output,
    Outputs,
    TrainedModel,
    batch_name,
    cause,
    naming_place,
)
from errorbar.models.trained.outputs import as_output, chosen, joined
from errorbar.models.trained.skops_inputs import cuts_in_single_precision, feature_types, takes_documents
from errorbar.notices import Notice
from errorbar.stats.arrays import Ints
from errorbar.tables.classes import Classes
from errorbar.tables.columns import Column
from errorbar.tables.features import Features
from errorbar.vocabulary import FeatureType

_BATCH_ROWS = 65_536
_ANY: tuple[FeatureType, ...] = ("any",)


class SkopsModel(TrainedModel):
    def __init__(self, content: bytes, max_bytes: int) -> None:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            self.estimator = skops_audit.load(content, max_bytes)
        for warning in caught:
            if isinstance(skew := warning.message, InconsistentVersionWarning):
                message = (
                    f"The model was saved by scikit-learn {str(skew.original_sklearn_version)[:20]} and run by "
                    f"{skew.current_sklearn_version}, which may predict otherwise. ONNX does not depend on the version."
                )
                self.notices = (Notice("model_version_differs", message),)
        try:
            self._description = _describe(self.estimator)
        except (AttributeError, TypeError, ValueError, LookupError, RecursionError) as error:
            message = f"The file holds no usable scikit-learn classifier: {cause(error)}. Save the classifier itself."
            raise InvalidInput(message, FILE) from None
        self.raw_scores = not hasattr(self.estimator, "predict_proba")

    def describe(self) -> ModelDescription:
        return self._description

    def predict(self, columns: Mapping[str, Column]) -> Outputs:
        types = self._description.feature_types or _ANY * len(columns)
        cells = [typed(column, type_) for column, type_ in zip(columns.values(), types, strict=True)]
        if cuts_in_single_precision(self.estimator):
            numeric = {name: series for name, series in zip(columns, cells, strict=True) if series.dtype.is_numeric()}
            self.notices += merged_in_model(
                [name for name, series in numeric.items() if merges(series.cast(float).to_numpy(), TREE_RESOLUTION)]
            )
        rows, batches, documents = len(cells[0]), [], takes_documents(self.estimator)
        for start in range(0, rows, _BATCH_ROWS):
            batch = [series.slice(start, _BATCH_ROWS) for series in cells]
            table = _documents(batch[0]) if documents else _table(batch, self._description.features)
            with naming_place(batch_name(start, _BATCH_ROWS, rows)):
                batches.append(chosen(self._run(table), None, len(table)))
        return joined(batches)

    def _run(self, table: Any) -> Outputs:
        estimator = self.estimator
        method = next((name for name in ("predict_proba", "decision_function") if hasattr(estimator, name)), None)
        try:
            with warnings.catch_warnings(action="ignore"):
                predicted = np.ravel(estimator.predict(table))
                scores = None if method is None else np.asarray(getattr(estimator, method)(table))
        except MemoryError:
            raise
        except Exception as error:  # the estimator is the user's, and may raise anything
            raise ModelFailed(f"The estimator refused the features: {cause(error)}.") from None
        positions = pd.Index(estimator.classes_).get_indexer(predicted).astype(np.float64)
        outputs = {"predict": Output(positions, meaning="class_index")}
        if method is not None and scores is not None:
            # A margin rises with the second class, whichever class the run calls positive.
            outputs[method] = as_output(np.column_stack([-scores, scores]) if scores.ndim == 1 else scores)
        return outputs


def _table(cells: list[pl.Series], names: tuple[str, ...] | None) -> Any:
    """Return the features as pandas would have read them, which is how estimators are trained: NaN for all that is
    missing.
    """
    arrays = [series.to_numpy() for series in cells]
    for place, series in enumerate(cells):
        if arrays[place].dtype == object:
            arrays[place] = np.where(series.is_null().to_numpy(), np.array(np.nan, object), arrays[place])
    frame = pd.DataFrame(dict(zip(names or range(len(arrays)), arrays, strict=True)))
    return frame.to_numpy() if names is None else frame


def _documents(cells: pl.Series) -> Any:
    """Return the texts as a vectoriser takes them. A file cannot tell an empty text from a missing one."""
    return cells.fill_null("").to_numpy()


def _describe(estimator: Any) -> ModelDescription:
    if not hasattr(estimator, "__sklearn_tags__") or not is_classifier(estimator):
        raise TypeError(f"it holds a {type(estimator).__name__}")
    summary, takes_weights = _summary(estimator), _weight_option(estimator) is not None
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return ModelDescription(summary, None, None, None, fitted=False, takes_weights=takes_weights)
    if isinstance(estimator.classes_, list) or np.ndim(estimator.classes_) != 1:
        raise ValueError("it predicts several labels for each row")
    classes = tuple(map(str, estimator.classes_.tolist()))
    names = tuple(map(str, estimator.feature_names_in_)) if hasattr(estimator, "feature_names_in_") else None
    return ModelDescription(summary, classes, names, feature_types(estimator), takes_weights=takes_weights)


def _summary(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        return f"Pipeline({', '.join(_summary(step) for _, step in estimator.steps[:10])})"
    return "passthrough" if isinstance(estimator, str | None) else type(estimator).__name__


def _weight_option(estimator: Any) -> str | None:
    """Return the keyword by which `fit` takes weights."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return None if (option := _weight_option(last)) is None else f"{name}__{option}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


class SkopsLearner(EstimatorLearner):
    """A learner with a stored estimator's settings but not what it has learned.

    It gets the features as they are, and prepares them itself.
    """

    def __init__(self, model: SkopsModel, features: tuple[str, ...] | None, classes: tuple[str, ...] | None) -> None:
        self._estimator = model.estimator
        self._description = model.describe()
        self._features, self._classes = features, classes
        self.probabilities = not model.raw_scores
        self.takes_weights = self._description.takes_weights
        self.weight_option = _weight_option(model.estimator) or ""

    def own_encoding(self) -> "_AsGiven":
        return _AsGiven(self._features, self._description, takes_documents(self._estimator))

    def prepare(self, examples: Examples) -> Trainer:
        if cuts_in_single_precision(self._estimator):
            features = examples.features
            given = self.own_encoding().names(features)
            self.notices = merged_in_model(
                [name for name in given if merges(features.values[:, features.names.index(name)], TREE_RESOLUTION)]
            )
        return super().prepare(examples)

    def estimator(self, seed: int) -> Any:
        estimator = clone(self._estimator)
        for part in skops_audit.parts(estimator):
            if getattr(part, "random_state", 0) is None:
                part.random_state = seed % 2**32
        return estimator

    def adapt(self, estimator: Any, examples: Examples, seen: Ints) -> None:
        """Key the estimator's class weights by class code, since the fit sees codes and not names."""
        known = Classes(examples.classes)
        renamed = dict(zip(self._description.classes or (), self._classes or (), strict=False))
        for part in skops_audit.parts(estimator):
            if isinstance(weights := getattr(part, "class_weight", None), dict):
                coded = {known.find(renamed.get(str(name), str(name))): weight for name, weight in weights.items()}
                if None in coded:
                    raise ValueError("its `class_weight` names a class that is not among the labels")
                part.class_weight = {code: weight for code, weight in coded.items() if code in seen}


@dataclass(frozen=True)
class _AsGiven:
    wanted: tuple[str, ...] | None
    description: ModelDescription
    documents: bool

    def names(self, features: Features) -> Sequence[str]:
        """Return the features that the estimator is given, in its order."""
        names = features.names if self.wanted is None else match_names(self.wanted, features.names)
        if self.documents:
            require_count(1, names)
        return names

    def apply(self, features: Features, rows: Ints) -> Any:
        names = self.names(features)
        learned = self.description.feature_types or ()
        types = learned if len(learned) == len(names) and (self.wanted or "text" in learned) else None
        cells = []
        for name, type_ in zip(names, types or _ANY * len(names), strict=True):
            place = features.names.index(name)
            series = pl.Series(features.values[rows, place], nan_to_null=True)
            if (levels := features.categories[place]) is not None:
                series = pl.Series(levels, dtype=pl.String).gather(series.cast(pl.Int64))
                type_ = "any" if set(levels) <= {"false", "true"} else "text"
            cells.append(typed(Column(series, ("features", name)), type_))
        if self.documents:
            return _documents(cells[0].cast(pl.String))
        # An estimator that was never fitted may pick its columns by name; one fitted on an array cannot.
        positional = self.description.fitted and self.description.features is None
        return _table(cells, None if positional else self.description.features or tuple(names))
