"""What each row contributes to the metrics that are means over rows."""

import numpy as np

from errorbar.stats.arrays import Bools, Floats, Ints, in_each_row
from errorbar.stats.data.sample import Sample

EPSILON = float(np.finfo(np.float64).eps)


def hits(sample: Sample) -> Floats:
    """Gives 1 for each row that was given its own class, and 0 for the others."""
    assert sample.decisions is not None
    return np.equal(sample.decisions, sample.labels).astype(np.float64)


def errors(sample: Sample) -> Floats:
    """Gives 1 for each row that was not given its own class, and 0 for the others."""
    return 1 - hits(sample)


def true_class_probability(sample: Sample) -> Floats:
    """Gives each row's probability of its own class, in an array that the caller may overwrite."""
    if sample.listed is not None:
        return sample.listed.of(sample.labels)
    probabilities = sample.class_scores
    if probabilities.ndim == 2:
        return sample.true_class_scores.copy()
    chance = probabilities - ~sample.is_positive
    return np.abs(chance, out=chance)


def log_losses(sample: Sample) -> Floats:
    """Gives each row's -ln p for its own class, with p kept `EPSILON` away from 0 and 1."""
    losses = true_class_probability(sample)
    np.log(losses.clip(EPSILON, 1 - EPSILON, out=losses), out=losses)
    return np.negative(losses, out=losses)


def squared_errors(sample: Sample) -> Floats:
    """Each row's Brier (1950) score, summed over the classes. For two classes it is the usual half of that."""
    probabilities = sample.class_scores
    if probabilities.ndim == 1:
        gaps = probabilities - sample.is_positive
        return np.square(gaps, out=gaps)
    true = true_class_probability(sample)
    summed: Floats = np.maximum(np.einsum("ij,ij->i", probabilities, probabilities) - true**2, 0) + (1 - true) ** 2
    return summed / 2 if len(sample.classes) == 2 else summed


def top_k_hits(sample: Sample) -> Floats:
    """Whether the true class is among the k highest. A tie across the k-th place is shared, in any class order."""
    if sample.listed is not None:
        scores, true = sample.listed.scores, sample.listed.of(sample.labels)
    else:
        assert sample.scores is not None
        scores = sample.scores
        true = in_each_row(scores, sample.labels) if sample.score_type == "logit" else sample.true_class_scores
    above, is_level = _count_by_row(scores > true[:, None]), scores == true[:, None]
    if sample.listed is None and np.count_nonzero(is_level) == len(scores):
        return (above < sample.options.top_k).astype(np.float64)
    level = _count_by_row(is_level)
    shares: Floats = np.clip((sample.options.top_k - above) / np.maximum(level, 1), 0, level > 0)
    return shares


def _count_by_row(marks: Bools) -> Ints:
    """Counts as `sum(axis=1)` does, but several times faster."""
    counts: Ints = np.einsum("ij->i", marks.view(np.uint8), dtype=np.min_scalar_type(marks.shape[1]))
    return counts.astype(np.intp)


def net_benefits(sample: Sample) -> Floats:
    """Each row's net benefit (Vickers and Elkin 2006), which is 0 unless its probability reaches the cutoff."""
    assert sample.positive_scores is not None
    assert sample.cutoff is not None
    outcomes = (sample.positive_scores >= sample.cutoff).view(np.uint8) << sample.is_positive.view(np.uint8)
    return np.array([0, -cutoff_odds(sample), 1]).take(outcomes)


def cutoff_odds(sample: Sample) -> float:
    """The odds of the cutoff, which are the true positives that one false positive undoes in a net benefit."""
    assert sample.cutoff_probability is not None
    return sample.cutoff_probability / (1 - sample.cutoff_probability)
