"""The roles that columns play in every run on labelled rows, and the parts of results that those runs share."""

import math
from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict, Field, PlainValidator, TypeAdapter, WithJsonSchema

from errorbar import formatting
from errorbar.schemas.base import ColumnRef, Estimate, Name, Request, Result, UsesDataset
from errorbar.schemas.conditions import Limit
from errorbar.schemas.slices import Slice

LARGEST = 1e30
"""The bound on costs, weights and logits, within which their fourth powers still fit a float."""


def _read_class(value: object) -> str | int | float | bool:
    if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise ValueError("a class is text, a finite number, true or false")


ClassName = Annotated[
    str | int | float | bool, PlainValidator(_read_class), WithJsonSchema({"type": ["string", "number", "boolean"]})
]
"""A class in any of its spellings: `1`, `1.0` and `"1"` are one."""

Cost = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]


class CostColumn(Request):
    """A cost that differs by row, such as a loan's amount."""

    column: ColumnRef
    """Each row's cost. Only the rows of this cell's true class need one."""


_COST: TypeAdapter[float] = TypeAdapter(Cost, config=ConfigDict(allow_inf_nan=False))
_SHARE: TypeAdapter[float] = TypeAdapter(Annotated[float, Field(gt=0, lt=1)])
_SHARES: TypeAdapter[dict[str, float]] = TypeAdapter(dict[str, Annotated[float, Field(ge=0, le=1)]])


def _read_prevalence(value: object) -> float | dict[str, float]:
    if isinstance(value, int | float) and 1 < value < 100:
        raise ValueError(f"the prevalence is a share, not a percentage: write {formatting.in_full(value / 100)}")
    return (_SHARES if isinstance(value, dict) else _SHARE).validate_python(value)


def _read_cost(value: object) -> float | CostColumn:
    return CostColumn.model_validate(value) if isinstance(value, dict | CostColumn) else _COST.validate_python(value)


# A value is first checked against its own side of each union, which spares the caller a complaint from the other side.
Costs = dict[str, dict[str, Annotated[Cost | CostColumn, BeforeValidator(_read_cost)]]]
Prevalence = Annotated[float | dict[str, float], BeforeValidator(_read_prevalence)]
ClassMap = Annotated[dict[str, ClassName], Field(max_length=10_000)]
Metrics = dict[str, Estimate]


class MetricOptions(Request):
    beta: float = Field(2.0, gt=0, le=1000)
    """In `f_beta`, recall counts this many times as much as precision."""
    top_k: int = Field(2, ge=1, le=1_000_000)
    max_fpr: float = Field(0.1, ge=1e-9, le=1)
    """`partial_auc` covers the false positive rates up to this one."""
    ece_bins: int = Field(10, ge=1, le=1000)
    """The number of bins, for `ece` and the calibration curve."""
    calibration_bins: Literal["uniform", "quantile"] | None = None
    """Whether the calibration curve's bins have equal widths or equal shares of the rows; those of `ece` always have
    equal widths. By default they are `uniform`, but the report's chart takes quantiles if one bin holds most rows."""
    at_fpr: float | None = Field(None, ge=0, le=1)
    """Adds `recall_at_fpr`, at the lowest threshold whose false positive rate is at most this."""
    at_recall: float | None = Field(None, gt=0, le=1)
    """Adds `precision_at_recall` and `specificity_at_recall`, at the highest threshold with at least this recall."""
    at_rate: float | None = Field(None, ge=1e-9, le=1)
    """Adds `precision_at_rate` and `recall_at_rate`, for this share of the rows from the top score down."""


class RowRoles(UsesDataset):
    """Mixed into a request that has `labels`."""

    classes: list[ClassName] | None = Field(None, min_length=1, fail_fast=True)
    """All the classes, in the order to report them. By default, those that occur, sorted. With three or more listed,
    the weighted kappas take this for the order of grades."""
    positive_label: ClassName | None = None
    """The class that the binary metrics are about. It defaults to 1 or true for 0/1, -1/1 and booleans."""
    weights: ColumnRef | None = None
    """Sampling weights. Their scale changes no rate and no interval, and a row of weight 0 counts as absent."""
    groups: ColumnRef | None = None
    """Clusters of dependent rows, such as the visits of one patient."""
    costs: Costs | None = None
    """This maps each true class and predicted class to a cost, which may be negative. The diagonal defaults to 0. In an
    evaluation or a resampling, a cost may also be `{"column": C}`."""
    ignore_labels: list[ClassName] = Field([], max_length=100)
    """Labels that mean "no label", such as `[-100]` or `["NA"]`. Their rows are left out, and counted in a warning."""
    missing: Literal["error", "drop"] = "error"
    """What to do with a row that lacks its label, prediction, score, weight, group or id."""


class ReportedRows(RowRoles):
    """Mixed into a request whose run reports every metric, and can be compared and gated."""

    ids: ColumnRef | None = None
    """A unique id for each row, by which runs are paired."""
    slices: dict[Name, Slice] = Field({}, max_length=50)
    """This maps a name to a column, to its bins, to a cross, or to conditions. The metrics are given again for each
    value, with a test of whether it differs from the other rows."""
    metric_options: MetricOptions = MetricOptions()
    prevalence: Prevalence | None = None
    """The positive class's share in the population, or a map of class to share. The rows then count as a sample drawn
    within each class, as in a case-control study, and every figure is that of the population."""
    complexity: float | None = Field(None, ge=0)
    """The model's size in any unit, by which a comparison prefers the simpler of two equal models."""
    primary_metric: Name | None = None
    """The metric that leads the run's report, slices and row in lists, and that comparisons use by default. Without
    it, one is chosen from the data for all but comparisons."""


class Overview(Result):
    """Mixed into the result of a run that reports every metric. A run of an earlier release lacks these fields."""

    primary_metric: str | None = None
    """The metric that leads: the request's, or one chosen from the data."""
    primary_metric_reason: str | None = None
    """Why the primary metric leads."""
    positives: int | None = None
    """The number of rows of the positive class, if there is one, whatever they weigh."""
    groups: int | None = None
    """The number of groups, if the request has `groups`."""
    prevalence: dict[str, float] | None = None
    """Each class's share in the population, if the request has `prevalence`."""
    slice_edges: dict[str, list[Limit]] | None = None
    """The edges at which each binned slice was cut, by its name. A part of a cross is under `NAME.cross.0`, and so on.
    Give them as `edges` to cut other rows at the same places."""
    slice_tests: int | None = None
    """The number of tests that the slices' `difference` is corrected for: one for each value that could be tested, and
    just one for a slice of two values."""


class Confusion(Result):
    classes: list[str]
    counts: list[list[int | float]]
    """True classes are in rows, and predicted ones in columns. With `weights` or `prevalence`, the counts are sums of
    weights."""


class ClassReport(Result):
    """One class against the rest."""

    support: int | float
    """The number of the class's rows or, with `weights` or `prevalence`, their weight."""
    metrics: Metrics
