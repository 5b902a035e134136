"""Names and stock phrases as reports show them. Numbers are written by `errorbar.formatting`."""

import re

from errorbar import formatting
from errorbar.schemas.base import Estimate
from errorbar.schemas.runs import RunHead
from errorbar.store import titles

_MARKED = re.compile(r"`([a-zA-Z_][\w./ ]{0,40})`", re.ASCII)


def shorten(text: str, most: int = 80) -> str:
    """Fit the text on one short line. The middle goes, since long names tend to differ at their ends."""
    line = " ".join(formatting.printable(text).split())
    return line if len(line) <= most else f"{line[: most - most // 3 - 1]}…{line[len(line) - most // 3 :]}"


def quoted(name: str) -> str:
    return f"“{shorten(name)}”"


def split_code(message: str) -> list[str]:
    """Split a message at its backticks, so that the names of fields are the items at odd places."""
    return _MARKED.split(message)


def words(name: str) -> str:
    return formatting.capitalised(name.replace("_", " "))


def with_article(title: str) -> str:
    """Put `a` or `an` before a metric's title. `F1` is spoken as letters, and `ROC` as a word."""
    return f"{'an' if title.startswith(tuple('aeiouF')) else 'a'} {title}"


def run_name(run: RunHead) -> str:
    return titles.title_of(run)


def short_id(run_id: str) -> str:
    """Return the end of an id. Ids begin with their time, so it is their ends that tell them apart."""
    return run_id[-6:]


def of_the_time(estimate: Estimate, level: float) -> str:
    """Write a share with its interval, to end a sentence."""
    shares = (estimate.value, estimate.low, estimate.high)
    value, low, high = (share is not None and formatting.percent(share, like=estimate) for share in shares)
    interval = f" ({formatting.level(level)} interval {low} to {high})" if low and high and low != high else ""
    return f"{value} of the time{interval}"


def left_out(shown: int, total: int, which: str, source: str = "JSON") -> str:
    """Say how many items are shown, if not all are. `which` names those, as in "classes with the most errors"."""
    return f"Shown: the {shown:,} {which}, of {total:,}. The run's {source} has them all." if shown < total else ""


def sentences(*parts: str | None) -> str:
    return " ".join(part for part in parts if part)
