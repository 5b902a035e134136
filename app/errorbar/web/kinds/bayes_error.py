"""The error that no classifier can avoid."""

from collections.abc import Iterator, Sequence

import numpy as np

from errorbar import formatting
from errorbar.runs.job import Job
from errorbar.schemas.base import Estimate
from errorbar.schemas.diagnostics import BayesErrorRequest, BayesErrorResult
from errorbar.stats.arrays import Floats
from errorbar.web import text
from errorbar.web.charts.forest import Forest, Row
from errorbar.web.charts.plot import Plot, Series
from errorbar.web.charts.vega import COLOURS, Axis
from errorbar.web.document import MOST_ROWS, Body, Chart, Figure, Number, Section, Table
from errorbar.web.parts.metrics import figure

MOST_VALUES = 200


def describe(job: Job[BayesErrorRequest]) -> Body:
    result, level = job.result(BayesErrorResult), job.request.intervals.level
    error, bounds = result.bayes_error, result.bounds
    rows = [Row("Bayes error", error)]
    context = f"Always answering the commonest class is wrong {formatting.percent(result.baseline)} of the time."
    if bounds is not None:
        rows = [
            Row("Lower bound", bounds.lower),
            Row("Upper bound", bounds.upper),
            Row("Nearest neighbour's error", bounds.neighbor_error),
        ]
        context += " The bounds hold as the rows grow without limit; with few rows or many features they run high."
    forest = Forest(rows, "Error rate", line=("Always the commonest class", result.baseline), within=(0, 1))
    charts = list(_densities(job.request, result)) or [Chart("bayes-error", "Against guessing", forest, size="wide")]
    return Body(
        _verdict(error, level),
        context,
        figures=[
            *(figure(row.label, row.estimate) for row in rows),
            Figure("Error of guessing", formatting.number(result.baseline)),
        ],
        sections=[Section("Bayes error", [*charts, *_regions(result)])],
    )


def _verdict(error: Estimate, level: float) -> str:
    if error.value is not None:
        return f"Even the best possible classifier is wrong {text.of_the_time(error, level)}."
    if error.low is None or error.high is None:
        return text.sentences("These rows do not bound the least possible error.", error.reason)
    low, high = formatting.percent(error.low), formatting.percent(error.high)
    return f"With these features, the least possible error is between {low} and {high}."


def _joint(request: BayesErrorRequest, result: BayesErrorResult) -> tuple[Floats, Floats] | None:
    """Return places along the one feature, and each class's prior times its density there."""
    if request.priors is None:
        return None
    priors = np.array(request.priors)[:, None]
    if request.likelihoods is not None:
        values = np.arange(len(request.likelihoods[0]))
        steps = np.column_stack([values - 0.5, values + 0.5]).ravel()
        return (steps, np.repeat(priors * request.likelihoods, 2, axis=1)) if len(values) <= MOST_VALUES else None
    if result.regions is None or request.means is None:
        return None
    means = np.array([np.ravel(mean) for mean in request.means])
    sds = np.reshape(request.sds or np.sqrt(request.covariances or []), (-1, 1))
    # Each class gets its own points, so that a narrow one beside a wide one keeps its shape.
    x = (means + sds * np.linspace(-4, 4, max(41, 600 // len(means)))).ravel()
    borders = [region.high for region in result.regions if region.high is not None and x.min() < region.high < x.max()]
    x = np.unique(np.concatenate([x, borders]))
    return x, priors * np.exp(-0.5 * ((x - means) / sds) ** 2) / (sds * np.sqrt(2 * np.pi))


def _densities(request: BayesErrorRequest, result: BayesErrorResult) -> Iterator[Chart]:
    if (found := _joint(request, result)) is None:
        return
    x, joint = found
    shown = sorted(np.argsort(-np.array(request.priors), kind="stable")[: len(COLOURS)].tolist())
    lost = joint.sum(axis=0) - joint.max(axis=0)
    series = [Series("Bayes error", x.tolist(), lost.tolist(), style="area")]
    series += [Series(result.classes[k], x.tolist(), joint[k].tolist(), look=look) for look, k in enumerate(shown)]
    is_discrete = request.likelihoods is not None
    ticks: Sequence[float] | None = range(len(x) // 2) if is_discrete and len(x) <= 24 else None
    across = Axis("The feature's value, counted from 0" if is_discrete else "The feature", (x[0], x[-1]), ticks=ticks)
    up = Axis(f"Prior times {'probability' if is_discrete else 'density'}", (0, 1.06 * max(joint.max(), lost.max())))
    note = text.sentences(
        "The best answer at each value is the highest line. All the rest, shaded, adds up to the Bayes error.",
        text.left_out(len(shown), len(result.classes), "likeliest classes"),
    )
    yield Chart("densities", "Where the classes overlap", Plot(across, up, series), note, "wide")


def _regions(result: BayesErrorResult) -> Iterator[Table]:
    def end(value: float | None, open_end: str) -> Number:
        return Number(open_end if value is None else formatting.significant(value, digits=6))

    if regions := result.regions:
        rows = [(r.prediction, end(r.low, "\N{MINUS SIGN}∞"), end(r.high, "∞")) for r in regions[:MOST_ROWS]]
        note = text.left_out(len(rows), len(regions), "first regions")
        yield Table("The best answer along the feature", ("Class", "From", "To"), rows, note)
