"""The rows that a classifier is judged on, coded as arrays."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from errorbar.stats.arrays import Bools, Floats, Ints, in_each_row, on_all
from errorbar.stats.data.extremes import extreme_columns
from errorbar.stats.data.listed import ListedScores
from errorbar.stats.data.row_costs import RowCosts
from errorbar.stats.inference.design import SamplingDesign
from errorbar.stats.inference.strata import Strata
from errorbar.vocabulary import ScoreType

ABSTAINED = -1
"""The code in `predictions` of a row that the model declined to classify."""

NATURAL_THRESHOLD: dict[ScoreType, float] = {"probability": 0.5, "logit": 0.0}
_OUTPUTS = ("predictions", "scores", "listed", "confidences")
_ROW_FIELDS = ("labels", *_OUTPUTS, "weights", "groups", "repeats", "row_costs")
_NO_FIRST_PHASE: dict[str, Any] = {"first_phase": None, "stratum_decisions": None}


@dataclass(frozen=True)
class MetricOptions:
    """The settings that some metrics take, which are those of a request's `metric_options`."""

    beta: float = 2.0
    top_k: int = 2
    max_fpr: float = 0.1
    ece_bins: int = 10
    calibration_bins: Literal["uniform", "quantile"] | None = None
    at_fpr: float | None = None
    at_recall: float | None = None
    at_rate: float | None = None


class AllRows(Protocol):
    """What a sample of labelled rows needs of the `FirstPhase` that made it."""

    @property
    def rows(self) -> "Sample": ...
    def slice(self, rows: Ints | Bools) -> "Sample": ...
    def labelled_among(self, rows: Ints | Bools) -> Ints: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class Sample:
    """Checked input: every array has one entry per row, and nothing in it is missing or infinite."""

    classes: tuple[str, ...]
    is_ordered: bool = False
    """Whether the caller listed the classes, so that their order may be that of grades."""
    labels: Ints
    """Each row's true class, as an index into `classes`."""
    predictions: Ints | None = None
    """Each row's predicted class, or `ABSTAINED`. Where there are none, the scores decide."""
    scores: Floats | None = None
    """A column per class or, for two classes with a `positive`, one value per row."""
    listed: ListedScores | None = None
    """The scores of some classes in each row, which come with `predictions` and in place of `scores`."""
    confidences: Floats | None = None
    """The score of each row's predicted class. It is used only where there are no `scores`."""
    score_type: ScoreType = "probability"
    positive: int | None = None
    """The class that the binary metrics are about; they are left out without one."""
    threshold: float | None = None
    """The threshold that the caller gave. `cutoff` is the one in force."""
    weights: Floats | None = None
    """Sampling weights, all above 0."""
    groups: Ints | None = None
    """Any integers; rows that share one depend on each other."""
    repeats: Ints | Floats | None = None
    """How many independent rows each entry stands for, where the entries are the cells of a confusion matrix."""
    strata: Strata | None = None
    """The strata that the rows were drawn in, which `stratified` sets together with the weights that they imply."""
    first_phase: AllRows | None = None
    """All the rows, where these are just the labelled ones among them."""
    stratum_decisions: tuple[Ints, Ints] | None = None
    """Each pair of a stratum and a decision that some row of the first phase has."""
    costs: Floats | None = None
    """The cost of each decision, with true classes in rows. A cell that differs by row is NaN."""
    row_costs: RowCosts | None = None
    may_abstain: bool = False
    abstain_cost: float | None = None
    options: MetricOptions = field(default_factory=MetricOptions)

    @classmethod
    def from_counts(cls, counts: ArrayLike, classes: tuple[str, ...], **fields: Any) -> Self:
        """A confusion matrix of whole numbers, true classes in rows. An extra last column counts abstentions."""
        table = np.asarray(counts, dtype=np.int64)
        labels, columns = np.nonzero(table)
        predictions = np.where(columns == len(classes), ABSTAINED, columns)
        return cls(classes=classes, labels=labels, predictions=predictions, repeats=table[labels, columns], **fields)

    def stratified(self, codes: Ints, shares: Floats) -> Self:
        """These rows as drawn within strata, whose shares are known."""
        strata = Strata.of(codes, shares, weights=self.weights, groups=self.groups)
        return replace(self, weights=strata.weights, strata=strata)

    def restratified(self) -> Self:
        """This part of a stratified sample as a whole one with the same shares, if it still has every stratum."""
        if (strata := self.strata) is None:
            return self
        codes = strata.codes[strata.present]
        if len(np.unique(codes)) < np.count_nonzero(strata.totals):
            return self
        rows = replace(self, weights=None) if strata.is_simple else self
        return rows.stratified(codes, strata.totals)

    def with_outputs_of(self, other: "Sample") -> Self:
        """These rows with the predictions and scores that another sample has for the same rows."""
        return replace(self, **{name: getattr(other, name) for name in (*_OUTPUTS, "score_type")})

    def as_table(self, labels: Ints, **fields: Any) -> Self:
        """The same problem on entries that stand for many rows each. A cost that differs by row becomes its mean."""
        changed: dict[str, Any] = {
            **dict.fromkeys((*_ROW_FIELDS, "strata", *_NO_FIRST_PHASE)),
            "labels": labels,
            "costs": self.mean_costs,
        }
        return replace(self, **(changed | fields))

    def take(self, rows: Ints | Bools) -> Self:
        """The same problem on some of the rows, given as indices or as a mask."""
        columns = {name: getattr(self, name) for name in _ROW_FIELDS}
        taken = {name: column[rows] for name, column in columns.items() if column is not None}
        return replace(self, **taken, strata=self.strata and self.strata.take(rows), **_NO_FIRST_PHASE)

    def slice(self, rows: Ints | Bools) -> "Sample":
        """The sample of a slice, whose rows are given among all the rows, with those that have no label."""
        return self.take(rows) if self.first_phase is None else self.first_phase.slice(rows)

    def labelled_among(self, rows: Ints) -> Ints:
        """The entries of those of a slice's rows that have a label."""
        return rows if self.first_phase is None else self.first_phase.labelled_among(rows)

    def deciding(self, predictions: Ints) -> Self:
        """The same rows with these decisions. If they are new, nothing is known of those for any unlabelled rows."""
        is_changed = self.first_phase is None or not np.array_equal(predictions, np.asarray(self.decisions))
        return replace(self, predictions=predictions, **(_NO_FIRST_PHASE if is_changed else {}))

    @cached_property
    def design(self) -> SamplingDesign:
        return SamplingDesign(len(self.labels), self.weights, self.groups, self.repeats, self.strata)

    @property
    def n(self) -> int:
        return self.design.rows

    @property
    def is_two_phase(self) -> bool:
        return self.design.is_two_phase

    @property
    def total(self) -> float:
        """The weight of all the rows."""
        return self.design.total

    @cached_property
    def support(self) -> Floats:
        """The weight of each class."""
        return self.sum_by(self.labels, len(self.classes))

    @property
    def whole(self) -> str:
        """The words for what a share of the weight is a share of."""
        return "the rows" if self.strata is None or self.is_two_phase else "the population"

    @property
    def positive_label(self) -> str | None:
        return None if self.positive is None else self.classes[self.positive]

    @property
    def is_binary(self) -> bool:
        return self.positive is not None and len(self.classes) == 2

    @property
    def cutoff(self) -> float | None:
        """The score from which a row is called positive, or `None` if there is none."""
        if self.scores is None or not self.is_binary:
            return None
        return NATURAL_THRESHOLD.get(self.score_type) if self.threshold is None else self.threshold

    @property
    def cutoff_probability(self) -> float | None:
        """The cutoff as a probability, or `None` if the scores are not probabilities or logits."""
        if self.cutoff is None or self.score_type == "raw":
            return None
        return (1 + math.tanh(self.cutoff / 2)) / 2 if self.score_type == "logit" else self.cutoff

    @property
    def has_scores(self) -> bool:
        """Whether the model gave scores, for all the classes or only for some."""
        return self.scores is not None or self.listed is not None

    @property
    def is_scored(self) -> bool:
        """Whether the model gave scores or confidences."""
        return self.has_scores or self.confidences is not None

    @property
    def has_confidences(self) -> bool:
        """Whether the scores show how sure each decision is, by their distance from a cutoff or by the top score."""
        if self.scores is None:
            return self.confidences is not None
        return self.cutoff is not None or self.scores.ndim == 2

    @property
    def has_forecasts(self) -> bool:
        """Whether each row has a probability, of the positive class or of the decided one, to be held to its word."""
        return self.score_type != "raw" and (self.scores is not None or self.confidences is not None)

    @cached_property
    def is_positive(self) -> Bools:
        return np.equal(self.labels, -1 if self.positive is None else self.positive)

    @cached_property
    def positive_scores(self) -> Floats | None:
        """One score per row, higher for the positive class, if every row has one."""
        if self.listed is not None and self.positive is not None:
            found, are_comparable = (
                self.listed.of(self.positive),
                not (self.score_type == "logit" and self.listed.are_top),
            )
            return found if are_comparable and not np.isnan(found).any() else None
        if self.scores is None or self.positive is None:
            return None
        if self.scores.ndim == 1:
            return self.scores
        if self.score_type == "logit" and self.is_binary:
            return self.scores[:, self.positive] - self.scores[:, 1 - self.positive]
        return np.ascontiguousarray(self.class_scores[:, self.positive])

    @cached_property
    def leading_scores(self) -> Floats | None:
        """One number for each row that sums up its scores: that of the positive class, or else the highest."""
        if self.positive_scores is not None:
            return self.positive_scores
        return self.confidences if self.scores is None else self.class_scores.max(axis=1)

    @property
    def positive_scores_are_logits(self) -> bool:
        return self.score_type == "logit" and (self.is_binary or self.listed is not None)

    @cached_property
    def class_scores(self) -> Floats:
        """The scores made comparable between rows: logits become probabilities, and the others stay as they are."""
        assert self.scores is not None
        if self.score_type != "logit":
            return self.scores
        from scipy.special import expit, softmax

        return np.asarray(expit(self.scores) if self.scores.ndim == 1 else softmax(self.scores, axis=1))

    @cached_property
    def decisions(self) -> Ints | None:
        """The class given to each row: its prediction, else by the cutoff, else by the top score."""
        if self.predictions is not None or self.scores is None:
            return self.predictions
        if self.cutoff is not None and self.positive_scores is not None:
            called = self.positive_scores >= self.cutoff
            return (called if self.positive == 1 else ~called).view(np.int8)
        if self.scores.ndim == 1:
            return None
        return extreme_columns(self.scores, highest=True) if self.score_type == "logit" else self.top_classes

    @cached_property
    def top_classes(self) -> Ints:
        """The class with the highest of each row's `class_scores`, or the first of those that tie."""
        return extreme_columns(self.class_scores, highest=True)

    @cached_property
    def true_class_scores(self) -> Floats:
        """Each row's entry of `class_scores` for its own class, where there is a column for each."""
        return in_each_row(self.class_scores, self.labels)

    @cached_property
    def is_classified(self) -> Bools | None:
        """Marks the rows on which the model did not abstain, or is `None` for a model that cannot."""
        return np.not_equal(self.predictions, ABSTAINED) if self.may_abstain and self.predictions is not None else None

    @property
    def classified(self) -> "Sample":
        """The rows on which the model did not abstain."""
        return self._without_abstentions if self.may_abstain else self

    @cached_property
    def _without_abstentions(self) -> "Sample":
        rows = self if self.is_classified is None else self.take(self.is_classified)
        return replace(rows, may_abstain=False, abstain_cost=None)

    def on_all_rows(self, of_classified: Floats) -> Floats:
        """Spreads a value for each classified row over all the rows, with 0 for an abstention."""
        return on_all(self.is_classified, of_classified)

    @cached_property
    def prices(self) -> Floats | None:
        """Gives `costs` with a last column for abstaining. An `abstain_cost` alone is set against 1 for an error."""
        if self.costs is None and self.abstain_cost is None:
            return None
        size = len(self.classes)
        costs = 1 - np.eye(size) if self.costs is None else self.costs
        return np.column_stack([costs, np.full(size, self.abstain_cost or 0.0)])

    def prices_of(self, decisions: Ints) -> Floats:
        """The price that each row would have with these decisions."""
        assert self.prices is not None
        prices: Floats = self.prices[self.labels, decisions]
        return prices if self.row_costs is None else self.row_costs.fill(prices, self.labels, decisions)

    def _prices_by(self, summary: Callable[[Floats, Floats], float]) -> Floats:
        """Gives `prices`, in which a cell that differs by row has a summary of its class's costs and weights."""
        assert self.prices is not None
        if (costs := self.row_costs) is None:
            return self.prices
        prices, weights = self.prices.copy(), np.ones(self.n) if self.weights is None else self.weights
        for label, decision, values in zip(costs.labels, costs.decisions, costs.values.T, strict=True):
            own = self.labels == label
            prices[label, decision] = summary(values[own], weights[own]) if own.any() else 0.0
        return prices

    def price_range(self) -> Floats:
        """The lowest price that a row of each class could have, and in a second line the highest."""
        decisions = slice(None if self.may_abstain and self.abstain_cost is not None else -1)
        lows, highs = self._prices_by(lambda costs, _: costs.min()), self._prices_by(lambda costs, _: costs.max())
        return np.array([lows[:, decisions].min(axis=1), highs[:, decisions].max(axis=1)])

    @property
    def mean_prices(self) -> Floats:
        """Gives `prices` with the mean over its class's rows in each cell that differs by row."""
        return self._prices_by(lambda costs, weights: float(np.average(costs, weights=weights)))

    @property
    def mean_costs(self) -> Floats | None:
        return None if self.costs is None else self.mean_prices[:, :-1]

    def sum_by(self, codes: NDArray[Any], size: int, values: Floats | None = None) -> Floats:
        """The weighted sum of `values`, or the weight itself, for each code below `size`."""
        return self.design.sum_by(codes, size, values)

    def mean(self, values: Floats) -> float:
        if not self.total:
            return np.nan
        mass = self.design.mass
        return float(values.sum() if mass is None else (values * mass).sum()) / self.total
