"""Whether the rows that have labels are a fair sample, as far as the model's outputs can show."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from errorbar.stats.arrays import Bools, Floats, Ints

LEVEL = 0.01
"""Labels that are missing at random are taken for a biased sample with at most this chance."""
_LEAST_RATIO = 1.05
"""Rates of labelling that differ by a smaller factor move no proportion by much over one point."""
_CUTS = (0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99)
"""Scores are cut at these quantiles. They reach far out, since labels are often sought for the extreme scores."""


@dataclass(frozen=True)
class Imbalance:
    """Some rows, marked by the model's outputs, that have labels at another rate than the rest."""

    decision: int | None
    """The predicted class that marks them, if a `cut` does not."""
    cut: float | None
    """The score above which they lie."""
    labelled_inside: float
    labelled_outside: float


def clearest_imbalance(
    is_labelled: Bools, decisions: Ints | None, scores: Floats | None, groups: Ints | None = None
) -> Imbalance | None:
    """The clearest sign that labels depend on the outputs, or `None` if chance could explain it.

    Each predicted class and each cut of the scores is set against the rest by Fisher's exact test, with Bonferroni's
    correction. With groups, a test on the groups' sums has to agree.
    """
    from scipy.stats import hypergeom

    classes = np.empty(0, np.intp) if decisions is None else np.unique(decisions)
    cuts = np.empty(0) if scores is None else np.unique(np.quantile(scores, _CUTS, method="inverted_cdf"))
    counts: list[ArrayLike] = []
    if decisions is not None:
        codes = np.searchsorted(classes, decisions)
        counts.append([np.bincount(codes), np.bincount(codes[is_labelled], minlength=len(classes))])
    if scores is not None:
        counts.append([[np.count_nonzero(some > cut) for cut in cuts] for some in (scores, scores[is_labelled])])
    if not counts:
        return None
    (inside, hits), total, labelled = np.hstack(counts), len(is_labelled), np.count_nonzero(is_labelled)
    tails = hypergeom.cdf(hits, total, labelled, inside), hypergeom.sf(hits - 1, total, labelled, inside)
    p_values, level = 2 * np.minimum(*tails), LEVEL / len(inside)
    # A predicted class is easier to recognise than a cut, so it is named wherever it is clear.
    for place in sorted(np.flatnonzero(p_values < level), key=lambda each: (each >= len(classes), p_values[each])):
        decision, cut = (int(classes[place]), None) if place < len(classes) else (None, cuts[place - len(classes)])
        marked = np.equal(decisions, decision) if cut is None else np.greater(scores, cut)  # type: ignore[arg-type]
        rates = float(hits[place] / inside[place]), float((labelled - hits[place]) / (total - inside[place]))
        is_large = max(rates) >= _LEAST_RATIO * min(rates)
        if is_large and (groups is None or _p_of_groups(is_labelled, marked, groups) < level):
            return Imbalance(decision, cut and float(cut), *rates)
    return None


def _p_of_groups(is_labelled: Bools, marked: Bools, groups: Ints) -> float:
    """The two-sided p-value of the score test of no association, with its variance taken between the groups."""
    sums = np.bincount(groups, (is_labelled - is_labelled.mean()) * (marked - marked.mean()))
    return float(2 * special.ndtr(-abs(sums.sum()) / np.sqrt(sums @ sums)))
