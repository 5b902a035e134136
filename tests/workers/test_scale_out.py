"""Two replicas on PostgreSQL, with Celery workers behind Redis, each in a folder of its own."""

import time
from contextlib import ExitStack
from dataclasses import dataclass

import httpx
import psutil
import pytest

from errorbar.settings import Settings
from errorbar.workers.celery.broker import BrokerDispatcher
from errorbar.workers.records import Offer
from tests.servers import Server, Worker, wait_until
from tests.services import Postgres, Redis, free_port, installed
from tests.workers.jobs import ENDLESS, SEVERAL_TASKS, SMALL, big_children, evaluation, is_alive, under_way


@dataclass
class Cluster:
    postgres: Postgres
    redis: Redis
    settings: dict
    replicas: list
    start_worker: object

    @property
    def api(self):
        return self.replicas[0].api


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        postgres, redis = stack.enter_context(installed(Postgres)), stack.enter_context(installed(Redis))
        settings = {"database_url": postgres.new_database(), "broker_url": redis.url, "lease_seconds": 2, "workers": 1}

        def start_worker(*arguments, **more):
            return stack.enter_context(Worker(tmp_path_factory.mktemp("worker"), *arguments, **settings | more))

        replicas = [stack.enter_context(Server(tmp_path_factory.mktemp("api"), **settings)) for _ in range(2)]
        yield Cluster(postgres, redis, settings, replicas, start_worker)


def test_a_run_waits_for_a_worker_and_any_replica_answers_for_it(cluster, api):
    assert cluster.api.get("/readyz").status_code == 200
    run_id = cluster.api.start("evaluations", SMALL)
    cluster.redis.command("FLUSHALL")
    assert cluster.replicas[1].api.get(f"/v1/runs/{run_id}?wait=0.3").json()["status"] == "queued"
    with cluster.start_worker() as worker:
        assert cluster.replicas[1].api.ended(run_id)["result"] == api.run("evaluations", SMALL)["result"]
        assert cluster.replicas[0].children() == []
        children = worker.children()
        assert worker.terminate() == 0
    assert not any(map(is_alive, children))


def test_workers_that_are_killed_or_stopped_lose_nothing(cluster, undisturbed):
    run_id = cluster.api.start("evaluations", SEVERAL_TASKS)
    with cluster.start_worker("--queue", "big") as killed:
        under_way(cluster.api, run_id, done=1)
        orphans = killed.children()
        killed.process.kill()
        wait_until(lambda: not any(map(is_alive, orphans)), 30, "the children's exit")
    with cluster.start_worker("--queue", "big", drain_seconds=0) as stopped:
        wait_until(lambda: big_children(stopped))
        assert stopped.terminate() == 0
        assert "handed_back" in [event["outcome"] for event in stopped.events("task ended")]
    with cluster.start_worker("--queue", "big", workers=2):
        assert cluster.api.ended(run_id)["result"] == undisturbed


def test_a_worker_whose_task_ends_while_redis_is_down_goes_on_afterwards(cluster):
    run_ids = [cluster.api.start("evaluations", evaluation(20_000, 12_000, seed)) for seed in range(3)]
    with cluster.start_worker("--queue", "big") as worker:
        under_way(cluster.api, run_ids[0], done=1)
        time.sleep(0.3)  # for it to fetch the next offer, which it acknowledges only when it begins that task
        cluster.redis.stop()
        ended = len(worker.events("task ended"))
        wait_until(lambda: len(worker.events("task ended")) > ended)
        time.sleep(3)
        cluster.redis.start()
        for run_id in run_ids:
            assert cluster.api.get(f"/v1/runs/{run_id}?wait=90").json()["status"] == "succeeded"


def test_a_worker_is_ready_only_while_it_can_take_work(cluster):
    port = free_port()

    def says(status, words=""):
        answer = httpx.get(f"http://127.0.0.1:{port}/readyz", trust_env=False, timeout=60)
        return answer.status_code == status and words in answer.text

    with cluster.start_worker("--queue", "small", "--metrics-port", str(port)) as worker:
        worker.wait_for_event("worker started")
        for service, name in (cluster.redis, "broker"), (cluster.postgres, "database"):
            wait_until(lambda: says(200))
            service.stop()
            not_ready = says(503, name)
            service.start()
            assert not_ready
        # Redis still answers, but refuses to pop from a key that holds no list, and at that Celery gives up.
        cluster.redis.command("SET", "errorbar.small", "text")
        wait_until(lambda: says(503, "consumer keeps failing"), 60)
        cluster.redis.command("DEL", "errorbar.small")
        cluster.api.run("evaluations", SMALL)
        wait_until(lambda: says(200), 20)
        assert "errorbar_task_seconds" in httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text
        assert worker.terminate() == 0


def test_the_small_queues_process_is_started_again(cluster):
    with cluster.start_worker() as worker:
        wait_until(lambda: len(worker.events("worker started")) == 2)
        (small,) = [child for child in psutil.Process(worker.process.pid).children() if "small" in child.cmdline()]
        small.kill()
        assert cluster.api.post("/v1/evaluations?wait=60", json=SMALL).json()["status"] == "succeeded"
        assert worker.terminate() == 0


class TestWithAWorker:
    @pytest.fixture(scope="class", autouse=True)
    @staticmethod
    def worker(cluster):
        with cluster.start_worker() as running:
            yield running

    def test_a_task_delivered_again_does_nothing(self, cluster, worker):
        dispatcher = BrokerDispatcher(Settings(broker_url=cluster.redis.url))
        run_id = cluster.api.start("evaluations", SMALL)
        for _ in range(3):
            dispatcher.publish(Offer(run_id, 0, 0, "small"))
        run = cluster.api.ended(run_id)
        dispatcher.publish(Offer(run_id, 0, 0, "small"))
        cluster.api.run("evaluations", SMALL)
        dispatcher.celery.close()
        assert [event["run_id"] for event in worker.events("task ended")].count(run_id) == 1
        assert cluster.api.ended(run_id) == run

    def test_a_cancel_on_one_machine_stops_the_cpu_on_another(self, cluster, worker):
        run_id = cluster.api.start("evaluations", ENDLESS)
        (child,) = wait_until(lambda: big_children(worker))
        cluster.replicas[1].api.post(f"/v1/runs/{run_id}/cancel").raise_for_status()
        wait_until(lambda: not is_alive(child), 10, "the child's death")

    def test_runs_are_accepted_while_redis_is_down_and_end_when_it_is_back(self, cluster):
        cluster.redis.stop()
        not_ready = cluster.api.get("/readyz")
        run_id = cluster.api.start("evaluations", SMALL)
        cluster.redis.start()
        assert not_ready.status_code == 503
        assert "broker" in not_ready.json()["detail"]
        assert cluster.api.ended(run_id)["status"] == "succeeded"
        assert cluster.api.get("/readyz").status_code == 200

    def test_a_run_survives_a_restart_of_postgresql(self, cluster, undisturbed):
        run_id = cluster.api.start("evaluations", SEVERAL_TASKS)
        under_way(cluster.api, run_id, done=1)
        cluster.postgres.stop()
        not_ready, refused = cluster.api.get("/readyz"), cluster.api.post("/v1/evaluations", json=SMALL)
        alive = cluster.api.get("/healthz")
        cluster.postgres.start()
        assert (not_ready.status_code, refused.status_code, alive.status_code) == (503, 503, 200)
        assert "database" in not_ready.json()["detail"]
        assert "Retry-After" in refused.headers
        assert cluster.api.ended(run_id)["result"] == undisturbed
