import subprocess
import sys

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from errorbar import formatting
from errorbar.metric_titles import metric_in_sentence, metric_title
from errorbar.schemas.base import Estimate

FINITE = st.floats(allow_nan=False, allow_infinity=False)
GAPS = st.builds(lambda sign, power: sign * 10**power, st.sampled_from([-1, 1]), st.floats(-11.5, 0))


def read(text):
    return float(text.replace(",", "").replace(formatting.MINUS, "-").removesuffix("%"))


def side(value, mark):
    return (value > mark) - (value < mark)


@pytest.mark.parametrize(
    ("value", "in_table", "in_sentence"),
    [
        (0, "0.000", "0"),
        (1, "1.000", "1"),
        (1 - 1e-16, "1.000", "1"),
        (0.0070912, "0.007", "0.00709"),
        (0.99996, "0.99996", "0.99996"),
        (1 - 1e-9, "0.999999999", "0.999999999"),
        (-0.00004, "-0.00004", "-4e-05"),
        (3e-9, "3.00e-09", "3e-09"),
        (12345.6, "12,346", "12,346"),
    ],
)
def test_no_figure_is_rounded_to_perfect_or_to_nothing(value, in_table, in_sentence):
    assert (formatting.number(value, minus="-"), formatting.significant(value)) == (in_table, in_sentence)


@given(st.sampled_from([-1, 0, 1]), GAPS)
def test_a_figure_stays_on_its_side_of_0_and_1(mark, gap):
    value = mark + gap
    for text in (formatting.number(value), formatting.number(value, 1), formatting.significant(value)):
        assert side(read(text), mark) == side(value, mark)
    assert side(read(formatting.percent(value)), 100 * mark) == side(value, mark)


@example(0.9004, 0.00005)
@example(2000.0, 0.25)
@example(1e-9, 0)
@given(FINITE, GAPS | st.just(0))
def test_a_figure_stays_on_its_side_of_a_limit(limit, gap):
    value = limit + gap
    for write in (formatting.number, formatting.significant):
        assert side(read(write(value, limits=[limit])), limit) == side(value, limit)


@pytest.mark.parametrize(
    ("value", "low", "high", "written"),
    [
        (0.812345, 0.741234, 0.871234, "0.812 (0.741 to 0.871)"),
        (0.81234, 0.81201, 0.81266, "0.8123 (0.8120 to 0.8127)"),
        (0.9996, 0.99, 1, "0.9996 (0.9900 to 1.0000)"),
        (0.02, -0.0003, 0.04, "0.0200 (\N{MINUS SIGN}0.0003 to 0.0400)"),
        (3910.4, 2801.2, 5120.9, "3,910 (2,801 to 5,121)"),
        (-1e-17, None, None, "0.000"),
        (0.25, 0.25, 0.25, "0.250"),
        (3e20, None, None, "3.00e+20"),
        (0.98, 0.95, 0.99996, "0.980 (0.950 to 0.99996)"),
        (0.02, 0.00003, 0.04, "0.020 (0.00003 to 0.040)"),
        (0.5, None, 0.75, "0.500 (at most 0.750)"),
        (None, None, None, "n/a"),
    ],
)
def test_a_figure_has_the_digits_that_its_interval_and_its_meaning_need(value, low, high, written):
    assert formatting.with_interval(Estimate(value=value, low=low, high=high)) == written


def test_a_bound_that_misses_its_limit_is_seen_to():
    estimate = Estimate(value=0.93, low=0.89996, high=0.96)
    assert formatting.with_interval(estimate, limits=[0.9]) == "0.930 (0.89996 to 0.960)"


def test_shares_are_rounded_and_levels_are_not():
    assert [formatting.percent(share) for share in (0.81234, 0.01004, 0.99996, 1)] == [
        "81.2%",
        "1.0%",
        "99.996%",
        "100.0%",
    ]
    assert [formatting.level(level) for level in (0.95, 0.57, 0.9999999)] == ["95%", "57%", "99.99999%"]
    assert [formatting.level(0.95, gates) for gates in (5, 7, 30, 1000)] == ["99%", "99.28%", "99.83%", "99.995%"]


@pytest.mark.parametrize(
    ("p", "clause"),
    [
        (0, "p < 0.0001"),
        (0.0321, "p = 0.032"),
        (0.04996, "p = 0.04996"),
        (0.0502, "p = 0.0502"),
        (0.99999, "p > 0.9999"),
        (1, "p = 1"),
    ],
)
def test_a_p_value_stays_on_its_side_of_alpha(p, clause):
    assert formatting.p_clause(p, alpha=1 - 0.95) == clause


@given(FINITE)
def test_a_threshold_reads_back_exactly(value):
    assert float(formatting.threshold(value)) == value


def test_counts_are_whole_unless_they_are_weights():
    assert [formatting.count(rows) for rows in (1200.0, 2.34, 0.04, 0.98)] == ["1,200", "2.3", "0.04", "0.98"]


def test_long_lists_count_what_they_leave_out():
    assert [formatting.joined("abcdef"[:n]) for n in (1, 3, 6)] == ["a", "a, b and c", "a, b, c and 3 others"]
    assert [formatting.first_few("abcdef"[:n], 2) for n in (2, 6)] == ["a, b", "a, b and 4 more"]


def test_a_title_keeps_only_the_capitals_of_names():
    assert metric_title("error_rate") == "Error rate"
    titles = [metric_in_sentence(name) for name in ("error_rate", "kappa", "f1", "Own metric")]
    assert titles == ["error rate", "Cohen's kappa", "F1", "Own metric"]


def test_control_characters_are_spelled_out():
    assert formatting.printable("é\x1b\u202e\ud800\n") == "é\\x1b\\u202e\\ud800\n"
    assert formatting.printable("a\tb\n", keep="") == "a\\tb\\n"


def test_it_loads_without_numpy_or_pydantic():
    script = "import sys, errorbar.formatting; assert not {'numpy', 'pydantic'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("score", "below", "short"),
    [
        (0.41110896, 0.4, 0.411),
        (0.41110896, 0.411108, 0.4111089),
        (3.219999999999999, 3.21, 3.219),
        (1003.68, 2, 1003),
        (-0.41110896, -0.5, -0.412),
        (0.30000000000000004, 0.3, 0.30000000000000004),
    ],
)
def test_a_threshold_is_rounded_only_as_far_as_it_splits_the_rows_alike(score, below, short):
    assert formatting.shortest_above(score, below) == short
