"""How much each feature, taken alone, says about the class."""

from collections.abc import Iterator, Sequence

from errorbar import formatting
from errorbar.runs.job import Job
from errorbar.schemas.trees import FeatureGainsRequest, FeatureGainsResult
from errorbar.web import text
from errorbar.web.charts.bars import Bars
from errorbar.web.document import MOST_ROWS, Body, Cell, Chart, Figure, Number, Section, Table

MOST_BARS = 15
_MEASURES = {"info_gain": "Gain", "gain_ratio": "Gain ratio", "gini_split": "Gini after", "error_split": "Error after"}


def describe(job: Job[FeatureGainsRequest]) -> Body:
    result = job.result(FeatureGainsResult)
    best, impurity = result.rankings["info_gain"][0], result.impurity
    gain = result.features[best].info_gain
    verdict = (
        f"{text.quoted(best)} says the most about the class: one split on it removes "
        f"{formatting.number(gain)} of the {formatting.number(impurity.entropy)} bits of uncertainty."
    )
    charts = [_bars(result, "info_gain", "Information gain, in bits"), _bars(result, "gain_ratio", "Gain ratio")]
    weighted = ", each counted by its weight" * (job.request.weights is not None)
    return Body(
        verdict if gain > 0 else "No feature, taken alone, says anything about the class.",
        f"Measured on {formatting.plural(result.n, 'row')}{weighted}. Information gain favours features with many "
        "values; the gain ratio allows for that.",
        figures=[
            Figure("Entropy", formatting.number(impurity.entropy), "bits, before any split"),
            Figure("Gini impurity", formatting.number(impurity.gini), "before any split"),
            Figure("Error rate", formatting.number(impurity.error), "before any split"),
        ],
        sections=[Section("Gains", [*charts, _table(result), *_cuts(result)])],
    )


def _bars(result: FeatureGainsResult, measure: str, title: str) -> Chart:
    amounts = {name: getattr(found, measure) or 0.0 for name, found in result.features.items()}
    shown = dict(sorted(amounts.items(), key=lambda item: -item[1])[:MOST_BARS])
    return Chart(
        measure.replace("_", "-"),
        title,
        Bars(shown),
        text.left_out(len(shown), len(amounts), "highest"),
        "wide",
        tabled=True,
    )


def _table(result: FeatureGainsResult) -> Table:
    rows: list[Sequence[Cell]] = []
    for name in result.rankings["info_gain"][:MOST_ROWS]:
        found = result.features[name]
        measures = (found.info_gain, found.split_info, found.gain_ratio, found.gini_split, found.error_split)
        rows.append((name, *(Number(formatting.number(each, 3)) for each in measures)))
    own = (
        "A numeric feature has each measure at the cut that is best by that measure, and its split info at the cut of "
        "its gain. So its gain ratio need not be its gain over its split info."
    ) * any(found.best_cuts for found in result.features.values())
    note = text.sentences(own, text.left_out(len(rows), len(result.features), "highest gains"))
    return Table("Each feature", ("Feature", "Gain", "Split info", *list(_MEASURES.values())[1:]), rows, note)


def _cuts(result: FeatureGainsResult) -> Iterator[Table]:
    cuts = {name: found for name in result.rankings["info_gain"] if (found := result.features[name].best_cuts)}
    rows: list[Sequence[Cell]] = [
        (name, *(Number(formatting.midpoint(found[each].threshold) if each in found else "") for each in _MEASURES))
        for name, found in list(cuts.items())[:MOST_ROWS]
    ]
    note = text.sentences(
        "A cut parts the rows at or below it from those above.", text.left_out(len(rows), len(cuts), "highest gains")
    )
    if rows:
        yield Table("The best cut by each measure", ("Feature", *_MEASURES.values()), rows, note)
