"""A task's work, as done in a child process. It reads the store and writes nothing: that is left to the ledger."""

import io
import json
from functools import lru_cache
from typing import Any

import numpy as np

from errorbar.notices import dump_notices, load_notices
from errorbar.runs.catalogue import kind_named
from errorbar.runs.context import Context
from errorbar.runs.job import Job
from errorbar.runs.kind import Outcome, Part
from errorbar.schemas.runs import Provenance
from errorbar.store import blobs, listing, run_copies
from errorbar.workers.provenance import versions
from errorbar.workers.records import COMBINE, PART, Claim, RunOutput


@lru_cache(maxsize=1)
def _job(context: Context, run_id: str) -> Job[Any]:
    """Load the run's job and keep it: the next task is likely to be of the same run, and finds what the job has
    prepared.
    """
    return Job.load(context, run_id)


def _pack(part: Part) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **part)
    return buffer.getvalue()


def _parts(job: Job[Any], count: int) -> list[Part]:
    attached = blobs.attached_to(job.context.database, job.stored.id)
    return [dict(np.load(io.BytesIO(job.context.blob(attached[f"{PART}{number}"])))) for number in range(count)]


def _finished(job: Job[Any], outcome: Outcome) -> RunOutput:
    hashes = Provenance.model_validate_json(job.stored.provenance).hashes
    return RunOutput(
        result=outcome.result if isinstance(outcome.result, str) else outcome.result.model_dump_json(),
        warnings=dump_notices([*load_notices(job.stored.warnings), *outcome.warnings]),
        provenance=Provenance(hashes={**hashes, **outcome.hashes}, versions=versions()).model_dump_json(),
        metrics=listing.indexed(outcome.metrics, outcome.primary_metric),
        verdict=outcome.verdict,
        attachments=outcome.attachments,
        resources=outcome.resources,
        project=job.stored.head.project,
        created_by=job.stored.head.created_by,
        holds_copies=any(name.startswith(run_copies.PREFIX) for name in job.attachments),
    )


def perform(context: Context, claim: Claim) -> bytes | RunOutput:
    """Compute a task, and return its packed part, or the run's result if this task ends it."""
    job = _job(context, claim.offer.run_id)
    kind = kind_named(job.stored.kind)
    if claim.offer.number == COMBINE:
        parts = _parts(job, claim.tasks_in_run - 1)
    else:
        parts = [kind.compute(job, json.loads(claim.spec))]
        if claim.tasks_in_run > 1:
            return _pack(parts[0])
    _job.cache_clear()
    if job.stored.monitor is None:
        return _finished(job, kind.combine(job, parts))
    from errorbar.monitors.judging import judge_window

    return _finished(job, judge_window(job))


def warm_up(context: Context) -> None:
    """Load what the commonest run needs before the first one arrives."""
    kind_named("evaluation").warm_up()
