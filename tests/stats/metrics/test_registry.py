"""Rules that every metric obeys, whatever its formula."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

from errorbar.errors import InvalidInput
from errorbar.stats.data.sample import Sample
from errorbar.stats.evaluation.estimates import estimates
from errorbar.stats.evaluation.options import Intervals
from errorbar.stats.metrics.registry import METRICS, find_metric, tasks_of
from errorbar.stats.metrics.summaries import Summaries
from errorbar.stats.metrics.values import matrix_values, values
from tests.stats.samples import KINDS, generate, numbers, reweighted, samples


def same(expected):
    return pytest.approx(expected, abs=1e-9, nan_ok=True)


def figures(sample):
    return numbers(estimates(sample, Intervals()))


def test_the_generated_samples_reach_every_metric():
    of_one_label = {name for name in METRICS if "single_label" in tasks_of(name)}
    assert {name for kind in KINDS for name in values(generate(kind))} == of_one_label


@given(samples())
def test_row_order_changes_no_value_or_interval(sample):
    assert figures(sample.take(np.random.default_rng(1).permutation(sample.n))) == same(figures(sample))


@given(samples())
def test_class_order_changes_no_value_or_interval(sample):
    order = np.roll(np.arange(len(sample.classes)), 1)
    code = np.append(np.argsort(order), -1)
    renamed = replace(
        sample,
        classes=tuple(sample.classes[index] for index in order),
        labels=code[sample.labels],
        predictions=None if sample.predictions is None else code[sample.predictions],
        scores=sample.scores if sample.scores is None or sample.scores.ndim == 1 else sample.scores[:, order],
        positive=None if sample.positive is None else int(code[sample.positive]),
        costs=sample.costs[np.ix_(order, order)],
    )
    assert figures(replace(renamed, is_ordered=False)) == same(figures(replace(sample, is_ordered=False)))


@given(samples(weighted=False))
def test_weights_equal_repeated_rows(sample):
    times = np.random.default_rng(2).integers(1, 4, sample.n)
    assert values(reweighted(sample, times)) == same(values(sample.take(np.repeat(np.arange(sample.n), times))))


@given(samples())
def test_rescaling_weights_changes_only_the_total_cost(sample):
    rescaled, original = figures(reweighted(sample, np.full(sample.n, 1e-7))), figures(sample)
    for part in ("value", "low", "high"):
        rescaled["total_cost", part] *= 1e7
    assert rescaled == pytest.approx(original, abs=1e-7, nan_ok=True)


@given(samples())
def test_every_estimate_is_in_range_and_inside_its_interval_or_has_a_reason(sample):
    for name, estimate in estimates(sample, Intervals()).items():
        metric = METRICS[name]
        ordered = [metric.low, estimate.low, estimate.value, estimate.high, metric.high]
        given = np.array([number for number in ordered if number is not None])
        assert np.isfinite(given).all(), name
        assert (np.diff(given) >= 0).all(), (name, estimate)
        assert (estimate.low is None) == (estimate.method is None) == (estimate.reason is not None), name


@given(samples())
def test_a_higher_level_widens_every_interval(sample):
    narrow, wide = (estimates(sample, Intervals(level=level)) for level in (0.8, 0.99))
    for name in (name for name in narrow if narrow[name].low is not None):
        assert wide[name].low <= narrow[name].low <= narrow[name].high <= wide[name].high, name


@given(samples())
def test_a_metric_asked_for_alone_is_unchanged(sample):
    together = estimates(sample, Intervals())
    name = list(together)[sample.n * 7 % len(together)]
    assert numbers(estimates(sample, Intervals(), names=[name])) == same(numbers({name: together[name]}))


def test_counts_give_what_their_rows_give():
    rows = generate("predictions")
    matrix = Summaries(rows).cells.matrix(4)
    assert figures(Sample.from_counts(matrix, rows.classes, positive=2, costs=rows.costs, is_ordered=True)) == same(
        figures(rows)
    )
    stacked = matrix_values(rows, np.array([matrix.T, matrix]))
    assert {name: column[1] for name, column in stacked.items()} == same(values(rows))


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
def test_a_better_model_moves_every_metric_in_its_direction(kind):
    noisy = generate(kind, 300)
    truth = np.eye(len(noisy.classes))[noisy.labels]
    noisy = replace(noisy, costs=1 - np.eye(len(noisy.classes)))
    perfect = replace(noisy, scores=truth[:, 1] if kind == "binary" else truth)
    before = values(noisy)
    # Without a false positive, the positive likelihood ratio is infinite.
    unranked = {name for name, metric in METRICS.items() if metric.direction is None} | {"lr_positive"}
    for name, after in values(perfect, before.keys() - unranked).items():
        assert (after > before[name]) if METRICS[name].higher_is_better else (after < before[name]), name


def test_no_name_or_alias_is_used_twice():
    names = [name for metric in METRICS.values() for name in (metric.name, *metric.aliases)]
    assert len(names) == len(set(names))
    assert find_metric("sensitivity").name == "recall"


def test_an_unknown_name_is_refused_with_the_known_ones():
    with pytest.raises(InvalidInput, match=r"no metric 'acuracy'.*accuracy") as refusal:
        find_metric("acuracy", ("metrics", 0))
    assert refusal.value.loc == ("metrics", 0)
