"""False alarms with the truth on the limit, and how soon and how well a real change is reported."""

from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np

from benchmarks.monitors.streams import ALPHA, HORIZON, Events, ManyClasses, Scores, hypothesis, watch
from errorbar.stats.decisions.gates import Hypothesis
from errorbar.stats.decisions.performance import EventCounts
from errorbar.stats.inference.bounds import ABOVE
from errorbar.stats.monitoring.detector import Detector, log_e_values

CHANGE = 180
"""The change comes after this many windows on the limit."""


@dataclass(frozen=True)
class Quiet:
    metric: str
    world: object
    trials: int
    baseline_rows: int = 0
    """With these, the rule is `not_worse_by: 0` against a test set of the same model."""
    horizon: int = 1
    """The alarms of this horizon are counted. Earlier ones are ignored, and leave the evidence as it is."""
    slices: int = 1


QUIET = [
    Quiet("error_rate", Events(1000, 0.1), 1000),
    Quiet("error_rate", Events(100, 0.01, varies=True), 1000),
    Quiet("recall", Events(10, 0.8), 1000),
    Quiet("recall", Events(1, 0.8), 1000),
    Quiet("error_rate", Events(1000, 0.1), 400, horizon=3),
    Quiet("error_rate", Events(50, 0.1), 200, slices=10),
    Quiet("error_rate", Scores(500, group_size=10), 200),
    Quiet("roc_auc", Scores(300), 200),
    Quiet("roc_auc", Scores(1000, 2.5, 0.01, "Laplace"), 200),
    Quiet("log_loss", Scores(300), 200),
    Quiet("log_loss", Scores(300, 2.5, 0.05, "Laplace", sharpness=2), 200),
    Quiet("log_loss", Scores(100, 3, 0.1, sharpness=4), 200),
    Quiet("brier", Scores(1000, 2, 0.005, "Laplace"), 200),
    Quiet("f1_macro", ManyClasses(200, 20), 60),
    Quiet("error_rate", Scores(1000), 400, baseline_rows=300),
    Quiet("roc_auc", Scores(1000, noise="Laplace"), 200, baseline_rows=300),
    Quiet("log_loss", Scores(1000, 2.5, 0.05, "Laplace", sharpness=2), 200, baseline_rows=1000),
]


def false_alarms(cell):
    """The share of streams with any alarm in a horizon."""
    rng, metric, world, alarms = np.random.default_rng(1), cell.metric, cell.world, 0
    for _ in range(cell.trials):
        rule, alpha = hypothesis(metric, world.truth(metric)), ALPHA
        if cell.baseline_rows:
            alpha /= 2
            rule = hypothesis(metric, world.figure(rng, metric, cell.baseline_rows)[0].bound(rule.wrong, alpha))
        if cell.horizon > 1 or cell.slices > 1:
            alarms += _any_slice_alarms(rng, cell)
        else:
            alarms += watch((world.figure(rng, metric) for _ in range(HORIZON)), metric, rule, alpha) is not None
    return alarms / cell.trials


def _any_slice_alarms(rng, cell):
    detector, evidence, rule = Detector(HORIZON, ALPHA), {}, Hypothesis(ABOVE, cell.world.rate)
    for window in range(cell.horizon * HORIZON):
        events = rng.binomial(cell.world.trials, cell.world.rate, cell.slices).tolist()
        logs = {
            name: log_e_values(rule, None, EventCounts(each, cell.world.trials)) for name, each in enumerate(events)
        }
        evidence = detector.after(evidence, window, [logs])
        if window >= (cell.horizon - 1) * HORIZON and any(e.strength >= detector.threshold for e in evidence.values()):
            return True
    return False


@dataclass(frozen=True)
class Change:
    metric: str
    before: object
    after: object
    trials: int
    target: int | None = None
    limit: float | None = None
    """By default the truth before the change."""
    quiet_windows: int = CHANGE


CHANGES = [
    Change("error_rate", Events(1000, 0.1), Events(1000, 0.12), 1000, target=6),
    Change("error_rate", Events(1000, 0.1), Events(1000, 0.11), 1000, target=20),
    Change("error_rate", Events(1000, 0.08), Events(1000, 0.12), 500, target=6, limit=0.1),
    Change("error_rate", Events(1000, 0.08), Events(1000, 0.11), 500, target=20, limit=0.1),
    Change("error_rate", Events(1000, 0.1), Events(1000, 0.105), 500),
    Change("error_rate", Events(1000, 0.1), Events(1000, 0.2), 500),
    Change("recall", Events(10, 0.8), Events(10, 0.6), 1000, target=20),
    Change("recall", Events(1, 0.8), Events(1, 0.6), 500),
    Change("error_rate", Scores(500, group_size=10), Scores(500, 1.2, group_size=10), 300, quiet_windows=30),
    Change("roc_auc", Scores(1000), Scores(1000, 1.4), 300, quiet_windows=30),
    Change("roc_auc", Scores(1000, 2.5, 0.01, "Laplace"), Scores(1000, 1.5, 0.01, "Laplace"), 300, quiet_windows=30),
    Change("log_loss", Scores(1000), Scores(1000, sharpness=1.6), 300, quiet_windows=30),
]


def detection(cell):
    """The median windows to the alarm, the median error of `began`, and the coverage of the size's interval."""
    rng, metric, found = np.random.default_rng(2), cell.metric, []
    before, after, change = cell.before.truth(metric), cell.after.truth(metric), cell.quiet_windows
    rule = hypothesis(metric, before if cell.limit is None else cell.limit)
    for _ in range(cell.trials):
        worlds = chain(repeat(cell.before, change), repeat(cell.after, 5 * HORIZON))
        alarm = watch((world.figure(rng, metric) for world in worlds), metric, rule)
        if alarm is None:
            found.append((np.inf, np.inf, False, False))
        elif alarm.window >= change:
            # The interval is for the windows from `began` on, of which the first may still be good ones.
            share = (alarm.window + 1 - max(change, alarm.began)) / (alarm.window + 1 - alarm.began)
            covers = [
                alarm.estimate.low <= each <= alarm.estimate.high for each in (before + share * (after - before), after)
            ]
            found.append((alarm.window + 1 - change, abs(alarm.began - change), *covers))
    delays, errors, of_span, of_new = np.array(found).T
    return np.median(delays), np.median(errors), of_span.mean(), of_new.mean()
