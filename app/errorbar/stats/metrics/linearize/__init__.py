"""The linearization of each kind of metric: how far each row moves it, and how far a row that is missing could."""

from errorbar.stats.metrics.linearize.multilabel import multilabel_linearization
from errorbar.stats.metrics.linearize.scores import class_area_linearizations, score_linearization
from errorbar.stats.metrics.linearize.shares import class_shares, net_benefit_linearization
from errorbar.stats.metrics.linearize.tables import table_linearizations

__all__ = [
    "class_area_linearizations",
    "class_shares",
    "multilabel_linearization",
    "net_benefit_linearization",
    "score_linearization",
    "table_linearizations",
]
