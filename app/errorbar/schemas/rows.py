"""The roles that columns play in every run on labelled rows, and the parts of results that those runs share."""

import math
from typing import Annotated, Literal

from pydantic import Field, PlainValidator, WithJsonSchema

from errorbar.schemas.base import ColumnRef, Estimate, Name, Request, Result, UsesDataset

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
Costs = dict[str, dict[str, Cost]]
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


class RowRoles(UsesDataset):
    """Mixed into a request that has `labels`."""

    classes: list[ClassName] | None = Field(None, min_length=1, fail_fast=True)
    """All the classes, in the order to report them. By default, those that occur, sorted."""
    positive_label: ClassName | None = None
    """The class that the binary metrics are about. It defaults to 1 or true for 0/1, -1/1 and booleans."""
    weights: ColumnRef | None = None
    """Sampling weights. Their scale changes no rate and no interval, and a row of weight 0 counts as absent."""
    groups: ColumnRef | None = None
    """Clusters of dependent rows, such as the visits of one patient."""
    costs: Costs | None = None
    """True class to predicted class to cost, which may be negative. The diagonal defaults to 0."""
    ignore_labels: list[ClassName] = Field([], max_length=100)
    """Labels that mean "no label", such as `[-100]` or `["NA"]`. Their rows are left out, and counted in a warning."""
    missing: Literal["error", "drop"] = "error"
    """What to do with a row that lacks its label, prediction, score, weight, group or id."""


class ReportedRows(RowRoles):
    """Mixed into a request whose run reports every metric, and can be compared and gated."""

    ids: ColumnRef | None = None
    """A unique id for each row, by which runs are paired."""
    slices: dict[Name, ColumnRef] = Field({}, max_length=50)
    """Name to column. The metrics are given again for each of its values."""
    metric_options: MetricOptions = MetricOptions()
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
    """Why it leads."""
    positives: int | None = None
    """The number of rows of the positive class, if there is one, whatever they weigh."""
    groups: int | None = None
    """The number of groups, if the request has `groups`."""


class Confusion(Result):
    classes: list[str]
    counts: list[list[int | float]]
    """True classes in rows, predicted ones in columns. With `weights`, sums of weights."""


class ClassReport(Result):
    """One class against the rest."""

    support: int | float
    """Its rows or, with `weights`, their weight."""
    metrics: Metrics


class SliceReport(Result):
    n: int
    metrics: Metrics
