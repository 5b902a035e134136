"""What PostgreSQL and Celery add to small runs, with every part on this one machine."""

import json
from functools import partial
from urllib.parse import urlsplit

from benchmarks.speed.evaluation_throughput import CLIENTS, REQUESTS, ROUNDS, ROWS, rounds
from tests.servers import Worker
from tests.services import Postgres, Redis
from tests.workers.jobs import evaluation


def measure(bench):
    embedded_one, embedded_many, expected = _times(bench, bench.server)
    with (
        Postgres() as postgres,
        Redis() as redis,
        bench.start_server(database_url=postgres.new_database(), broker_url=redis.url) as server,
        Worker(server.folder, **server.settings) as worker,
    ):
        worker.wait_for_event("worker started")
        one, many, results = _times(bench, server)
    assert results == expected
    bench.beside(f"On PostgreSQL and Celery, one inline request of {ROWS:,} rows", one, "embedded", embedded_one)
    bench.beside(f"The same, {REQUESTS} from {CLIENTS} clients", many, "embedded", embedded_many)


def _times(bench, server):
    many, answers = bench.seconds(rounds(urlsplit(server.url).port), repeats=ROUNDS)
    one, _ = bench.seconds(partial(server.api.run, "evaluations", evaluation(ROWS)), repeats=30)
    return one, many, [json.loads(answer)["result"] for answer in answers]
