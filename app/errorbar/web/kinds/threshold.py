"""A chosen threshold, and what to expect of it on new rows."""

from collections.abc import Iterator, Sequence

from errorbar import formatting
from errorbar.metric_titles import metric_in_sentence, metric_title
from errorbar.runs.job import Job
from errorbar.schemas.threshold import ThresholdRequest, ThresholdResult
from errorbar.stats.metrics.registry import find_metric
from errorbar.web import text
from errorbar.web.charts.forest import Forest, Row
from errorbar.web.document import Block, Body, Cell, Chart, Figure, Section, Table
from errorbar.web.parts import metrics
from errorbar.web.parts.opening import about_prevalence

_RATES = ("recall", "specificity", "precision", "accuracy", "f1", "rejection_rate")
_EXPECTED, _IN_SAMPLE = "Expected on new rows", "On these rows"
_TWO_SIDED = "A bound is guaranteed on one side only, so these two-sided intervals may reach past a limit that holds."


def describe(job: Job[ThresholdRequest]) -> Body:
    request, result = job.request, job.result(ThresholdResult)
    asked = [request.maximize, request.minimize, *(bound.metric for bound in request.subject_to)]
    wanted = dict.fromkeys([*(find_metric(name).name for name in asked if name), "mean_cost", *_RATES])
    best, prefix = (result.expected, "Expected ") if result.expected else (result.metrics, "In-sample ")
    names = metrics.known(best, wanted)
    figures = [metrics.figure(prefix + metric_in_sentence(name), best[name]) for name in names[:3]]
    rows: list[Sequence[Cell]] = [
        (metric_title(name), estimate, result.expected.get(name, "")) for name, estimate in result.metrics.items()
    ]
    blocks: list[Block] = []
    if rows:
        blocks = [
            *_in_sample_against_expected(result, names),
            Table("All metrics", ("Metric", _IN_SAMPLE, _EXPECTED), rows, folded=True),
        ]
    about = "A threshold flatters the rows it was chosen on. The expected figures repeat the choice on resamples."
    return Body(
        result.summary,
        text.sentences(
            None if result.threshold is None else f"Chosen on {formatting.plural(result.n, 'row')}.",
            about_prevalence(result.prevalence, result.positive_label),
        ),
        tone=None if result.found else "inconclusive" if result.rows_needed else "fail",
        figures=[*_threshold(result), *figures],
        sections=[
            Section("What to expect", blocks, about if result.expected else ""),
            Section("Bounds", list(_bounds(request, result)), _TWO_SIDED if request.confidence else ""),
        ],
        related=[("The run whose scores were cut", result.run)],
    )


def _threshold(result: ThresholdResult) -> Iterator[Figure]:
    """Yield the number that the summary gives. That of a run without rounded figures has all their digits."""
    if band := result.rounded_band or result.band:
        write = formatting.threshold if result.rounded_band else formatting.in_full
        yield Figure("Reject scores between", f"{write(band.low)} and {write(band.high)}")
    elif result.threshold is not None:
        threshold = result.threshold if result.rounded_threshold is None else result.rounded_threshold
        is_rejecting = any(find_metric(name).counts_abstentions for name in result.metrics)
        moves = "" if result.stability is None else formatting.interval(result.stability)
        title = "Reject a sureness below" if is_rejecting else "Threshold"
        yield Figure(title, formatting.threshold(threshold), moves and f"{moves} on resamples")


def _in_sample_against_expected(result: ThresholdResult, names: Sequence[str]) -> Iterator[Chart]:
    rates = [name for name in names if metrics.range_of(name)[1] == 1]
    for chart, title, group in (("metrics", "Rates", rates), ("costs", "Costs", [n for n in names if n not in rates])):
        rows = [
            Row(metric_title(name), result.expected[name], result.metrics[name].value)
            if name in result.expected
            else Row(metric_title(name), result.metrics[name])
            for name in group
        ]
        if rows:
            yield Chart(
                chart, title, Forest(rows, "", _EXPECTED, _IN_SAMPLE, within=metrics.range_of(group[0])), size="wide"
            )


def _bounds(request: ThresholdRequest, result: ThresholdResult) -> Iterator[Chart]:
    limits = [
        (find_metric(bound.metric).name, words, limit)
        for bound in request.subject_to
        for words, limit in (("at least", bound.at_least), ("at most", bound.at_most))
        if limit is not None
    ]
    for number, (name, words, limit) in enumerate(limits, 1):
        sides = ((_IN_SAMPLE, result.metrics), (_EXPECTED, result.expected))
        if rows := [Row(label, found[name]) for label, found in sides if name in found]:
            forest = Forest(
                rows, line=(f"Limit: {formatting.in_full(limit)}", limit), within=metrics.range_of(name), limits=[limit]
            )
            yield Chart(
                f"bound-{number}", f"{metric_title(name)} {words} {formatting.in_full(limit)}", forest, size="wide"
            )
