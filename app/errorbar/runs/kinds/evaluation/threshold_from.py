"""Applies the thresholds that threshold runs chose to an evaluation's rows."""

from collections.abc import Iterator

from pydantic import BaseModel

from errorbar import formatting
from errorbar.errors import InvalidInput, Loc
from errorbar.formatting import shown
from errorbar.notices import Notice
from errorbar.runs.finished.scores_hash import SCORES, scores_hash
from errorbar.runs.job import Job
from errorbar.schemas.evaluation import EvaluationRequest
from errorbar.schemas.runs import Provenance
from errorbar.schemas.threshold import ThresholdRequest, ThresholdResult
from errorbar.stats.data.multilabel import AnySample, MultilabelSample
from errorbar.stats.data.sample import Sample
from errorbar.stats.metrics.registry import METRICS
from errorbar.tables.classes import Classes
from errorbar.tables.columns import name_of
from errorbar.vocabulary import ScoreType

_FIELD = "threshold_from"


class ChosenThreshold(BaseModel):
    """What an evaluation keeps of a threshold run, which may be deleted afterwards."""

    run: str
    loc: Loc
    threshold: float
    label: str | None
    positive_label: str | None
    score_type: ScoreType | None
    scores_hash: str | None


class ChosenThresholds(BaseModel):
    """The state of an evaluation that has `threshold_from`."""

    each: list[ChosenThreshold]

    def check_positive_class(self, sample: Sample) -> None:
        """Refuse rows with another positive class, which is known before a model has scored them."""
        for chosen in self.each:
            name, wanted = f"The threshold of run {chosen.run}", chosen.positive_label
            if sample.positive is None:
                raise InvalidInput(f"{name} needs a positive class. Set `positive_label`.", chosen.loc)
            if wanted is not None and Classes(sample.classes).find(wanted) != sample.positive:
                both = f"{shown(wanted)}, and here it is {shown(sample.classes[sample.positive])}"
                raise InvalidInput(f"{name} is for the positive class {both}. Set `positive_label`.", chosen.loc)

    def check(self, sample: AnySample) -> list[Notice]:
        """Refuse scores that the thresholds are not about, and warn of what else makes their figures doubtful."""
        if isinstance(sample, Sample):
            self.check_positive_class(sample)
        return [notice for chosen in self.each for notice in _check(chosen, sample)]


def fill_in_threshold(job: Job[EvaluationRequest]) -> ChosenThresholds | None:
    """Write the thresholds of `threshold_from` into the request, which is then stored with them and stands alone."""
    request, given = job.request, job.request.threshold_from
    if given is None:
        return None
    places = [((_FIELD,), given)] if isinstance(given, str) else [((_FIELD, at), each) for at, each in enumerate(given)]
    chosen = [_read(job, reference, loc) for loc, reference in places]
    if request.task == "multilabel":
        request.threshold = _by_label(chosen, request.threshold)
    else:
        request.threshold = _only(chosen, request.threshold)
    return ChosenThresholds(each=chosen)


def _read(job: Job[EvaluationRequest], reference: str, loc: Loc) -> ChosenThreshold:
    run = job.run(reference, loc)
    name = f"Run {run.stored.id}"
    if not isinstance(run.request, ThresholdRequest):
        raise InvalidInput(f"{name} is of the kind {run.stored.kind}. Name a run from POST /v1/thresholds.", loc)
    result = run.result(ThresholdResult)
    if not result.found:
        raise InvalidInput(f"{name} found no threshold. {result.summary}", loc)
    if any(METRICS[metric].counts_abstentions for metric in result.metrics):
        message = f"{name} chose which rows to reject, and not which to call positive."
        raise InvalidInput(f"{message} Mark the rows in its band in `predictions`, and give `abstain_label`.", loc)
    if result.threshold is None:
        raise InvalidInput(f"{name} found it best to call nothing positive, so it has no threshold to apply.", loc)
    return ChosenThreshold(
        run=run.stored.id,
        loc=loc,
        threshold=result.threshold,
        # A run of an earlier release has its label only in its request.
        label=result.label or (None if run.request.label is None else name_of(run.request.label)),
        positive_label=result.positive_label,
        score_type=result.score_type,
        scores_hash=Provenance.model_validate_json(run.stored.provenance).hashes.get(SCORES),
    )


def _only(chosen: list[ChosenThreshold], given: object) -> float:
    first, *others = chosen
    if others:
        raise InvalidInput('Several threshold runs go with "task": "multilabel". Name one.', (_FIELD,))
    if first.label is not None:
        message = f"Run {first.run} chose the threshold of the label {shown(first.label)} of a multilabel run."
        raise InvalidInput(f'{message} Set "task": "multilabel", or give its number as `threshold`.', first.loc)
    if given not in (None, first.threshold):
        message = f"Run {first.run} has the threshold {formatting.threshold(first.threshold)}."
        raise InvalidInput(f"{message} Give either `threshold` or `threshold_from`.", ("threshold",))
    return first.threshold


def _by_label(chosen: list[ChosenThreshold], given: float | dict[str, float] | None) -> dict[str, float]:
    if not isinstance(given, dict | None):
        message = "Beside `threshold_from`, `threshold` is a map of the other labels to their thresholds."
        raise InvalidInput(message, ("threshold",))
    thresholds = dict(given or {})
    for each in chosen:
        if each.label is None:
            raise InvalidInput(
                f"Run {each.run} has no `label`, so its threshold is not for a multilabel task.", each.loc
            )
        if thresholds.setdefault(each.label, each.threshold) != each.threshold:
            raise InvalidInput(f"The label {shown(each.label)} has two thresholds. Remove one.", each.loc)
    return thresholds


def _check(chosen: ChosenThreshold, sample: AnySample) -> Iterator[Notice]:
    name = f"The threshold of run {chosen.run}"
    if not isinstance(sample, MultilabelSample):
        rows = sample
        if sample.scores is None:
            raise InvalidInput(f"{name} needs the positive class's score in every row.", chosen.loc)
    else:
        rows = sample.of_label(Classes(sample.classes).code(chosen.label, chosen.loc))
    if chosen.score_type is None:
        message = f"{name} was stored without its positive class and its type of score."
        yield Notice("threshold_unchecked", f"{message} Check that they are those of these rows.")
    elif chosen.score_type != sample.score_type:
        message = f"{name} is for {chosen.score_type} scores, and these are {sample.score_type} scores."
        raise InvalidInput(f"{message} If they are on one scale, set `score_type` to {chosen.score_type}.", chosen.loc)
    if chosen.scores_hash is not None and chosen.scores_hash == scores_hash(rows):
        message = f"{name} was chosen on these very scores, so the figures that depend on it are optimistic."
        yield Notice("threshold_chosen_on_these_rows", f"{message} Apply it to new rows.")
