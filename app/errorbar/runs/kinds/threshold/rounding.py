"""A chosen threshold or band in the fewest digits that split the run's rows as it does."""

import math

from errorbar import formatting
from errorbar.schemas.threshold import RejectBand
from errorbar.stats.decisions.thresholds.table import Band, RankedRows


def rounded_threshold(ranked: RankedRows, threshold: float | None) -> float | None:
    if threshold is None:
        return None
    return formatting.shortest_above(threshold, ranked.thresholds[ranked.thresholds < threshold].max(initial=-math.inf))


def rounded_band(ranked: RankedRows, band: Band | None) -> RejectBand | None:
    """Round each edge between the rows that are kept and those that are rejected, and on its own side of the cutoff."""
    scores, cutoff = ranked.sample.positive_scores, ranked.sample.cutoff
    if band is None or scores is None or cutoff is None:
        return None

    def lower_edge(sign: int, edge: float) -> float:
        kept = sign * scores <= sign * edge
        below, above = (sign * scores[kept]).max(initial=-math.inf), (sign * scores[~kept]).min(initial=math.inf)
        return sign * formatting.shortest(sign * edge, below, min(math.nextafter(above, -math.inf), sign * cutoff))

    # The upper edge is the lower one of the scores in a mirror.
    return RejectBand(low=lower_edge(1, band.low), high=lower_edge(-1, band.high))
