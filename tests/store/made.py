"""Runs put into a database through the ledger, with no worker."""

from sqlalchemy import func, select

from errorbar.schemas.base import Estimate, RunRequest
from errorbar.store import ids
from errorbar.workers.ledger import Ledger
from errorbar.workers.records import NewRun, RunOutput


def new_run(*, tasks=1, attachments=None, key=None, kind="evaluation", run_id=None, request="{}", **common):
    return NewRun(
        id=run_id or ids.new_id(),
        kind=kind,
        common=RunRequest(**common),
        request=request,
        state=None,
        warnings="[]",
        provenance="{}",
        attachments=attachments or {},
        specs=[str(number) for number in range(tasks)],
        queue="small",
        idempotency_key=key,
        fingerprint=key,
    )


def finished(result="{}", *, attachments=None, resources=(), **metrics):
    estimates = {name: Estimate(value=value) for name, value in metrics.items()}
    return RunOutput(result, "[]", "{}", estimates, None, attachments or {}, resources, "default", None)


def succeeded_run(database, metrics=None, **options):
    ledger = Ledger(database, 30)
    (offer,) = ledger.accept(new_run(**options))
    ledger.claim(offer)
    ledger.succeed(offer, finished(**(metrics or {})), 0)
    return offer.run_id


def count(database, table):
    with database.read() as connection:
        return connection.scalar(select(func.count()).select_from(table))
