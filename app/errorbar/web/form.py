"""The form for people who do not write requests: from its fields to an evaluation, and from a refusal back to them."""

import csv
import json
import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from errorbar.errors import ErrorbarError, InvalidInput, Loc
from errorbar.runs.context import Context
from errorbar.runs.job import DATASET
from errorbar.schemas.datasets import Dataset
from errorbar.stats.metrics.registry import METRICS
from errorbar.tables.columns import categories
from errorbar.web.text import shorten

MOST_CLASS_SCORES = 30
WHOLE_FORM = "form"

_PREVIEW_ROWS, _PREVIEW_COLUMNS = 4, 30
_COLUMNS = ("labels", "scores", "score_classes", "predictions", "confidences", "weights", "groups", "ids")
_TEXTS = (
    "name",
    "project",
    "positive_label",
    "missing",
    "task",
    "score_type",
    "label_format",
    "primary_metric",
    "threshold_from",
)
_LISTS = ("classes", "ignore_labels", "abstain_label")
_PATTERNS = {"labels": "label_columns", "scores": "score_columns", "predictions": "prediction_columns"}
FIELDS = (
    *(*_COLUMNS, *_TEXTS, *_LISTS, *_PATTERNS.values()),
    *("threshold", "label_thresholds", "label_separator", "class_map", "slices", "miss_cost", "alarm_cost"),
)
"""A refusal can be put beside these fields."""


@dataclass(frozen=True)
class FormValues:
    """What was typed and picked, as text. A column is its place in the data set, since browsers alter line breaks."""

    given: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @staticmethod
    def of(pairs: Sequence[tuple[str, object]]) -> "FormValues":
        given = defaultdict(list)
        for name, value in pairs:
            if isinstance(value, str):
                given[name].append(value)
        return FormValues(dict(given))

    def one(self, name: str) -> str:
        return next(iter(self.every(name)), "")

    def every(self, name: str) -> Sequence[str]:
        return self.given.get(name, ())

    def filled(self, names: Collection[str]) -> dict[str, str]:
        """Return those of these fields that were not left blank."""
        return {name: self.one(name) for name in names if self.one(name).strip()}

    @property
    def class_scores(self) -> dict[str, str]:
        pairs = zip(self.every("class"), self.every("class_score"), strict=False)
        return {name: column for name, column in pairs if column}


def _column(dataset: Dataset, place: str, loc: Loc) -> str:
    names = {str(number): column.name for number, column in enumerate(dataset.columns)}
    if place not in names:
        raise InvalidInput("Pick one of the file's columns.", loc)
    return names[place]


def _number(written: str, loc: Loc) -> float:
    try:
        if math.isfinite(value := float(written)):
            return value
    except ValueError:
        pass
    raise InvalidInput("Write a number, such as 0.5.", loc)


def _items(written: str, loc: Loc) -> list[str]:
    """Split a typed list at its commas. An item that holds a comma goes in double quotes."""
    try:
        return [item.strip() for item in next(csv.reader([written], skipinitialspace=True)) if item.strip()]
    except csv.Error:
        raise InvalidInput("Write the items on one line, with commas between them.", loc) from None


def _pairs(written: str, loc: Loc, example: str) -> dict[str, str]:
    pairs = [item.rpartition("=") for item in _items(written, loc)]
    if not all(name.strip() and value.strip() for name, _, value in pairs):
        raise InvalidInput(f"Write pairs with commas between them, such as {example}.", loc)
    return {name.strip(): value.strip() for name, _, value in pairs}


def _matching(dataset: Dataset, pattern: str, loc: Loc) -> dict[str, str]:
    """Return the columns whose names fit a pattern such as `score_*`, each under the class that the star stands for."""
    start, star, end = pattern.strip().partition("*")
    names = [column.name for column in dataset.columns if len(column.name) > len(start + end)]
    found = {
        name[len(start) : len(name) - len(end)]: name for name in names if name.startswith(start) and name.endswith(end)
    }
    if not star or not found:
        raise InvalidInput("No column fits this. Write a column's name with a * in place of its class.", loc)
    return found


def request_body(answers: FormValues, dataset: Dataset, classes: Sequence[str]) -> bytes:
    body: dict[str, Any] = {"dataset": dataset.id, "project": dataset.project, **answers.filled(_TEXTS)}
    body |= {role: _column(dataset, answers.one(role), (role,)) for role in _COLUMNS if answers.one(role)}
    body |= {name: _items(written, (name,)) for name, written in answers.filled(_LISTS).items()}
    for role, name in _PATTERNS.items():
        if answers.filled([name]):
            if role in body:
                raise InvalidInput("Give either this or one column above, but not both.", (name,))
            body[role] = _matching(dataset, answers.one(name), (name,))
    if "labels" not in body:
        raise InvalidInput("Pick one of the file's columns.", ("labels",))
    if by_class := answers.class_scores:
        if "scores" in body:
            raise InvalidInput("Pick either one column of scores or one for each class.", ("scores",))
        body["scores"] = {name: _column(dataset, place, ("scores",)) for name, place in by_class.items()}
    if "scores" not in body and "predictions" not in body:
        raise InvalidInput("Pick the model's scores, its predicted classes or both.", ("scores",))
    body |= _thresholds(answers)
    if answers.one("label_separator"):
        body["label_separator"] = answers.one("label_separator")
    if answers.filled(["class_map"]):
        body["class_map"] = _pairs(answers.one("class_map"), ("class_map",), "POSITIVE=1, NEGATIVE=0")
    if answers.one("slices"):
        column = _column(dataset, answers.one("slices"), ("slices",))
        body["slices"] = {shorten(column, 200): column}
    if answers.one("miss_cost") or answers.one("alarm_cost"):
        body["costs"] = _costs(answers, [name for name in classes if name not in body.get("ignore_labels", ())])
    return json.dumps(body).encode()


def _thresholds(answers: FormValues) -> dict[str, float | dict[str, float]]:
    shared, loc = answers.one("threshold"), ("label_thresholds",)
    if not answers.filled(loc):
        return {"threshold": _number(shared, ("threshold",))} if shared else {}
    if shared:
        raise InvalidInput("Give either one threshold or one for each label, but not both.", loc)
    pairs = _pairs(answers.one("label_thresholds"), loc, "rock=0.3, jazz=0.6")
    return {"threshold": {label: _number(written, loc) for label, written in pairs.items()}}


def _costs(answers: FormValues, classes: Sequence[str]) -> dict[str, dict[str, float]]:
    positive, miss, alarm = map(answers.one, ("positive_label", "miss_cost", "alarm_cost"))
    if len(classes) != 2 or positive not in classes:
        raise InvalidInput("Costs need two classes, with one of them picked as positive.", ("miss_cost",))
    negative = classes[1 - classes.index(positive)]
    return {positive: {negative: _number(miss, ("miss_cost",))}, negative: {positive: _number(alarm, ("alarm_cost",))}}


def errors_by_field(error: ErrorbarError, fields: Collection[str]) -> dict[str, str]:
    if not isinstance(error, InvalidInput):
        return {WHOLE_FORM: str(error)}
    found: dict[str, str] = {}
    for fault in error.faults:
        found.setdefault(str(fault.loc[0]) if fault.loc and fault.loc[0] in fields else WHOLE_FORM, fault.message)
    return found


@dataclass(frozen=True)
class DatasetPreview:
    """What the form shows of a data set."""

    dataset: Dataset
    preview: dict[str, list[str]]
    classes: Sequence[str]
    """The classes of the column that is picked as the labels."""

    @property
    def columns(self) -> list[tuple[int, str]]:
        return [(place, column.name) for place, column in enumerate(self.dataset.columns)]

    @property
    def metric_choices(self) -> list[tuple[str, str]]:
        return [(name, metric.title) for name, metric in METRICS.items()]

    @property
    def class_choices(self) -> list[tuple[str, str]]:
        return [(name, name) for name in self.classes]


def look(context: Context, dataset_id: str, labels: str) -> DatasetPreview:
    resource = context.resource("dataset", dataset_id)
    dataset, table = resource.read(Dataset), context.table(resource.attachments[DATASET])
    first = {name: table.column(name, ()).values.head(_PREVIEW_ROWS) for name in table.names[:_PREVIEW_COLUMNS]}
    preview = {
        name: ["" if cell is None else shorten(str(cell), 24) for cell in cells.to_list()]
        for name, cells in first.items()
    }
    try:
        column = table.column(_column(dataset, labels, ("labels",)), ("labels",))
        classes = categories(column, at_most=context.settings.max_classes).names
        if classes and all(name.startswith("[") and name.endswith("]") for name in classes):
            classes = ()  # these are lists of labels
    except InvalidInput:  # submitting the form says why
        classes = ()
    return DatasetPreview(dataset, preview, classes)
