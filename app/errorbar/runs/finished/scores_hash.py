"""The hash by which a threshold run knows the scores that it was chosen on."""

import hashlib

import numpy as np

from errorbar.stats.data.sample import Sample

SCORES = "scores"
"""The hash has this name in a threshold run's provenance."""


def scores_hash(sample: Sample) -> str | None:
    """Return the SHA-256 of the scores of the positive rows and of the others, whatever the order of the rows."""
    if (scores := sample.positive_scores) is None:
        return None
    digest = hashlib.sha256(int(sample.is_positive.sum()).to_bytes(8))
    for side in (sample.is_positive, ~sample.is_positive):
        digest.update(np.sort(scores[side]).astype("<f8").tobytes())
    return digest.hexdigest()
