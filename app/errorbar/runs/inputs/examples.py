"""Reads a request's features and labels into what a learner takes."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np

from errorbar.errors import InvalidInput, Loc
from errorbar.explanations import explain, offer
from errorbar.formatting import listed, shown
from errorbar.models.protocol import Examples, Learner
from errorbar.notices import Notice
from errorbar.runs.inputs.costs import cost_columns, refuse_cost_columns
from errorbar.runs.inputs.model_record import record_of
from errorbar.runs.inputs.roles import own_columns
from errorbar.runs.inputs.rows import RowReader, Rows
from errorbar.runs.job import Job
from errorbar.schemas.base import Cells
from errorbar.schemas.learning import LearningRequest
from errorbar.schemas.methods import PredefinedMethod, TimeSeriesMethod
from errorbar.schemas.rows import ReportedRows
from errorbar.schemas.slices import columns_of
from errorbar.stats.splitting.leaks import is_id_like, leaking_features
from errorbar.tables.columns import Column, numbers
from errorbar.tables.features import read_features, words_among_numbers
from errorbar.tables.saved_index import saved_indexes
from errorbar.vocabulary import FeatureType


@dataclass(frozen=True, eq=False)
class ChosenFeatures:
    columns: dict[str, Column]
    notices: list[Notice]


@dataclass(frozen=True, eq=False)
class TrainingData:
    rows: Rows
    examples: Examples


def read_examples(job: Job[LearningRequest]) -> TrainingData:
    """Read the rows that count, with their features. Call it through `job.once`, so that a run's tasks share them."""
    request = job.request
    reader = RowReader(job, request.labels)
    own = _features_of_model(job)
    roles = _roles(request) + (slice_columns(job) if isinstance(request, ReportedRows) else [])
    chosen = choose_features(job, request.features, request.exclude, roles, named={*request.categorical, *own})
    columns, categorical = chosen.columns, {*request.categorical, *(name for name in own if own[name] == "text")}
    labels = job.column(request.labels, "labels").name
    for name, column in columns.items():
        reader.column(column, *column.loc)
        if column.name is not None and column.name == labels:
            message = f"The feature {shown(name)} is the column of labels. Take it out of `features`."
            raise InvalidInput(message, column.loc)
    if unknown := [name for name in request.categorical if name not in columns]:
        message = f"`categorical` names {listed(unknown)}, but the features are {listed(list(columns), 30)}."
        raise InvalidInput(message, ("categorical",))
    reader.notices += chosen.notices + _too_long_for_floats(columns, categorical) + _lost_to_slices(job)
    if not isinstance(request, ReportedRows):
        refuse_cost_columns(request.costs, "which only evaluations and resamplings allow")
    rows = reader.finish()
    examples = Examples(
        read_features(columns, rows.keep, categorical=categorical),
        rows.labels,
        rows.classes.names,
        weights=rows.weights,
        groups=None if rows.groups is None else rows.groups.codes,
        costs=rows.truth.mean_costs,
        truth=rows.truth,
        positive=rows.positive,
    )
    return TrainingData(rows, examples)


def _features_of_model(job: Job[LearningRequest]) -> dict[str, FeatureType]:
    """Return the features that a stored estimator names, if the request refits one, with the type of each."""
    if not isinstance(model := getattr(job.request, "model", None), str):
        return {}
    record = record_of(job, model)
    return dict(zip(record.features or (), record.feature_types or repeat("any"), strict=False))


def _too_long_for_floats(columns: Mapping[str, Column], categorical: Collection[str]) -> list[Notice]:
    """Warn of whole numbers that even double precision merges, as with times in nanoseconds."""
    whole = {name: c for name, c in columns.items() if c.values.dtype.is_integer() and name not in categorical}
    long = {name: column for name, column in whole.items() if (np.abs(numbers(column)) >= 2**53).any()}
    merged = [name for name, c in long.items() if c.values.cast(float).n_unique() < 0.99 * c.values.n_unique()]
    if not merged:
        return []
    message = (
        f"The values of {listed(merged)} differ only after their 15th digit, so many were read as one. Subtract the "
        "smallest from them or, if they are only names, list them in `categorical`."
    )
    return [Notice("feature_values_merged", message)]


def slice_columns(job: Job[Any]) -> list[str | Cells]:
    """Return the columns that the slices are made from. Like those of any role, they are no features by default."""
    own = {name: given for name, (given, _) in own_columns(job).items()}
    used = (column for definition in job.request.slices.values() for column in columns_of(definition))
    return [own.get(column, column) if isinstance(column, str) else column for column in used]


def _lost_to_slices(job: Job[LearningRequest]) -> list[Notice]:
    """Warn if bins, crosses or conditions took columns from the features, since those are often made of features."""
    request, table = job.request, job.table
    if not isinstance(request, ReportedRows) or request.features is not None or table is None:
        return []
    named = (*_roles(request), *request.slices.values(), *request.exclude)
    meant = {table.resolve(name, ()) for name in named if isinstance(name, str)}
    used = dict.fromkeys(table.resolve(name, ()) for name in slice_columns(job) if isinstance(name, str))
    if not (lost := [name for name in used if name not in meant]):
        return []
    message = (
        f"The learner did not see {listed(lost)}, since the column of a slice is no feature by default. To learn from "
        "it too, list all the features in `features`. To leave it out on purpose, list it in `exclude`."
    )
    return [Notice("slice_columns_not_features", message)]


def _roles(request: LearningRequest) -> list[str | Cells | None]:
    roles = [request.labels, request.weights, request.groups]
    roles += [cost.column for *_, cost in cost_columns(request.costs)]
    if isinstance(request, ReportedRows):
        roles.append(request.ids)
    match getattr(request, "method", None):
        case PredefinedMethod(fold=column) | TimeSeriesMethod(time=column):
            roles.append(column)
    return roles


def choose_features(
    job: Job[Any],
    features: Sequence[str] | Mapping[str, str | Cells] | None,
    exclude: Sequence[str],
    roles: Iterable[object],
    *,
    named: Collection[str] = (),
    count: int | None = None,
) -> ChosenFeatures:
    """Return the features by name.

    `roles` are the request's other columns as it gives them, which the default leaves out. It also leaves out a saved
    index, unless that is `named` elsewhere, or a model needs it to make up its `count` of features.
    """
    table = job.table
    given: dict[str, tuple[str | Cells, Loc]]
    if features is None:
        if table is None:
            message = 'Give `features`, as in {"age": [31, 58]}, or a `dataset` whose other columns are the features.'
            raise InvalidInput(message, ("features",))
        taken = {table.resolve(role, ()) for role in roles if isinstance(role, str)}
        given = {name: (name, ("features",)) for name in table.names if name not in taken}
    elif isinstance(features, Mapping):
        given = {name: (value, ("features", name)) for name, value in features.items()}
    else:
        if twice := [name for name, count in Counter(features).items() if count > 1]:
            raise InvalidInput(f"`features` lists {listed(twice)} more than once. List each once.", ("features",))
        given = {name: (name, ("features", place)) for place, name in enumerate(features)}
    for place, name in enumerate(exclude):
        if name not in given and table is None:
            message = f"There is no feature {shown(name)} to exclude. The features are {listed(list(given), 30)}."
            raise InvalidInput(message, ("exclude", place))
    excluded = {
        name if name in given or table is None else table.resolve(name, ("exclude", place))
        for place, name in enumerate(exclude)
    }
    given = {name: source for name, source in given.items() if name not in excluded}
    if not given:
        raise InvalidInput("No column is left to learn from. Give `features`, or exclude fewer.", ("features",))
    notices = []
    if table is not None:
        if features is None and (indexes := saved_indexes(table, [name for name in given if name not in named])):
            needed = len(given) in (len(indexes), count)
            given = {name: source for name, source in given.items() if needed or name not in indexes}
            notices.append(_about_indexes(indexes, needed))
        if (cells := len(given) * table.rows) > job.limits.max_cells:
            message = f"The features have {cells:,} cells, and the limit is {job.limits.max_cells:,}."
            raise InvalidInput(f"{message} Use fewer of them, or raise ERRORBAR_MAX_CELLS.", ("features",))
        table.load([value for value, _ in given.values() if isinstance(value, str)])
    return ChosenFeatures({name: job.column(value, *loc) for name, (value, loc) in given.items()}, notices)


def _about_indexes(indexes: Sequence[str], needed: bool) -> Notice:
    seen = (
        f"{listed(indexes)} looks like an index that was saved with the table, which tells only the order of its rows."
    )
    if needed:
        message = "There are too few features without it, so it was used as one."
        return Notice("index_used_as_feature", explain(seen, message, offer("Check the data set and `features`.")))
    remedy = offer("Name it in `features` to use it, or in `exclude` to confirm this.")
    return Notice("index_left_out", explain(seen, "It was left out of the features.", remedy))


def unused_weights(learner: Learner, examples: Examples) -> list[Notice]:
    if examples.weights is None or learner.takes_weights:
        return []
    return [Notice("weights_not_in_fit", "This learner takes no weights, so `weights` count in the metrics alone.")]


def suspect_features(examples: Examples) -> list[Notice]:
    """Warn of features that were probably misread, or that let the labels leak."""
    features = examples.features
    notices = []
    columns = list(zip(features.names, features.values.T, features.categories, strict=True))
    for name, column, levels in columns:
        if levels is not None and (words := words_among_numbers(column, levels)):
            message = (
                f"The feature {shown(name)} is mostly numbers, but was read as categories because it also holds "
                f"{listed(words, 3)}. Correct or empty those cells if it is meant to be numeric."
            )
            notices.append(Notice("feature_read_as_text", message))
    if ids := [name for name, column, levels in columns if is_id_like(name, column, levels)]:
        message = (
            f"Nearly every row has its own value of {listed(ids)}, as with an id. A learner can only memorise that, or "
            "pick up the order of the file."
        )
        remedy = offer("List it in `exclude` unless it really is a measurement.")
        notices.append(Notice("id_like_feature", explain(message, remedy)))
    if telling := [features.names[column] for column in leaking_features(features.values, examples.labels)]:
        message = (
            f"{listed(telling)} alone gives away the label of nearly every row. If it is derived from the label, or "
            "is not known at the time of a prediction, this is a leak."
        )
        notices.append(Notice("feature_reveals_label", explain(message, offer("If so, list it in `exclude`."))))
    return notices
