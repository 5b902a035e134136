"""An evaluation's figures, as its result on the wire."""

from collections.abc import Sequence
from dataclasses import replace

import orjson

from errorbar.notices import Notice
from errorbar.runs.kinds.evaluation.input import EvaluationInput
from errorbar.runs.kinds.evaluation.predicting import ModelOutput
from errorbar.runs.reporting.primary import overview
from errorbar.runs.reporting.slices import slice_fields
from errorbar.schemas.evaluation import EvaluationRequest, EvaluationResult
from errorbar.stats.data.multilabel import AnySample, MultilabelSample
from errorbar.stats.data.sample import Sample
from errorbar.stats.decisions.performance import Performance
from errorbar.stats.evaluation.curves.points import curves_for, label_curves_for
from errorbar.stats.evaluation.options import NOT_ASKED, Intervals
from errorbar.stats.evaluation.report import Evaluation
from errorbar.stats.evaluation.slices import Slices
from errorbar.stats.evaluation.unlabelled.proxy_gain import labelling_figures


def result_of(
    request: EvaluationRequest,
    data: EvaluationInput,
    report: Evaluation,
    slices: Slices,
    output: ModelOutput | None,
    threshold_runs: list[str],
    about_labels: Sequence[Notice],
) -> EvaluationResult:
    """Return the result without the parts that grow with the classes and slices, which `whole_json` puts in."""
    sample = data.sample
    opening, intervals = overview(request, sample, report.metrics, data.rows), request.intervals
    untested = NOT_ASKED if intervals.method == "none" else None
    without_metrics = {
        name: {value: replace(each, metrics={}) for value, each in values.items()}
        for name, values in report.slices.items()
    }
    amount = _amount(sample)
    fields = {
        **dict(opening),
        "n": report.n,
        **_of_labelling(request, data, report, opening.primary_metric, about_labels),
        "classes": sample.classes,
        **(_of_multilabel(sample) if isinstance(sample, MultilabelSample) else _of_one_label(sample)),
        "threshold_runs": threshold_runs,
        "confusion": None if report.confusion is None else {"classes": sample.classes, "counts": []},
        "metrics": report.metrics,
        "per_class": {
            name: {"support": amount(each.support), "metrics": {}} for name, each in report.per_class.items()
        },
        "majority_baseline": report.majority_baseline,
        "thresholds": report.thresholds,
        **slice_fields(without_metrics, slices, Performance(sample), opening, intervals.level, untested),
        "complexity": output.complexity if output and request.complexity is None else request.complexity,
        "model": output and output.use,
    }
    return EvaluationResult.model_validate(fields)


def whole_json(result: EvaluationResult, report: Evaluation, sample: AnySample) -> str:
    """Write the result with its large parts, which would take longer to validate than to compute.

    The library's estimates have the fields of the schema's, and so are written as the same JSON.
    """
    document = result.model_dump(mode="json")
    if report.confusion is not None:
        document["confusion"]["counts"] = report.confusion.astype(_amount(sample), order="C")
    for name, of_class in report.per_class.items():
        document["per_class"][name]["metrics"] = of_class.metrics
    for name, values in report.slices.items():
        for value, of_slice in values.items():
            document["slices"][name][value]["metrics"] = of_slice.metrics
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def _amount(sample: AnySample) -> type[float]:
    return int if sample.weights is None else float


def _of_labelling(
    request: EvaluationRequest, data: EvaluationInput, report: Evaluation, primary: str | None, doubts: Sequence[Notice]
) -> dict[str, object]:
    if data.first_phase is None:
        return {}
    assert primary is not None
    found = labelling_figures(data.first_phase, Intervals(**dict(request.intervals)), primary, report.metrics[primary])
    return {"labelled": data.sample.n, "labelling": {**vars(found), "looks_random": not doubts}}


def _of_one_label(sample: Sample) -> dict[str, object]:
    return {
        "positive_label": sample.positive_label,
        "score_type": sample.score_type if sample.is_scored else None,
        "threshold": sample.cutoff if sample.predictions is None else None,
        "curves": curves_for(sample),
    }


def _of_multilabel(sample: MultilabelSample) -> dict[str, object]:
    thresholds = [] if sample.thresholds is None else sample.thresholds.tolist()
    return {
        "task": "multilabel",
        "positive_label": None,
        "score_type": None if sample.scores is None else sample.score_type,
        "threshold": thresholds[0] if len(set(thresholds)) == 1 else None,
        "label_thresholds": dict(zip(sample.classes, thresholds, strict=True)) if thresholds else None,
        "curves": label_curves_for(sample),
    }
