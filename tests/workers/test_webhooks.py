import time
from contextlib import contextmanager

import pytest
from standardwebhooks import Webhook

from errorbar.settings import Settings
from errorbar.store.sql import tables
from errorbar.workers import webhooks
from errorbar.workers.webhooks import CALLS_PER_URL, WebhookSender
from tests.servers import wait_until
from tests.stand_in import DRIP, Reply, StandIn
from tests.store.made import count, succeeded_run
from tests.workers.jobs import SMALL

SECRET = "whsec_c2l4dGVlbiBieXRlcyBhbmQgZWlnaHQh"


@contextmanager
def receiver(*statuses):
    """Answers with these statuses in turn, and then with 200. Yields its origin and the calls that it gets."""
    answers = iter(statuses)
    with StandIn() as stand_in:
        stand_in.on("/hook", lambda _: Reply(status=next(answers, 200), headers={"Location": "/elsewhere"}))
        yield stand_in.origin, stand_in.calls


def test_a_webhook_is_signed_retried_and_outlives_a_restart(start_server):
    with receiver(307) as (origin, calls):
        server = start_server(workers=0, outbound_origins=origin)
        run_id = server.api.start("evaluations", SMALL | {"webhook": {"url": f"{origin}/hook", "secret": SECRET}})
        assert SECRET not in server.api.get(f"/v1/runs/{run_id}").text
        bad_key = server.api.refused("evaluations", SMALL | {"webhook": {"url": origin, "secret": "whsec_!"}})
        assert bad_key["errors"][0]["loc"] == ["body", "webhook", "secret"]
        server.kill()
        assert calls == []

        server = start_server(outbound_origins=origin)
        wait_until(lambda: "delivered" in [event["outcome"] for event in server.events("webhook")])
    assert [call.path for call in calls] == ["/hook", "/hook"]
    assert len({call.headers["webhook-id"] for call in calls}) == 1
    for call in calls:
        event = Webhook(SECRET).verify(call.body, call.headers)
        assert (event["type"], event["data"]["id"]) == ("run.succeeded", run_id)
    assert SECRET not in server.log


def test_an_origin_that_is_not_listed_is_refused(api):
    with receiver() as (origin, calls):
        problem = api.refused("evaluations", SMALL | {"webhook": {"url": origin, "secret": "s"}})
    assert "ERRORBAR_OUTBOUND_ORIGINS" in problem["detail"]
    assert calls == []


@contextmanager
def sending(database, **settings):
    sender = WebhookSender(Settings(**settings), database)
    sender.start()
    try:
        yield
    finally:
        sender.stop()


def pending(database):
    with database.read() as connection:
        return connection.execute(tables.webhooks.select()).one()


def test_an_origin_that_has_left_the_list_is_not_called(database):
    with receiver() as (origin, calls):
        succeeded_run(database, webhook={"url": origin, "secret": "s"})
        with sending(database):
            wait_until(lambda: pending(database).attempts)
    assert calls == []


@pytest.mark.parametrize("status", [204, 410])
def test_two_replicas_deliver_once_and_then_forget_the_secret(database, status):
    with receiver(status) as (origin, calls):
        succeeded_run(database, webhook={"url": f"{origin}/hook", "secret": "plain text"})
        with sending(database, outbound_origins=origin), sending(database, outbound_origins=origin):
            wait_until(lambda: count(database, tables.webhooks) == 0)
    (call,) = calls
    assert Webhook(b"plain text").verify(call.body, call.headers) == call.json


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
class TestDifficultReceivers:
    @pytest.mark.parametrize(("asked", "waited"), [("600", 600), ("9" * 20, 86_400)])
    def test_retry_after_is_honoured_for_up_to_a_day(self, database, asked, waited):
        with StandIn() as peer:
            url = peer.on("/hook", lambda _: Reply(status=429, headers={"Retry-After": asked}))
            succeeded_run(database, webhook={"url": url, "secret": "s"})
            with sending(database, outbound_origins=peer.origin):
                wait_until(lambda: pending(database).due_at > time.time() + 400, 20)
        assert pending(database).due_at - time.time() == pytest.approx(waited, abs=60)

    def test_a_call_has_one_deadline_however_the_bytes_arrive(self, database, monkeypatch):
        monkeypatch.setattr(webhooks, "DEADLINE_SECONDS", 0.5)
        with StandIn() as peer:
            succeeded_run(database, webhook={"url": peer.on("/slow", lambda _: DRIP), "secret": "s"})
            with sending(database, outbound_origins=peer.origin, lease_seconds=600):
                wait_until(lambda: peer.calls and pending(database).due_at < time.time() + 300, 20, "the call's end")

    def test_a_slow_receiver_holds_up_neither_the_others_nor_a_shutdown(self, database, monkeypatch):
        monkeypatch.setattr(webhooks, "DEADLINE_SECONDS", 60)
        with StandIn() as peer:
            for _ in range(40):
                succeeded_run(database, webhook={"url": peer.on("/slow", lambda _: DRIP), "secret": "s"})
            with sending(database, outbound_origins=peer.origin):
                wait_until(lambda: len(peer.calls) == CALLS_PER_URL, 20)
                succeeded_run(database, webhook={"url": peer.on("/fast", lambda _: Reply()), "secret": "s"})
                wait_until(lambda: count(database, tables.webhooks) == 40, 20, "the other delivery")
        assert len(peer.posts("/slow")) == CALLS_PER_URL
        # Had the shutdown waited for their deadline, the calls would be due again a second later.
        with database.read() as connection:
            called = connection.execute(tables.webhooks.select().where(tables.webhooks.c.attempts > 0)).all()
        assert min(hook.due_at for hook in called) > time.time() + 5
