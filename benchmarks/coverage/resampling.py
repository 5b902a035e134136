"""How near each resampling method comes to a known error, and how often its interval covers it.

Prints the two tables of docs/resampling-study.md. Only the error rate is computed, by the service's own splitters,
learners and intervals.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from benchmarks.coverage.worlds import LEVELS
from errorbar.models.protocol import Examples, Predictions
from errorbar.runs.inputs.learners import build_learner
from errorbar.runs.inputs.schemes import scheme_of
from errorbar.schemas import methods
from errorbar.schemas.learners import InlineLearner
from errorbar.stats.data.sample import Sample
from errorbar.stats.resampling.intervals import choose_interval
from errorbar.stats.resampling.point632 import bootstrap_errors
from errorbar.stats.resampling.split_sample import SplitSample
from errorbar.stats.resampling.summary import Resampled, Summary
from errorbar.stats.splitting.default import choose
from errorbar.stats.splitting.units import Units
from errorbar.tables.features import Features

TRIALS = 500
FRESH_ROWS = 5_000
"""Drawn anew for every 50 trials, to find a fitted model's true error to within about 0.005."""
FEATURES = 5
LEARNERS = {"LDA": build_learner(InlineLearner(learner="lda")), "tree": build_learner(InlineLearner(learner="cart"))}


def gaussians(rng, rows, share=0.5, gap=1.7):
    y = (rng.random(rows) < share).astype(np.int32)
    return rng.normal(size=(rows, FEATURES)) + gap / np.sqrt(FEATURES) * y[:, None], y, None


def rare(rng, rows):
    return gaussians(rng, rows, share=0.15, gap=3.0)


def subjects(rng, rows):
    """Five skewed measurements of each subject, whose class depends on a product of two features."""
    groups = np.arange(rows) // 5
    traits = rng.normal(size=(rows // 5, FEATURES))[groups]
    y = traits[:, 0] + traits[:, 1] * traits[:, 2] + 0.5 * rng.logistic(size=rows) > 0
    return np.exp((traits + 0.5 * rng.normal(size=traits.shape)) / 2), y.astype(np.int32), groups


@dataclass(frozen=True)
class World:
    name: str
    draw: Callable
    rows: int

    def examples(self, rng, rows=None):
        x, y, groups = self.draw(rng, rows or self.rows)
        rows = {"labels": y, "classes": ("0", "1"), "positive": 1, "groups": groups}
        return Examples(Features(x, tuple("abcde"), (None,) * FEATURES), **rows, truth=Sample(**rows, options=LEVELS))

    def trials(self, learner, count):
        rng = np.random.default_rng(self.rows)
        for seed in range(count):
            if seed % 50 == 0:
                fresh = self.examples(rng, FRESH_ROWS)
            yield Trial(LEARNERS[learner], self.examples(rng), fresh, seed)


class Trial:
    def __init__(self, learner, examples, fresh, seed):
        self.examples, self.fresh, self.seed = examples, fresh, seed
        self.trainer, self.units = learner.prepare(examples), Units(examples.labels, examples.groups)

    def on_fresh_rows(self, rows):
        """What the model that is fitted on these rows predicts for new ones, beside their labels."""
        fresh = np.arange(len(self.fresh))
        return self.fresh.judge(fresh, self.trainer.fit(rows, 0).predict(self.fresh.features, fresh))

    def true_error(self, rows):
        sample = self.on_fresh_rows(rows)
        return np.mean(sample.decisions != sample.labels)

    @cached_property
    def truth(self):
        """Of the model fitted on all rows, which is the one that a user goes on to use."""
        return self.true_error(np.arange(len(self.examples)))

    def resample(self, method):
        scheme = scheme_of(method, self.units, self.seed, None)
        splits = [scheme.split(index) for index in range(scheme.total)]
        predicted = [self.trainer.fit(split.train, 0).predict(self.examples.features, split.test) for split in splits]
        rows = np.concatenate([split.test for split in splits])
        numbers = np.repeat(np.arange(len(splits)), [len(split.test) for split in splits])
        tested = SplitSample(self.examples.judge(rows, Predictions.joined(predicted)), rows, numbers)
        sizes = np.sum([(len(split.test), len(split.train)) for split in splits[: scheme.count]], axis=0)
        figures = {"error_rate": tested.row_means(range(scheme.judged))["error_rate"]}
        return Resampled(scheme, tested, figures, sizes[0] / sizes[1])


def summarise(resampled, interval="auto"):
    return Summary(resampled, choose_interval(resampled.scheme, interval), ["error_rate"])


def limits(estimate):
    """A missing interval has no width and covers nothing."""
    return (estimate.value, estimate.value) if estimate.low is None else (estimate.low, estimate.high)


def covered(intervals, truth):
    low, high = np.transpose(intervals)
    return f"{np.mean((low <= truth) & (truth <= high)):.1%}"


def width(intervals):
    return np.ptp(intervals, axis=1).mean()


WORLDS = (
    World("Gaussian, balanced", gaussians, 50),
    World("Gaussian, 15% positive, well apart", rare, 100),
    World("Skewed, nonlinear, 30 groups", subjects, 150),
    World("Gaussian, balanced", gaussians, 500),
)


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*titles):
    print_row(*titles)
    print("|---" * len(titles) + "|")


def default_interval(trials):
    ours = "Covers the learner's", "Covers the model's", "Width"
    print_head("Data", "Rows", "Learner", "True error", *ours, "Plain corrected t covers", "Width over its")
    for world in WORLDS:
        for learner in LEARNERS:
            ours, plain, of_model, of_split = [], [], [], []
            for trial in world.trials(learner, trials):
                choice = choose(trial.units)
                resampled = trial.resample(methods.KFoldMethod(folds=choice.folds, repeats=choice.repeats))
                ours.append(limits(summarise(resampled).metrics["error_rate"]))
                plain.append(limits(summarise(resampled, "corrected_t").metrics["error_rate"]))
                of_model.append(trial.truth)
                of_split.append(trial.true_error(resampled.scheme.split(0).train))
            truth = np.mean(of_split)
            cells = [
                world.name,
                world.rows,
                learner,
                f"{truth:.3f}",
                covered(ours, truth),
                covered(ours, np.array(of_model)),
            ]
            cells += [f"{width(ours):.3f}", covered(plain, truth), f"{width(ours) / width(plain):.2f}"]
            print_row(*cells)


METHODS = {
    "Resubstitution": methods.ResubstitutionMethod(),
    "Holdout of a third": methods.HoldoutMethod(),
    "Leave-one-out": methods.LeaveOneOutMethod(),
    "10-fold": methods.KFoldMethod(),
    "10-fold, 3 repeats": methods.KFoldMethod(repeats=3),
    "10-fold, 10 repeats": methods.KFoldMethod(repeats=10),
    "Monte Carlo, 25 tenths": methods.MonteCarloMethod(),
    "5x2": methods.FiveByTwoMethod(),
    "Bootstrap": methods.BootstrapMethod(replicates=100),
    "Conservative Z": methods.ConservativeZMethod(),
    "Nested (Bates)": methods.BatesMethod(repeats=10),
}


def estimates(trial):
    """Each method's name, fits and estimate."""
    for name, method in METHODS.items():
        resampled = trial.resample(method)
        scheme, summary = resampled.scheme, summarise(resampled)
        if name != "Bootstrap":
            yield name, scheme.total - scheme.ends_on_all_rows, summary.metrics["error_rate"]
            continue
        errors = bootstrap_errors(
            scheme, resampled.tested.within(range(scheme.count, scheme.total)).sample, summary.pooled
        )
        yield "Out-of-bag", scheme.count, errors.out_of_bag
        yield ".632", scheme.total, errors.point632
        yield ".632+", scheme.total, errors.point632_plus


def compare_methods(trials):
    world, lines = World("Gaussian, balanced", gaussians, 100), {}
    for learner in LEARNERS:
        truths, found = [], {}
        for trial in world.trials(learner, trials):
            truths.append(trial.truth)
            for name, fits, estimate in estimates(trial):
                found.setdefault((name, fits), []).append(estimate)
        print(f"{learner}: true error {np.mean(truths):.3f} on {world.rows} rows, {trials} trials")
        for key, each in found.items():
            values, intervals = np.array([estimate.value for estimate in each]), [limits(estimate) for estimate in each]
            misses = values - truths
            covers = f"{covered(intervals, np.array(truths))}, {width(intervals):.2f}" if width(intervals) else "none"
            cells = f"{misses.mean():+.3f}", f"{values.std(ddof=1):.3f}", f"{np.sqrt(np.mean(misses**2)):.3f}", covers
            lines.setdefault(key, []).extend(cells)
    columns = [f"{learner}: {what}" for learner in LEARNERS for what in ("bias", "sd", "RMSE", "coverage, width")]
    print_head("Method", "Fits", *columns)
    for key, cells in lines.items():
        print_row(*key, *cells)


def main(trials: int | None = None) -> None:
    default_interval(trials or TRIALS)
    print()
    compare_methods(max(2, 2 * (trials or TRIALS) // 5))
