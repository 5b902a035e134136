"""The catalogue of metrics."""

from fastapi import APIRouter

from errorbar.schemas.metrics import MetricCatalogue
from errorbar.stats.metrics.registry import METRICS, tasks_of

router = APIRouter(prefix="/v1", tags=["Catalogues"])


@router.get("/metrics")
def list_metrics() -> MetricCatalogue:
    """Every metric, with its formula, range and other names."""
    described = [
        {**vars(metric), "from_counts": metric.from_counts, "tasks": tasks_of(name)} for name, metric in METRICS.items()
    ]
    return MetricCatalogue.model_validate({"items": described})
