"""Intervals for the metrics of confusion matrices, several matrices at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from errorbar.stats.arrays import Floats
from errorbar.stats.digest import Digest
from errorbar.stats.influence.counts import count_spreads
from errorbar.stats.intervals.design import Design
from errorbar.stats.intervals.options import Intervals
from errorbar.stats.intervals.proportions import clopper_pearson, critical_value, modified_wilson, wilson
from errorbar.stats.intervals.score import score_interval
from errorbar.stats.metric import Metric, OfCounts, Proportion


class Bounds(NamedTuple):
    low: float
    high: float
    method: str


def table_bounds(
    digests: Sequence[Digest], metrics: Sequence[Metric], values: Sequence[dict[str, float]], intervals: Intervals
) -> list[dict[str, Bounds]]:
    """For each of several sets of decisions on the same rows. `values` holds the metrics of each."""
    design = Design(digests[0].sample)
    found: list[dict[str, Bounds]] = [{} for _ in digests]
    if shares := {metric.name: metric.rule for metric in metrics if isinstance(metric.rule, Proportion)}:
        rules = list(shares.values())
        binomials = np.array([Design(digest.sample).trials(digest.counts, rules) for digest in digests])
        for bounds, by_rule in zip(found, _binomial_bounds(binomials, rules, design, intervals), strict=True):
            bounds.update(zip(shares, by_rule, strict=True))
    if others := {metric.name: metric.rule for metric in metrics if isinstance(metric.rule, OfCounts)}:
        z = critical_value(design.widened(intervals.level))
        for bounds, value, spreads in zip(found, values, count_spreads(digests, list(others.values())), strict=True):
            for name, spread in zip(others, spreads, strict=True):
                bounds[name] = Bounds(*score_interval(value[name], spread, z, design), "score")
    return found


def class_bounds(
    binomials: Floats, rules: Sequence[Proportion], design: Design, intervals: Intervals
) -> list[list[Bounds]]:
    """For each class against the rest, from `Design.trials` of `Counts.each_class`."""
    return _binomial_bounds(np.moveaxis(binomials, -1, 0), rules, design, intervals)


@np.errstate(invalid="ignore", divide="ignore")
def _binomial_bounds(
    binomials: Floats, rules: Sequence[Proportion], design: Design, intervals: Intervals
) -> list[list[Bounds]]:
    """`binomials[table, rule]` holds events and trials."""
    events, trials = binomials[..., 0], binomials[..., 1]
    level = intervals.level if intervals.is_textbook else design.widened(intervals.level)
    if intervals.method == "exact":
        shares = np.array(clopper_pearson(events, trials, level))
        methods = np.full(events.shape, "clopper_pearson")
    else:
        plain = np.array(wilson(events, trials, level))
        shares = plain if intervals.is_textbook else np.array(modified_wilson(events, trials, level))
        methods = np.where((shares == plain).all(axis=0), "wilson", "modified_wilson")
    weights = np.array([rule.event_weight for rule in rules])
    lows, highs = (weights * shares / (1 + (weights - 1) * shares)).tolist()
    return [list(map(Bounds, *table)) for table in zip(lows, highs, methods.tolist(), strict=True)]
