"""The way from columns to slices, without a server."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy import stats

from errorbar.runs.kinds.weak_slices.finding import find
from errorbar.schemas.weak_slices import WeakSlicesRequest
from errorbar.stats.data.sample import Sample
from errorbar.stats.decisions.performance import Performance, Splits
from errorbar.stats.weak_slices.binned import overlap
from errorbar.stats.weak_slices.holdout import Judged, confirmed
from errorbar.tables.columns import Column
from errorbar.tables.conditions import text_of

N = 2000
RANDOM = np.random.default_rng(0)
LABELS, CHANCE, X, Y = RANDOM.integers(0, 2, N), *RANDOM.random((3, N))
LEVEL = RANDOM.integers(0, 10, N)
TOP = LEVEL >= 7


def sample(wrong, **fields):
    return Sample(classes=("0", "1"), labels=LABELS, predictions=LABELS ^ wrong, positive=1, **fields)


def judged(wrong, metric="error_rate", baseline=None, **fields):
    other = None if baseline is None else Performance(sample(baseline, **fields))
    return Judged(Performance(sample(wrong, **fields)), other, metric, np.arange(N))


def errors_in(inside):
    return np.where(inside, 0.7, 0.05) > CHANCE


def found(judged, categorical=(), max_conditions=3, **columns):
    columns = {name: Column(pl.Series(cells), (), name) for name, cells in ({"noise": Y} | columns).items()}
    return find(WeakSlicesRequest(run="run", max_conditions=max_conditions), judged, columns, categorical)


def texts(result):
    return [text_of(each.conditions) for each in result.slices]


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        ((LEVEL / 10).astype(np.float32), "x ≥ 0.7"),
        (2**60 + LEVEL, f"x ≥ {2**60 + 7}"),
        (np.where(LEVEL == 9, np.inf, LEVEL + 0.5), "x ≥ 7"),
        (TOP, 'x is "true"'),
        (TOP.astype(int), 'x is "1"'),
        (np.where(TOP, np.nan, X), "x is missing"),
        (np.where(TOP, "NA", LEVEL.astype(str)), "x is missing"),
        ([f"00{each}" for each in LEVEL], 'x is "007", "008" or "009"'),
        (np.array([5, 1, 2, 9, 4, 6, 7, 0, 8, 3])[LEVEL], 'x is "0", "3" or "8"'),
        ([date(2024, 1 + each, 1) + timedelta(row % 20) for row, each in enumerate(LEVEL)], "x ≥ 2024-08-01"),
        ([f"{row:04} " + "a" * (10 * each + 25) for row, each in enumerate(LEVEL)], "length of x ≥ 100"),
    ],
)
def test_a_slice_of_any_kind_of_column_is_found_exactly(cells, said):
    result = found(judged(errors_in(TOP)), x=cells)
    assert texts(result) == [said]
    assert np.array_equal(result.slices[0].inside, TOP)


def test_numbers_that_are_names_are_listed():
    codes = 10_000 + 37 * (np.arange(N) % 40)
    assert texts(found(judged(errors_in(codes == 10_074)), ["x"], x=codes)) == ['x is "10074"']


def test_a_long_text_is_never_quoted():
    cells = np.where(TOP, "a secret " * 10, "b secret " * 10)
    assert texts(found(judged(errors_in(TOP)), x=cells)) == []


def test_separate_slices_are_each_reported_once_and_the_worse_first():
    first, second = (X >= 0.5) & TOP, LEVEL == 0
    wrong = np.select([first, second], [0.5, 0.9], 0.05) > CHANCE
    result = found(judged(wrong), x=X, copy=2 * X + 5, level=LEVEL)
    assert [overlap(each.inside, own) > 0.9 for each, own in zip(result.slices, (second, first), strict=True)] == [1, 1]
    assert max(len(each.conditions) for each in found(judged(wrong), (), 1, x=X, level=LEVEL).slices) == 1


def test_three_conditions_are_used_where_they_are_needed():
    inside = (X >= 0.5) & (Y < 0.5) & (LEVEL >= 5)
    assert texts(found(judged(errors_in(inside)), x=X, level=LEVEL)) == ["noise < 0.5 and x ≥ 0.5 and level ≥ 5"]


def test_what_holds_only_on_the_searched_rows_is_not_reported():
    is_searched = np.isin(np.arange(N), found(judged(errors_in(TOP))).searched.rows)
    result = found(judged(errors_in(TOP & is_searched)), x=LEVEL)
    assert (result.tested > 0, result.slices) == (True, [])


@pytest.mark.parametrize(("metric", "counted"), [("error_rate", [0, 1]), ("recall", [1]), ("fpr", [0])])
def test_the_figures_are_those_of_the_held_out_rows(metric, counted):
    wrong, weights = errors_in(TOP), 0.5 + X
    result = found(judged(wrong, metric, weights=weights), x=TOP)
    held = np.isin(np.arange(N), result.held_out.rows)
    weights = weights * held * np.isin(LABELS, counted)
    figures, terms = result.slices[0].figures, ~wrong if metric == "recall" else wrong
    assert figures.inside.value == pytest.approx(np.average(terms, weights=weights * TOP))
    assert figures.outside.value == pytest.approx(np.average(terms, weights=weights * ~TOP))
    assert figures.share_of_rows == pytest.approx(np.average(TOP, weights=weights))
    assert figures.share_of_errors == pytest.approx(np.average(TOP, weights=weights * wrong))
    assert (figures.n_held_out, figures.rows_behind) == ((held & TOP).sum(), np.count_nonzero(weights * TOP))


def test_the_p_value_is_near_fishers_and_grows_with_the_number_of_tests():
    wrong = np.where(TOP, 0.15, 0.1) > CHANCE
    fisher = stats.fisher_exact(pl.DataFrame(np.bincount(2 * TOP + wrong).reshape(2, 2)).to_numpy()).pvalue
    ((_, alone),) = confirmed(judged(wrong), [TOP], [0], 0.6)
    assert fisher / 2 < alone.p_adjusted < 2 * fisher
    ((_, among),) = confirmed(judged(wrong), [~TOP, TOP, LEVEL < 5], [0, 0, 0], 0.6)
    assert among.p_adjusted == pytest.approx(3 * alone.p_adjusted)


def test_a_group_and_a_rows_repeated_predictions_stay_on_one_side():
    groups = np.arange(N) // 7
    searched, held_out = judged(errors_in(TOP), groups=groups).halves(0, N)
    assert set(groups[searched.rows]).isdisjoint(groups[held_out.rows])
    assert abs(searched.run.n - N / 2) < 7
    rows = np.tile(np.arange(N), 3)
    repeated = Performance(sample(errors_in(TOP)).take(rows), Splits(rows, np.arange(3 * N) // 400, 0.25))
    thrice = found(replace(judged(errors_in(TOP)), run=repeated, rows=rows), x=TOP)
    assert set(thrice.searched.rows).isdisjoint(thrice.held_out.rows)
    once = found(judged(errors_in(TOP)), x=TOP)
    own, plain = thrice.slices[0].figures, once.slices[0].figures
    assert (own.n_held_out, own.inside.value) == (plain.n_held_out, pytest.approx(plain.inside.value))
    assert own.inside.high - own.inside.low > plain.inside.high - plain.inside.low


def test_a_few_bad_groups_are_no_weak_slice():
    groups = np.arange(N) // 100
    wrong, inside = errors_in(np.isin(groups, [0, 1, 10])), groups < 4
    assert confirmed(judged(wrong), [inside], [0], 0.95)
    assert not confirmed(judged(wrong, groups=groups), [inside], [0], 0.95)


def test_against_a_baseline_only_what_got_worse_is_found():
    hard, broken = LEVEL == 0, TOP
    result = found(judged(errors_in(hard | broken), baseline=errors_in(hard)), x=LEVEL)
    assert texts(result) == ["x ≥ 7"]
    figures = result.slices[0].figures
    assert figures.inside.value == pytest.approx(figures.run_inside.value - figures.baseline_inside.value)
    assert figures.outside.value == 0


@pytest.mark.parametrize(
    ("run", "baseline"), [(CHANCE < 0.4, CHANCE < 0.1), (CHANCE < 0.05, errors_in(~TOP)), (errors_in(TOP),) * 2]
)
def test_a_run_that_is_worse_all_over_or_nowhere_has_no_slice(run, baseline):
    assert texts(found(judged(run, baseline=baseline), x=LEVEL)) == []


@pytest.mark.parametrize("has_baseline", [False, True])
def test_one_huge_loss_is_no_weak_slice(has_baseline):
    usual = 0.3 * CHANCE
    run, baseline = (
        Performance(Sample(classes=("0", "1"), labels=np.ones(N, int), scores=np.exp(-losses), positive=1))
        for losses in (np.r_[20, 1.2, 1.2, 1.2, usual[4:]], 0.3 * X)
    )
    # Chance alone puts the largest loss among these 15 rows once in 133 times.
    assert Judged(run, baseline if has_baseline else None, "log_loss", np.arange(N)).p_value(np.arange(N) < 15) > 15 / N
