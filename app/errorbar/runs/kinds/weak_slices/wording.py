"""What a search for weak slices found, in sentences."""

from collections.abc import Collection, Iterator, Mapping
from itertools import islice

from errorbar import formatting
from errorbar.explanations import explain, offer
from errorbar.metric_titles import metric_in_sentence
from errorbar.notices import Notice
from errorbar.schemas.weak_slices import WeakSlicesResult
from errorbar.stats.metrics.registry import METRICS

_USUAL_SHARE = 0.05
_MOST_CAUSES = 3


def summary(result: WeakSlicesResult, misread: Collection[str]) -> str:
    said = list(_found(result) if result.slices else _none_found(result))
    if misread and not result.slices:
        said.append(
            f"This says nothing of ranges of {formatting.listed(list(misread))}, which could be read only as text."
        )
    return " ".join(said)


def read_as_text(misread: Mapping[str, str]) -> Iterator[Notice]:
    """Warn of the columns whose ranges were not searched, given the cause for each."""
    if misread:
        causes = [f"{formatting.shown(name)} {why}." for name, why in islice(misread.items(), _MOST_CAUSES)]
        message = explain(
            f"No range of {formatting.listed(list(misread))} was searched, since the cells were read as text.",
            *causes,
            "Write them as plain numbers or ISO 8601 dates, and leave a missing one empty.",
            offer("If they are only names, list the column in `categorical`."),
        )
        yield Notice("feature_read_as_text", message)


def verdict(result: WeakSlicesResult) -> str:
    return formatting.plural(len(result.slices), "weak slice") if result.slices else "none found"


def _metric(result: WeakSlicesResult) -> str:
    return metric_in_sentence(result.metric) + ("" if result.label is None else f" of {formatting.shown(result.label)}")


def _found(result: WeakSlicesResult) -> Iterator[str]:
    worst, count = result.slices[0], len(result.slices)
    yield f"{formatting.plural(count, 'weak slice')} held up on rows that the search did not see."
    where = f"{'Where' if count == 1 else 'In the worst, where'} {worst.text}, the {_metric(result)} is"
    if worst.run_inside is None or worst.baseline_inside is None:
        yield f"{where} {formatting.point(worst.inside)}, against {formatting.point(worst.outside)} elsewhere."
    else:
        own, other = formatting.point(worst.run_inside), formatting.point(worst.baseline_inside)
        yield f"{where} {own}, against the baseline's {other}."


def _none_found(result: WeakSlicesResult) -> Iterator[str]:
    overall, lower_is_better = result.overall, not METRICS[result.metric].higher_is_better
    if result.baseline is None:
        yield "No weak slice held up on rows that the search did not see."
    elif (
        overall.low is not None
        and overall.high is not None
        and (overall.low > 0 if lower_is_better else overall.high < 0)
    ):
        yield f"The run's {_metric(result)} is worse than the baseline's overall, but no slice stands out."
    else:
        yield "No slice in which the run is worse than the baseline held up on rows that the search did not see."
    known = [each for each in result.detectable if each.inside is not None and each.share_of_rows >= _USUAL_SHARE]
    if not known:
        yield "That says little: these rows are too few to be likely to show even a large weakness."
        return
    share, figure = formatting.level(known[0].share_of_rows), known[0].inside or 0.0
    if result.baseline is None:
        extent = f"at {formatting.number(figure)} or worse, against {formatting.point(overall)} overall"
    else:
        extent = f"worse by {formatting.number(abs(figure))} or more"
    size = f"A slice of {share} of the rows that count"
    yield f"{size} would probably have been found with its {_metric(result)} {extent}."
