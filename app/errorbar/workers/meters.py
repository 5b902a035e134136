"""What Prometheus is told about tasks and webhooks."""

from prometheus_client import Counter, Gauge, Histogram

TASK_SECONDS = Histogram(
    "errorbar_task_seconds",
    "Time from claiming a task to its end.",
    ["queue", "outcome"],
    buckets=(0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000),
)
TASK_RETRIES = Counter("errorbar_task_retries", "Tasks that were put back in the queue.", ["cause"])
QUEUE_DEPTH = Gauge("errorbar_queue_depth", "Tasks in the ledger, over all replicas.", ["queue", "state"])
WEBHOOK_CALLS = Counter("errorbar_webhook_calls", "Attempts to deliver a webhook.", ["outcome"])
