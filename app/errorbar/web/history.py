"""One metric over a project's runs."""

from dataclasses import dataclass
from math import ceil

from errorbar.metric_titles import metric_title
from errorbar.runs.context import Context
from errorbar.schemas.runs import RunFilter, RunSummary
from errorbar.stats.metrics.registry import METRICS, find_metric
from errorbar.store import listing
from errorbar.web import html, text
from errorbar.web.charts.plot import Plot, Series
from errorbar.web.charts.vega import Axis, fit, span
from errorbar.web.document import Chart, Spec
from errorbar.web.parts.metrics import range_of

MOST_RUNS = 60
COMPARABLE = ("evaluation", "resampling")


@dataclass(frozen=True)
class History:
    metric: str
    runs: list[RunSummary]
    """The runs come oldest first."""

    def __call__(self, width: int) -> Spec:
        series = []
        for look, kind in enumerate(COMPARABLE):
            mine = {place: run.metrics[self.metric] for place, run in enumerate(self.runs) if run.kind == kind}
            if mine:
                series.append(Series.of(text.words(kind), list(mine), list(mine.values()), look=look, joined=False))
        times = [run.created_at for run in self.runs]
        pattern = "%H:%M" if times[0].date() == times[-1].date() else "%d %b"
        labels = [f"{time:{pattern}}" for time in times]
        if (room := (width - 80) / len(times) - 10) >= 70:
            labels = [fit(run.name or label, room) for run, label in zip(self.runs, labels, strict=True)]
        ticks = range(0, len(times), ceil(len(times) * 70 / width))
        across = Axis(
            "Runs in order of time (UTC)",
            (-0.5, len(times) - 0.5),
            ticks=ticks,
            labels=labels,
        )
        values = [value for each in series for value in (*each.y, *each.low, *each.high)]
        return Plot(across, Axis(metric_title(self.metric), span(values, within=range_of(self.metric))), series)(width)


def _latest_primary(context: Context, project: str) -> str:
    """Return the primary metric of the project's latest run that has one."""
    filters = [RunFilter(project=project, kind=kind, status="succeeded", limit=1) for kind in COMPARABLE]
    found = [run for each in filters for run in listing.page(context.database, each, context.require_child_for).items]
    return max(((run.id, run.primary_metric) for run in found if run.primary_metric), default=("", "accuracy"))[1]


def page(context: Context, project: str, metric: str | None, visit: html.PageContext) -> str:
    metric = find_metric(metric or _latest_primary(context, project)).name
    filters = [
        RunFilter(project=project, kind=kind, metric=[listing.having(metric)], limit=MOST_RUNS + 1)
        for kind in COMPARABLE
    ]
    found = [
        run for wanted in filters for run in listing.page(context.database, wanted, context.require_child_for).items
    ]
    runs = sorted(found, key=lambda run: run.id)[-MOST_RUNS:]
    if runs:
        context.require_child()
    note = text.sentences(
        f"{text.words(METRICS[metric].direction)} is better. Each bar is its run's own interval.",
        f"Shown: the latest {MOST_RUNS} runs." * (len(found) > len(runs)),
    )
    chart = Chart("history", metric_title(metric), History(metric, runs), note, "wide")
    values = {"project": project, "metric": metric, "metrics": METRICS, "runs": runs[::-1], "chart": chart}
    return html.render("history.html", visit, **values)
