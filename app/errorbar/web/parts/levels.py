"""The metrics at a fixed false positive rate, recall or positive rate, with the levels that they are at."""

from collections.abc import Iterator, Mapping, Sequence

from errorbar import formatting
from errorbar.metric_titles import metric_title
from errorbar.schemas.base import Estimate
from errorbar.stats.data.sample import Sample
from errorbar.stats.metrics.registry import levels_of
from errorbar.web.document import Cell, Table


def level_table(metrics: Mapping[str, Estimate], sample: Sample) -> Iterator[Table]:
    rows: list[Sequence[Cell]] = [
        (metric_title(name), formatting.level(level), metrics[name])
        for name, level in levels_of(sample, metrics).items()
    ]
    if rows:
        note = "Each threshold is found on these rows, and the intervals allow for that."
        yield Table("Operating points", ("Metric", "Fixed at", "Estimate"), rows, note)
