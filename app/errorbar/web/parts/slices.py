"""Where a model does worse than it does overall."""

import math
from collections.abc import Mapping, Sequence

from errorbar.metric_titles import metric_in_sentence, metric_title
from errorbar.schemas.rows import SliceReport
from errorbar.stats.metrics.registry import METRICS
from errorbar.web import text
from errorbar.web.charts.forest import Forest, Row
from errorbar.web.document import MOST_ROWS, Block, Cell, Chart, Number, Section, Table
from errorbar.web.parts.metrics import (
    Estimates,
    has_positive_class,
    is_multilabel,
    known,
    range_of,
)

MOST_SLICINGS, MOST_CHARTED = 8, 15
_FEW_ROWS = 30
"""A slice of fewer rows than this lies far from the rest by chance alone, and so counts for less still."""


def slice_section(slices: Mapping[str, Mapping[str, SliceReport]], overall: Estimates, primary: str) -> Section:
    """Draw the slices by the primary metric or, if that has no value, by the first that has."""
    metric = next(iter(known(overall, [primary, *overall])), None)
    if metric is None:
        return Section("Slices", [])

    def concern(report: SliceReport) -> float:
        return _concern(report, metric, overall[metric].value or 0)

    def worst(values: Mapping[str, SliceReport], most: int) -> tuple[dict[str, SliceReport], str]:
        """Return the values to show and a note on the rest. Values that the chart can hold keep their own order."""
        ranked = sorted(values, key=lambda value: -concern(values[value])) if len(values) > MOST_CHARTED else [*values]
        which = f"values whose {metric_in_sentence(metric)} is worst for their number of rows"
        return {value: values[value] for value in ranked[:most]}, text.left_out(most, len(values), which)

    names = [name for name in slices if slices[name]]
    if len(names) > MOST_SLICINGS:
        names = sorted(names, key=lambda name: -max(map(concern, slices[name].values())))[:MOST_SLICINGS]
    blocks: list[Block] = []
    for number, name in enumerate(names, 1):
        charted, chart_note = worst(slices[name], MOST_CHARTED)
        listed, table_note = worst(slices[name], MOST_ROWS)
        blocks += [
            _chart(number, name, charted, metric, overall, chart_note),
            _table(name, listed, metric, overall, table_note),
        ]
    return Section("Slices", blocks, text.left_out(len(names), len(slices), "slicings with the worst values"))


def _concern(report: SliceReport, name: str, overall: float) -> float:
    """Measure how far a slice falls short of all rows, against the noise in so many rows, which shrinks as their root.

    By its value alone, any slice of one wrong row would come before a large one that is truly bad.
    """
    metric, value = METRICS[name], report.metrics[name].value if name in report.metrics else None
    if value is None:
        return -math.inf
    gap = value if metric.is_total else (value - overall) * report.n / math.sqrt(report.n + _FEW_ROWS)
    return abs(gap) if metric.direction is None else -gap if metric.higher_is_better else gap


def _chart(
    number: int, name: str, shown: Mapping[str, SliceReport], metric: str, overall: Estimates, note: str
) -> Chart:
    rows = [
        Row(value, report.metrics[metric], detail=f"n = {report.n:,}")
        for value, report in shown.items()
        if metric in report.metrics
    ]
    # The total of all rows is no mark for the total of some of them.
    line = None if METRICS[metric].is_total else ("All rows", overall[metric].value or 0)
    forest = Forest(rows, line=line, within=range_of(metric))
    return Chart(f"slices-{number}", f"{metric_title(metric)} by {name}", forest, note, "wide")


def _table(name: str, shown: Mapping[str, SliceReport], primary: str, overall: Estimates, note: str) -> Table:
    rates = ("precision", "recall") if has_positive_class(overall) else ("f1_macro",)
    metrics = known(overall, ("mean_cost", "accuracy", *rates, "roc_auc", "roc_auc_ovr"))
    if is_multilabel(overall):
        metrics = known(overall, ("f1_micro", "precision_micro", "recall_micro", "subset_accuracy", "roc_auc_micro"))
    metrics = list(dict.fromkeys([primary, *metrics]))
    rows: list[Sequence[Cell]] = [
        (value, Number(f"{report.n:,}"), *(report.metrics.get(metric, "") for metric in metrics))
        for value, report in shown.items()
    ]
    columns = (name, "Rows", *map(metric_title, metrics))
    return Table(f"More metrics by {name}", columns, rows, note, folded=True)
