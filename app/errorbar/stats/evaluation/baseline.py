"""What a model that has learnt nothing but the class shares would score."""

from dataclasses import replace

import numpy as np

from errorbar.stats.data.sample import Sample


def majority_sample(sample: Sample) -> Sample:
    """One entry per class: the commonest class is always predicted, and the class shares are the probabilities."""
    support = sample.support
    present, shares = np.flatnonzero(support), support / support.sum()
    scores = np.full(len(present), shares[sample.positive]) if sample.is_binary else np.tile(shares, (len(present), 1))
    return replace(
        sample,
        labels=present,
        predictions=np.full(len(present), np.argmax(support)),
        scores=scores,
        listed=None,
        confidences=None,
        score_type="probability",
        threshold=None,
        weights=support[present],
        groups=None,
        repeats=None,
    )
