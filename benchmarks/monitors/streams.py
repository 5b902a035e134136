"""Streams of windows whose true figures are known, watched as a monitor watches them."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import expit, logit

from errorbar.formatting import plural
from errorbar.stats.data.sample import Sample
from errorbar.stats.decisions.gates import Hypothesis
from errorbar.stats.decisions.performance import EventCounts, Performance
from errorbar.stats.inference.bounds import Bounds
from errorbar.stats.metrics.metric import Proportion
from errorbar.stats.metrics.registry import find_metric
from errorbar.stats.monitoring.detector import Detector, log_e_values
from errorbar.stats.monitoring.size import WindowFigure, size_at_alarm

ALPHA, HORIZON = 0.05, 365
_POPULATION = 400_000


@dataclass(frozen=True)
class Scores:
    """Windows of scored rows, drawn with replacement from a population whose own figures are the truth."""

    rows: int
    separation: float = 1.5
    prevalence: float = 0.3
    noise: str = "normal"
    sharpness: float = 1.0
    """The factor on the logits. Above 1, the model is overconfident and its log loss has a long tail."""
    group_size: int = 1
    """Rows come in groups of this size, which share half of their noise."""

    def __str__(self):
        features = [f"{self.rows:,} rows", f"{100 * self.prevalence:g}% positive"]
        features += [f"{self.noise} noise"] * (self.noise != "normal") + ["overconfident"] * (self.sharpness > 1)
        return ", ".join(features + [f"groups of {self.group_size}"] * (self.group_size > 1))

    def sample(self, rng, rows=None):
        population, size = _population(replace(self, rows=0)), self.group_size
        groups = rng.integers(_POPULATION // size, size=(rows or self.rows) // size)
        drawn = population.take((groups[:, None] * size + np.arange(size)).ravel())
        return drawn if size == 1 else replace(drawn, groups=np.repeat(np.arange(len(groups)), size))

    def truth(self, metric):
        return _truth(replace(self, rows=0), metric)

    def figure(self, rng, metric, rows=None):
        run = Performance(self.sample(rng, rows))
        return run.bounds(metric, "conservative"), run.counts(metric), lambda: run.rows_behind(metric)


@cache
def _population(world):
    rng = np.random.default_rng(0)
    labels = (rng.random(_POPULATION) < world.prevalence).astype(np.int8)
    noise = rng.normal(size=_POPULATION) if world.noise == "normal" else rng.laplace(0, 0.5**0.5, _POPULATION)
    if world.group_size > 1:
        noise = (noise + np.repeat(rng.normal(size=_POPULATION // world.group_size), world.group_size)) / 2**0.5
    logits = world.separation * (noise + world.separation * (labels - 0.5)) + logit(world.prevalence)
    return Sample(classes=("0", "1"), labels=labels, scores=expit(world.sharpness * logits), positive=1)


@cache
def _truth(world, metric):
    return Performance(_population(world)).value(metric)


@dataclass(frozen=True)
class ManyClasses:
    """Windows of predictions for classes with Zipf's shares. One that lacks a class is not judged."""

    rows: int
    classes: int

    def __str__(self):
        return f"{self.rows:,} rows, {self.classes} uneven classes"

    def sample(self, rng, rows):
        shares = 1 / np.arange(1, self.classes + 1)
        labels, guesses = rng.choice(self.classes, (2, rows), p=shares / shares.sum())
        predictions = np.where(rng.random(rows) < 0.85, labels, guesses)
        return Sample(classes=tuple(map(str, range(self.classes))), labels=labels, predictions=predictions)

    def truth(self, metric):
        return _truth_of_classes(self, metric)

    def figure(self, rng, metric):
        run = Performance(self.sample(rng, self.rows))
        return run.bounds(metric, "conservative") if run.sample.support.all() else None, None, lambda: self.rows


@cache
def _truth_of_classes(world, metric):
    return Performance(world.sample(np.random.default_rng(0), 10 * _POPULATION)).value(metric)


@dataclass(frozen=True)
class Events:
    """Windows of a plain proportion, of which only the counts matter."""

    trials: int
    rate: float
    varies: bool = False
    """Whether the windows' sizes vary, by a factor of about three either way."""

    def __str__(self):
        return f"{'about ' * self.varies}{plural(self.trials, 'row')}, rate {self.rate:g}"

    def truth(self, _):
        return self.rate

    def figure(self, rng, _, rows=None):
        trials = 1 + rng.poisson(self.trials * rng.lognormal()) if self.varies else self.trials
        return None, EventCounts(int(rng.binomial(trials, self.rate)), int(trials)), lambda: trials


def hypothesis(metric, limit):
    return Hypothesis.of("at_least" if find_metric(metric).higher_is_better else "at_most", limit)


@dataclass(frozen=True)
class Alarm:
    window: int
    began: int
    estimate: object


def watch(figures, metric, rule, alpha=ALPHA):
    """The first alarm on these windows' figures, or `None`."""
    detector, evidence, seen = Detector(HORIZON, alpha), {}, {}
    for window, (bounds, counts, rows) in enumerate(figures):
        if counts is None and not isinstance(bounds, Bounds):
            evidence = detector.after(evidence, window, [{}])
            continue
        seen[window] = bounds, counts, rows
        evidence = detector.after(evidence, window, [{0: log_e_values(rule, bounds, counts)}])
        if evidence[0].strength >= detector.threshold:
            since = [_figure(*each) for number, each in seen.items() if number >= evidence[0].began]
            found = find_metric(metric)
            is_unbiased = found.is_unbiased or isinstance(found.rule, Proportion)
            return Alarm(window, evidence[0].began, size_at_alarm(since, 0.95, found.limits, is_unbiased=is_unbiased))
    return None


def _figure(bounds, counts, rows):
    if counts is not None:
        return WindowFigure(0, 0, 0, counts.trials, counts)
    estimate = bounds.estimate(ALPHA / 2)
    return WindowFigure(estimate.value, estimate.low, estimate.high, rows())
