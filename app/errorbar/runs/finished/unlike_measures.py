"""The warnings that comparisons and gates share, for runs whose metrics do not measure quite the same thing."""

from collections.abc import Iterator, Sequence

from errorbar.notices import Notice
from errorbar.runs.finished.finished_run import FinishedRun
from errorbar.stats.data.sample import Sample
from errorbar.stats.metrics.registry import METRICS


def unlike_measures(
    runs: Sequence[FinishedRun], metrics: Sequence[str], *, abstentions_limited: bool = False
) -> Iterator[Notice]:
    """Warn of the ways in which a metric of the same name can flatter one run."""
    samples = [run.predictions.sample for run in runs]
    if (
        any(METRICS[name].is_mann_whitney for name in metrics)
        and len({isinstance(sample, Sample) and sample.has_scores for sample in samples}) > 1
    ):
        message = "A run without scores has only the one-point AUC, which is usually lower than that of its scores."
        yield Notice("one_point_auc", f"{message} Send scores for all runs, or compare `balanced_accuracy`.")
    is_limited = abstentions_limited or any(METRICS[name].counts_abstentions for name in metrics)
    if not is_limited and any(sample.classified.n < sample.n for sample in samples):
        message = "A run abstains on some rows, and its metrics cover only the rest, which are usually the easier ones."
        yield Notice("abstentions", f"{message} Compare `rejection_rate` too, or `mean_cost` with an `abstain_cost`.")
