import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from errorbar.schemas.base import Estimate
from errorbar.web import markdown, text
from tests.web.documents import parse_markdown, words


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
        (None, None, None, "n/a"),
    ],
)
def test_a_figure_has_the_digits_that_its_interval_and_its_meaning_need(value, low, high, written):
    assert text.with_interval(Estimate(value=value, low=low, high=high)) == written


def test_long_names_keep_the_ends_by_which_they_differ():
    first, second = (text.shorten(f"{'category ' * 30}{number}", 30) for number in (17, 18))
    assert (len(first), first[-2:], second[-2:]) == (30, "17", "18")


_SYNTAX = [*"\\`*_[]()<>&|~$#@!:-+=. a1", "<b>", "&amp;", "http://", "www.", "1. ", "123) ", "---", "사", "\n"]


@example(["123) a", "1.", "- a"])
@given(st.lists(st.lists(st.sampled_from(_SYNTAX), min_size=1, max_size=8).map("".join), max_size=10))
def test_any_text_stays_text_in_markdown(names):
    for name in filter(None, map(text.shorten, names)):
        escaped = markdown.escape(name)
        page = parse_markdown(f"{escaped}\n\n| x |\n|--|\n| {escaped} |")
        assert [each.tag for each in page.iter()][1:] == ["p", "table", "thead", "tr", "th", "tbody", "tr", "td"]
        assert words(page.find("p")) == words(page.find(".//td")) == name


def test_markdown_mentions_nobody_and_links_nothing():
    escaped = markdown.escape("@octocat #12 GH-3 https://example.com www.example.com")
    assert not any(live in escaped for live in ("@o", "#1", "GH-", "s://", "www.e"))
