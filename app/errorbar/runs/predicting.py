"""The one path from any stored model and its features to the predictions that an evaluation scores and keeps."""

import io
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl
from pydantic import BaseModel

from errorbar.errors import InvalidInput
from errorbar.models.endpoints.calls import Policy
from errorbar.models.endpoints.model import Endpoint
from errorbar.models.endpoints.protocols import protocol_for
from errorbar.models.inputs import match_names, require_count, typed
from errorbar.models.outputs import Answer, Reader
from errorbar.models.stored_tree import TreeModel
from errorbar.models.trained import TrainedModel
from errorbar.notices import Notice
from errorbar.runs.examples import feature_columns
from errorbar.runs.job import Job
from errorbar.runs.kind import Plan
from errorbar.runs.rows import RowReader, declared_classes
from errorbar.runs.stored_models import CONTENT, LOC, EndpointSecret, load_file, model_plan, record_of
from errorbar.schemas.models import AnyStoredModel, Latency, ModelUse, StoredEndpoint, StoredModelFile, StoredTree
from errorbar.tables.classes import Classes
from errorbar.tables.columns import Column, listed, shown

OUTPUT = "model_output"
"""The attachment that holds what the model returned: Parquet, with `_Facts` in its metadata."""
_FACTS = "errorbar.model_output"
_PREDICTIONS = "predictions"

_SECONDS_TO_LOAD = 2.0
_SECONDS_A_CALL = 0.05


class _Facts(BaseModel):
    use: ModelUse
    classes: list[str]
    """Of the columns `score_0`, `score_1` and so on; empty if there is only one."""
    raw_scores: bool
    notices: list[Notice]


@dataclass(frozen=True, eq=False)
class ModelOutput:
    """For every row of the data, as if the request had sent it."""

    predictions: Column | None
    scores: Column | Mapping[str, Column] | None
    score_type: Literal["raw"] | None
    complexity: float | None
    use: ModelUse
    notices: Sequence[Notice]
    attachments: Mapping[str, bytes]


def plan_model(job: Job[Any], rows: int) -> Plan:
    """Checks all that can be seen without running the model."""
    plan = model_plan(job, job.request.model)
    use = _Use(job)
    record = use.record
    if isinstance(record, StoredModelFile) and not record.fitted:
        message = "The estimator has not been fitted. Upload it after `fit`, or give it to POST /v1/resamplings."
        raise InvalidInput(message, LOC)
    if record.classes is not None:
        known = Classes(tuple(record.classes))
        strangers = [name for name in use.labels if known.find(name) is None]
        if len(strangers) == len(use.labels):
            raise InvalidInput(
                f"The model's classes are {listed(known.names)}, but the labels are {listed(use.labels)}. Spell the "
                "labels as the model does, or store the model with `classes` that are spelled as the labels.",
                LOC,
            )
    for column, type_ in zip(use.columns.values(), record.feature_types or ("any",) * len(use.columns), strict=True):
        typed(column, type_)
    if isinstance(record, StoredEndpoint):
        if unknown := [name for name in record.text_features if name not in use.columns]:
            message = f"The model's `text_features` include {listed(unknown)}, but its features are "
            raise InvalidInput(f"{message}{listed(list(use.columns), 30)}. Add the missing ones.", ("features",))
        # However few its rows, an endpoint can keep a slot waiting.
        return replace(plan, seconds=_SECONDS_TO_LOAD + _SECONDS_A_CALL * rows / record.batch_size)
    load = 0.0 if isinstance(record, StoredTree) else _SECONDS_TO_LOAD
    return replace(plan, seconds=load + 1e-7 * rows * len(use.columns))


def model_classes(job: Job[Any]) -> tuple[str, ...] | None:
    classes = record_of(job, job.request.model).classes
    return None if classes is None else tuple(classes)


def model_output(job: Job[Any]) -> ModelOutput:
    """Predicts, unless the run has done so. Call it through `job.once`."""
    parquet = job.attachment(OUTPUT) if OUTPUT in job.attachments else _Use(job).predict()
    facts = _Facts.model_validate_json(pl.read_parquet_metadata(parquet)[_FACTS])
    columns = {series.name: Column(series, LOC) for series in pl.read_parquet(parquet)}
    predictions = columns.pop(_PREDICTIONS, None)
    scores = dict(zip(facts.classes, columns.values(), strict=True)) if facts.classes else columns.get("score_0")
    record = record_of(job, job.request.model)
    return ModelOutput(
        predictions=predictions if scores is None or job.request.threshold is None else None,
        scores=scores,
        score_type="raw" if facts.raw_scores else None,
        complexity=record.leaf_count if isinstance(record, StoredTree) else None,
        use=facts.use,
        notices=facts.notices,
        attachments={OUTPUT: parquet},
    )


@dataclass(eq=False)
class _Use:
    job: Job[Any]

    @cached_property
    def record(self) -> AnyStoredModel:
        return record_of(self.job, self.job.request.model)

    @cached_property
    def _reader(self) -> RowReader:
        return RowReader(self.job, self.job.request.labels)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return self._reader.settle().names

    @cached_property
    def _offered(self) -> dict[str, Column]:
        """The features in the model's order, under the request's names."""
        job, request, wanted = self.job, self.job.request, self.record.features
        features, identifiers = request.features, self.record.format == "onnx"
        roles = [request.labels, request.weights, request.groups, request.ids, *request.slices.values()]
        if wanted and features is None and job.table is not None:
            # Only these are decoded, and one of them may be a slice or a group as well.
            features = match_names(wanted, job.table.names, identifiers=identifiers)
        columns = feature_columns(job, features, request.exclude, roles)
        if wanted:
            columns = {name: columns[name] for name in match_names(wanted, columns, identifiers=identifiers)}
        elif self.record.feature_types is not None:
            require_count(len(self.record.feature_types), columns)
        labels = job.column(request.labels, "labels").name
        for name, column in columns.items():
            self._reader.column(column, *column.loc)
            if labels is not None and column.name == labels:
                message = f"The feature {shown(name)} is the column of labels, so the model would see its answers."
                raise InvalidInput(f"{message} Name other `labels`, or other `features`.", column.loc)
        return columns

    @cached_property
    def columns(self) -> dict[str, Column]:
        """The same under the model's names."""
        return dict(zip(self.record.features or self._offered, self._offered.values(), strict=True))

    def predict(self) -> bytes:
        job, record = self.job, self.record
        job.context.require_child()
        reader = Reader(self._classes(), self.labels, None if isinstance(record, StoredTree) else record.returns)
        model = self._load(reader)
        started = time.perf_counter()
        outputs = model.predict(self.columns)
        seconds = time.perf_counter() - started
        answer = reader.read(outputs)
        by_name, features, latency = record.features is not None, list(self._offered), None
        if isinstance(model, Endpoint):
            by_name, latency = by_name or model.by_name, _latency(model)
            features = list(model.declared_names or features)
        use = ModelUse(
            id=record.id,
            format=record.format,
            name=record.name,
            features=features,
            matched_by="name" if by_name else "position",
            returns=answer.returns,
            seconds=seconds,
            latency=latency,
        )
        notices = [*model.notices, *answer.notices, *self._doubts_of_one_score(answer)]
        answer = self._with_unknown_classes(answer, model.raw_scores, notices)
        facts = _Facts(use=use, classes=list(answer.classes), raw_scores=model.raw_scores, notices=notices)
        return _parquet(answer, facts)

    def _classes(self) -> tuple[str, ...] | None:
        """The model's own or else the request's, which order rows of scores wherever they come from."""
        if self.record.classes is not None:
            return tuple(self.record.classes)
        given = self.job.request.classes
        return None if given is None else declared_classes(given, ("classes",), self.job.limits).names

    def _load(self, reader: Reader) -> TrainedModel:
        job, record = self.job, self.record
        if isinstance(record, StoredTree):
            return TreeModel(job.attachment(CONTENT))
        if isinstance(record, StoredModelFile):
            return load_file(job.context, record.format, job.attachment(CONTENT), record.output)
        # A run keeps no copy of the headers, so deleting the model withdraws them.
        secret = EndpointSecret.model_validate_json(job.resource("model", record.id, LOC).secret or "")
        return Endpoint(
            protocol_for(record.protocol, record.url, record.output, record.parameters),
            Policy(record.timeout_seconds, record.retries, record.max_reply_bytes),
            job.context.settings.outbound_origins,
            batch_size=record.batch_size,
            concurrency=record.concurrency,
            layout=record.layout,
            text_features=record.text_features,
            headers=secret.headers,
            query=secret.query,
            vet=reader.arranged,
        )

    def _doubts_of_one_score(self, answer: Answer) -> list[Notice]:
        classes, positive = self.record.classes, self.job.request.positive_label
        if answer.returns != "score" or classes is None or Classes(tuple(classes)).find(positive) != 0:
            return []
        message = (
            f"The model's one score was taken to rise with `positive_label`, {shown(classes[0])}. Most models score "
            f"their second class, here {shown(classes[1])}; if this one does, make that the positive label."
        )
        return [Notice("score_class_assumed", message)]

    def _with_unknown_classes(self, answer: Answer, raw: bool, notices: list[Notice]) -> Answer:
        """A class that the model never saw is one that it gives no chance."""
        known = Classes(answer.classes)
        listed_too = self._reader.declared.names if self._reader.declared else self.labels
        unknown = [name for name in listed_too if known.find(name) is None]
        if answer.scores is None or not answer.classes or len(unknown) in (0, len(listed_too)):
            return answer
        message = f"The model does not know the classes {listed(unknown)}, so it gets all their rows wrong."
        notices.append(Notice("class_unknown_to_model", message))
        lowest = answer.scores.min() - 1 if raw or answer.scores.min() < 0 else 0.0
        scores = np.pad(answer.scores, ((0, 0), (0, len(unknown))), constant_values=lowest)
        return replace(answer, scores=scores, classes=(*answer.classes, *unknown))


def _latency(endpoint: Endpoint) -> Latency:
    median, p95, longest = np.quantile(endpoint.latencies, [0.5, 0.95, 1])
    return Latency(
        batches=len(endpoint.latencies),
        batch_size=endpoint.batch_size,
        retries=endpoint.retries,
        median_seconds=median,
        p95_seconds=p95,
        max_seconds=longest,
    )


def _parquet(answer: Answer, facts: _Facts) -> bytes:
    columns: dict[str, Any] = {} if answer.predictions is None else {_PREDICTIONS: answer.predictions}
    if answer.scores is not None:
        by_class = answer.scores.reshape(len(answer.scores), -1).T
        columns |= {f"score_{position}": scores for position, scores in enumerate(by_class)}
    buffer = io.BytesIO()
    metadata = {_FACTS: facts.model_dump_json()}
    pl.DataFrame(columns).write_parquet(buffer, compression="lz4", statistics=False, metadata=metadata)
    return buffer.getvalue()
