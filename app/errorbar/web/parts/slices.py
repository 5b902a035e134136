"""Where a model does worse than it does overall."""

from collections.abc import Mapping, Sequence

from errorbar.metric_titles import metric_in_sentence, metric_title
from errorbar.schemas.rows import SliceReport
from errorbar.stats.metrics.registry import METRICS
from errorbar.web import text
from errorbar.web.charts.forest import Forest, Row
from errorbar.web.document import Block, Cell, Chart, Number, Section, Table
from errorbar.web.parts.metrics import (
    Estimates,
    has_positive_class,
    is_multilabel,
    known,
    range_of,
    worst_first,
)

MOST_SLICINGS, MOST_VALUES = 8, 15


def slice_section(slices: Mapping[str, Mapping[str, SliceReport]], overall: Estimates, primary: str) -> Section:
    """Draw the slices by the primary metric or, if that has no value, by the first that has."""
    metric = next(iter(known(overall, [primary, *overall])), None)
    if metric is None:
        return Section("Slices", [])

    def badness(report: SliceReport) -> tuple[bool, float]:
        return worst_first(report.metrics.get(metric), metric)

    names = [name for name in slices if slices[name]]
    if len(names) > MOST_SLICINGS:
        names = sorted(names, key=lambda name: min(map(badness, slices[name].values())))[:MOST_SLICINGS]
    blocks: list[Block] = []
    for number, name in enumerate(names, 1):
        shown = list(slices[name].items())
        if len(shown) > MOST_VALUES:
            shown = sorted(shown, key=lambda item: badness(item[1]))[:MOST_VALUES]
        note = text.left_out(len(shown), len(slices[name]), f"values with the worst {metric_in_sentence(metric)}")
        blocks += [
            _chart(number, name, dict(shown), metric, overall, note),
            _table(name, dict(shown), metric, overall, note),
        ]
    return Section("Slices", blocks, text.left_out(len(names), len(slices), "slicings with the worst values"))


def _chart(
    number: int, name: str, shown: Mapping[str, SliceReport], metric: str, overall: Estimates, note: str
) -> Chart:
    rows = [
        Row(f"{text.shorten(value)} (n = {report.n:,})", report.metrics[metric])
        for value, report in shown.items()
        if metric in report.metrics
    ]
    # The total of all rows is no mark for the total of some of them.
    line = None if METRICS[metric].is_total else ("All rows", overall[metric].value or 0)
    forest = Forest(rows, line=line, within=range_of(metric))
    return Chart(f"slices-{number}", f"{metric_title(metric)} by {text.shorten(name)}", forest, note, "wide")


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
    return Table(f"More metrics by {text.shorten(name)}", columns, rows, note, folded=True)
