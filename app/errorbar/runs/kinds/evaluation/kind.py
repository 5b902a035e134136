"""An evaluation: labels and a model's outputs in, every metric with its interval out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, cast

import numpy as np
from pydantic import JsonValue

from errorbar import formatting
from errorbar.errors import InvalidInput
from errorbar.limits import Limits
from errorbar.notices import Notice
from errorbar.runs.finished.curves import curve_attachments
from errorbar.runs.finished.run_sample import KeepsPredictions, RunSample
from errorbar.runs.inputs.rows.roles import KeptRows
from errorbar.runs.job import Job
from errorbar.runs.kind import Outcome, Part, Plan, RunKind
from errorbar.runs.kinds.evaluation.input import read_input, rows_for_model
from errorbar.runs.kinds.evaluation.predicting import model_output, plan_model
from errorbar.runs.kinds.evaluation.result import result_of, whole_json
from errorbar.runs.kinds.evaluation.threshold_from import ChosenThresholds, fill_in_threshold
from errorbar.runs.reporting.primary import check_primary, check_primary_of_model, primary_unavailable, unused_options
from errorbar.schemas.evaluation import EvaluationRequest, EvaluationResult
from errorbar.stats.data.multilabel import AnySample, MultilabelSample
from errorbar.stats.data.sample import Sample
from errorbar.stats.evaluation.multilabel import evaluate_multilabel
from errorbar.stats.evaluation.options import Intervals
from errorbar.stats.evaluation.replicate_batches import draw_batch, replicate_batches
from errorbar.stats.evaluation.report import evaluate
from errorbar.stats.metrics.summaries import Summaries

_REPLICATES_PER_TAIL = 5
_FIGURES_PER_CLASS = 8
"""A bootstrap keeps about this many numbers for each class and replicate."""
_SLOWER_IF_NOT_PLAIN = 8
"""With weights, groups or strata, every metric's interval visits every row, and no slices are stacked."""


class EvaluationKind(RunKind[EvaluationRequest], KeepsPredictions):
    """Every metric that the input allows, each with an interval, and figures per class, per slice and at the best
    thresholds.

    Give `labels` with `predictions`, `scores` or both: each an array, or the name of a column in `dataset`. A stored
    `model` can make the predictions, and `confusion` takes counts in place of rows. Set `task` for rows that can have
    several labels.
    The run's curves are at `/v1/runs/{id}/curves/{name}`.
    """

    name = "evaluation"
    collection = "evaluations"
    summary = "Evaluate a classifier's predictions or scores"
    request_type = EvaluationRequest
    result_type = EvaluationResult
    examples: ClassVar = {
        "Probabilities of the positive class": {
            "labels": [0, 0, 1, 0, 1, 1, 0, 1, 0, 1],
            "scores": [0.05, 0.4, 0.35, 0.2, 0.8, 0.7, 0.6, 0.95, 0.1, 0.55],
        },
        "Predicted classes, by slice": {
            "labels": ["spam", "ham", "spam", "ham", "ham", "spam", "ham", "ham"],
            "predictions": ["spam", "ham", "spam", "ham", "spam", "ham", "ham", "ham"],
            "positive_label": "spam",
            "slices": {"language": ["en", "en", "en", "en", "de", "de", "de", "de"]},
        },
        "Three classes, as predict_proba gives them": {
            "labels": ["cat", "dog", "fox", "dog", "cat"],
            "classes": ["cat", "dog", "fox"],
            "scores": [[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.2, 0.3, 0.5], [0.5, 0.4, 0.1], [0.6, 0.1, 0.3]],
        },
        "The top two classes, as a Hugging Face pipeline gives them": {
            "labels": ["cat", "dog", "fox"],
            "scores": [
                [{"label": "cat", "score": 0.7}, {"label": "fox", "score": 0.2}],
                [{"label": "dog", "score": 0.8}, {"label": "cat", "score": 0.1}],
                [{"label": "dog", "score": 0.5}, {"label": "fox", "score": 0.4}],
            ],
        },
        "Predicted classes with their confidences": {
            "labels": ["cat", "dog", "fox", "dog", "cat", "NA"],
            "predictions": ["cat", "dog", "dog", "dog", "fox", "cat"],
            "confidences": [0.9, 0.8, 0.55, 0.95, 0.4, 0.7],
            "ignore_labels": ["NA"],
        },
        "Several labels in a row": {
            "task": "multilabel",
            "labels": [["rock", "pop"], ["jazz"], ["pop"], [], ["rock", "jazz"]],
            "classes": ["rock", "pop", "jazz"],
            "scores": [[0.9, 0.6, 0.1], [0.2, 0.1, 0.7], [0.6, 0.8, 0.2], [0.1, 0.4, 0.35], [0.7, 0.2, 0.25]],
            "threshold": {"jazz": 0.3},
        },
        "A few true labels, and a language model's for every row": {
            "labels": [1, 0, 1, 0, 0, 1, None, None, None, None, None, None],
            "proxy_labels": [1, 0, 1, 0, 1, 1, 0, 1, 0, 0, 1, None],
            "predictions": [1, 0, 0, 0, 1, 1, 0, 1, 1, 0, 1, 0],
        },
        "A confusion matrix with costs": {
            "confusion": {"classes": ["+", "-"], "counts": [[150, 40], [60, 250]]},
            "positive_label": "+",
            "costs": {"+": {"+": -1, "-": 100}, "-": {"+": 1}},
        },
        "Predictions with abstentions": {
            "labels": [1, 0, 1, 1, 0, 0],
            "predictions": [1, 0, "?", 1, 1, "?"],
            "abstain_label": "?",
            "abstain_cost": 0.25,
        },
        "A bootstrap of whole groups": {
            "labels": [0, 1, 0, 1, 1, 0, 0, 1, 1, 0, 1, 0],
            "scores": [-2.1, 1.3, 0.4, 2.2, -0.3, -1.5, -0.8, 0.9, 1.7, 0.1, 0.6, -2.6],
            "score_type": "logit",
            "groups": ["a", "a", "b", "b", "c", "c", "d", "d", "e", "e", "f", "f"],
            "intervals": {"method": "bca", "level": 0.9},
        },
    }

    def check(self, job: Job[EvaluationRequest]) -> Plan:
        intervals, chosen = _intervals(job.request), fill_in_threshold(job)
        if job.request.model is not None:
            # One task, so that the model is run once.
            rows = rows_for_model(job)
            check_primary_of_model(
                job.request, rows, may_abstain=bool(job.request.abstain_labels), abstain_cost=job.request.abstain_cost
            )
            if chosen:
                chosen.check_positive_class(rows.sample())
            plan = plan_model(job, rows=len(rows))
            _check_replicates(intervals, len(rows.classes), job.limits)
            return replace(plan, seconds=plan.seconds + _seconds(rows.sample(), rows, intervals), state=chosen)
        data = job.once(read_input)
        check_primary(job.request, data.sample)
        warnings = [*data.notices, *(chosen.check(data.sample) if chosen else ())]
        _check_replicates(intervals, len(data.sample.classes), job.limits)
        batches = replicate_batches(data.sample, intervals) if isinstance(data.sample, Sample) else []
        every = data.sample if data.first_phase is None else data.first_phase.rows
        tasks: list[JsonValue] = [[batch.start, batch.stop] for batch in batches]
        seconds = _seconds(every, data.rows, intervals, is_two_phase=data.first_phase is not None)
        return Plan(tasks or [None], seconds, chosen, warnings)

    def compute(self, job: Job[EvaluationRequest], spec: JsonValue) -> Part:
        if spec is None:
            return {}
        sample = job.once(read_input).sample
        assert isinstance(sample, Sample)
        return draw_batch(sample, job.request.seed, range(*cast("list[int]", spec)))

    def combine(self, job: Job[EvaluationRequest], parts: Sequence[Part]) -> Outcome:
        request, data = job.request, job.once(read_input)
        chosen = ChosenThresholds(each=[]) if request.threshold_from is None else job.state(ChosenThresholds)
        about_thresholds = chosen.check(data.sample)
        slices, intervals, about_labels = data.slices, _intervals(request), list(data.slow_notices())
        if isinstance(data.sample, MultilabelSample):
            report, curves = evaluate_multilabel(data.sample, intervals, request.seed, slices), {}
        else:
            summaries = Summaries(data.sample, may_thin=intervals.method == "auto")
            report = evaluate(summaries, intervals, request.seed, slices, [dict(part) for part in parts if part])
            curves = curve_attachments(summaries)
        output = None if request.model is None else job.once(model_output)
        result = result_of(request, data, report, slices, output, [each.run for each in chosen.each], about_labels)
        notices = [*(output.notices if output else ()), *data.notices, *report.notices, *_few_replicates(intervals)]
        notices += about_labels
        notices += about_thresholds + primary_unavailable(request, result) + unused_options(request, result.metrics)
        attachments = {**curves, **(output.attachments if output else {})}
        written = whole_json(result, report, data.sample)
        return Outcome(written, notices, result.metrics, attachments=attachments, primary_metric=result.primary_metric)

    def run_sample(self, job: Job[EvaluationRequest]) -> RunSample:
        data = job.once(read_input)
        if data.first_phase is None or data.first_phase.is_labelled.all():
            return RunSample(data.sample, data.rows)
        return RunSample(data.sample, data.rows, with_unlabelled=RunSample(data.first_phase.rows, data.all_rows))

    def warm_up(self) -> None:
        sample = Sample(classes=("0", "1"), labels=np.arange(8) % 2, scores=np.linspace(0.1, 0.9, 8), positive=1)
        evaluate(sample, Intervals())


def _intervals(request: EvaluationRequest) -> Intervals:
    return Intervals(**dict(request.intervals))


def _check_replicates(intervals: Intervals, classes: int, limits: Limits) -> None:
    loc = ("intervals", "replicates")
    if not intervals.resamples and intervals.replicates == Intervals().replicates:
        return
    if intervals.replicates > limits.max_replicates:
        message = f"The limit is {limits.max_replicates:,} replicates."
        raise InvalidInput(f"{message} Ask for fewer, or raise ERRORBAR_MAX_REPLICATES.", loc)
    if intervals.replicates > (most := limits.max_cells // (_FIGURES_PER_CLASS * classes)):
        message = f"With {classes:,} classes, the limit is {most:,} replicates."
        raise InvalidInput(f"{message} Ask for fewer, or raise ERRORBAR_MAX_CELLS.", loc)


def _few_replicates(intervals: Intervals) -> list[Notice]:
    enough = round(2 * _REPLICATES_PER_TAIL / (1 - intervals.level))
    if not intervals.resamples or intervals.replicates >= enough:
        return []
    message = f"With {intervals.replicates:,} replicates, each bound rests on a few extreme resamples."
    return [
        Notice(
            "few_replicates",
            f"{message} At the level {formatting.in_full(intervals.level)}, ask for at least {enough:,}.",
        )
    ]


def _seconds(sample: AnySample, rows: KeptRows | None, intervals: Intervals, *, is_two_phase: bool = False) -> float:
    cells = sample.labels.size if sample.scores is None else sample.scores.size
    slices = [] if rows is None else [len(found.names) for found in rows.slices.values()]
    seconds = evaluation_seconds(cells, len(sample.classes), slices, intervals.replicates if intervals.resamples else 0)
    return seconds if sample.design.is_plain and not is_two_phase else _SLOWER_IF_NOT_PLAIN * seconds


def evaluation_seconds(cells: int, classes: int, slices: Sequence[int], replicates: int = 0) -> float:
    """Guess roughly how long an evaluation takes on one core. `slices` has the number of values of each slice."""
    per_cell, per_class = 5e-7 + 5e-9 * replicates, 1e-3 + 2e-6 * replicates
    return (1 + len(slices)) * cells * per_cell + (1 + sum(slices)) * classes * per_class


KIND = EvaluationKind()
