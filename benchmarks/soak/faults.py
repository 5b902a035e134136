"""Faults that each get a deployment of their own, in which nothing is killed, so that no restart can hide them.

Each sends the mixed runs around its fault, asserts what must hold meanwhile, and returns what it measured.
"""

import sqlite3
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import httpx

from benchmarks.soak.deployment import LEASE_SECONDS, Deployment, SetUp, Variant
from benchmarks.soak.workload import Workload
from tests.servers import EXAMPLES, Api, Process, wait_until
from tests.stand_in import DRIP, Reply
from tests.workers.jobs import LARGE_RESULT, SMALL, evaluation, under_way

_REFUSAL_SECONDS = 12
_GATE_RULES = [{"metric": "roc_auc", "better_by": 0}]


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    began = time.monotonic()
    return work(), time.monotonic() - began


def _succeeds(api: Api, run_id: str) -> None:
    run = api.ended(run_id)
    assert run["status"] == "succeeded", f"the {run['kind']} has {run['status']}: {run['error']}"


def _prune(deployment: Deployment, *arguments: str) -> None:
    with Process(deployment.folder, ["prune", *arguments], deployment.settings, deployment.wrapper) as command:
        assert command.process.wait() == 0, command.log


def _redis_down(deployment: Deployment, workload: Workload, runs: int) -> str:
    """Redis is down when a task ends, so the worker cannot acknowledge the offer that it had fetched ahead."""
    api, tasks_ended = deployment.api, partial(deployment.count, "task ended")
    big = [api.start("evaluations", evaluation(20_000, 12_000, seed)) for seed in range(3)]
    under_way(api, big[0], done=1)
    time.sleep(0.3)
    deployment.redis.stop()
    before = tasks_ended()
    wait_until(lambda: tasks_ended() > before)
    time.sleep(LEASE_SECONDS)
    before = tasks_ended()
    deployment.redis.start()
    _, seconds = _timed(lambda: wait_until(lambda: tasks_ended() > before, 5 * LEASE_SECONDS, "another task's end"))
    workload.send(runs)
    for run_id in big:
        _succeeds(api, run_id)
    return f"the next task ended {seconds:.1f} s after Redis was back"


def _log_full(deployment: Deployment, workload: Workload, runs: int) -> str:
    deployment.disk.fill()
    for accepted in workload.send(runs):
        deployment.api.ended(accepted.result())
    for _ in range(25):  # the log's last page still has room for some lines
        deployment.api.run("evaluations", SMALL)
    deployment.disk.free()
    deployment.api.run("evaluations", SMALL)
    return f"{deployment.server.wait_for_event('log lines lost')['count']} log lines lost"


def _slow_receiver(deployment: Deployment, workload: Workload, runs: int) -> str:
    api, receiver = deployment.api, deployment.receiver
    slow, fast = receiver.on("/slow", lambda _: DRIP), receiver.on("/fast", lambda _: Reply())
    for url in [slow] * 20 + [fast]:
        api.run("evaluations", SMALL | {"webhook": {"url": url, "secret": "s"}})
    _, delivery = _timed(lambda: wait_until(lambda: receiver.posts("/fast"), 5, "the other receiver's call"))
    for accepted in workload.send(runs):
        api.ended(accepted.result())
    events = partial(deployment.server.events, "webhook")
    wait_until(lambda: "TimeoutError" in [event["answer"] for event in events()], 30, "the deadline")
    _, shutdown = _timed(deployment.server.terminate)
    assert shutdown < 5, f"SIGTERM took {shutdown:.0f} s"
    deployment.server = deployment.start_api()
    return f"another receiver was called after {delivery:.1f} s, and SIGTERM took {shutdown:.1f} s"


def _disk_nearly_full(deployment: Deployment, workload: Workload, runs: int) -> str:
    api = deployment.api
    spare = api.run("evaluations", evaluation(20_000))["id"]
    # With the disk nearly full a deletion empties the write-ahead log, whose space a result could otherwise reuse.
    deployment.disk.fill()
    api.delete(f"/v1/runs/{api.run('evaluations', SMALL)['id']}").raise_for_status()
    deployment.disk.fill(leaving=200_000)
    run_id = api.start("evaluations", LARGE_RESULT)
    workload.send(runs)
    status = api.get(f"/v1/runs/{run_id}?wait={4 * LEASE_SECONDS}").json()["status"]
    assert status in ("queued", "running"), f"the run has {status}"
    api.delete(f"/v1/runs/{spare}").raise_for_status()
    _prune(deployment)
    deployment.disk.free()
    _succeeds(api, run_id)
    return "the run waited for four leases, and DELETE and prune worked"


def _named_runs_removed(deployment: Deployment, workload: Workload, runs: int) -> str:
    """Runs are deleted, and then pruned, while the comparison, gate and threshold that name them are queued."""
    api = deployment.api
    wdbc = {"dataset": api.upload(EXAMPLES / "wdbc.csv"), "labels": "label", "positive_label": "malignant"}
    for remove in "DELETE", "prune":
        a, b = (api.run("evaluations", wdbc | {"scores": name})["id"] for name in ("radius", "texture"))
        (worker,) = deployment.workers
        worker.terminate()
        queued = [
            api.start("comparisons", {"runs": [a, b]}),
            api.start("gates", {"run": a, "baseline": b, "rules": _GATE_RULES}),
            api.start("thresholds", {"run": a, "criterion": "youden"}),
        ]
        if remove == "prune":
            # The mixed runs name earlier ones, which an alias keeps.
            for number, run in enumerate(api.get("/v1/runs?status=succeeded&limit=500").json()["items"]):
                if run["id"] not in (a, b):
                    api.put(f"/v1/projects/default/aliases/kept-{number}", json={"run": run["id"]}).raise_for_status()
            _prune(deployment, "--older-than", "0")
        else:
            assert {api.delete(f"/v1/runs/{run_id}").status_code for run_id in (a, b)} <= {204, 409}
        deployment.workers = [deployment.start_worker()]
        for run_id in queued:
            _succeeds(api, run_id)
    workload.send(runs)
    return "all six runs that named them succeeded"


def _read_while_deleted(deployment: Deployment, workload: Workload, runs: int) -> str:
    api, statuses = deployment.api, Counter[int]()
    workload.send(runs)
    with ThreadPoolExecutor(3) as pool:
        for number in range(runs):
            run_id = api.run("evaluations", evaluation(seed=number))["id"]
            gate = {"run": run_id, "rules": [{"metric": "roc_auc", "at_least": 0.5}]}
            reads = [pool.submit(api.get, f"/v1/runs/{run_id}/{part}") for part in ("report", "predictions")]
            reads.append(pool.submit(api.post, "/v1/gates?wait=0", json=gate))
            time.sleep(number % 10 / 500)
            api.delete(f"/v1/runs/{run_id}")
            statuses.update(read.result().status_code for read in reads)
    seen = "the answers had the statuses " + ", ".join(f"{each} ({statuses[each]})" for each in sorted(statuses))
    assert set(statuses) <= {200, 201, 202, 404, 409, 422}, seen
    return seen


def _slowest_refusal(api: Api) -> float:
    """Return the longest wait for a 503, of a readiness check and a burst of new runs."""
    calls: list[Callable[[], httpx.Response]] = [partial(api.get, "/readyz", timeout=60)]
    calls += [partial(api.post, "/v1/evaluations?wait=0", json=SMALL, timeout=60)] * 50
    with ThreadPoolExecutor(len(calls)) as pool:
        answers, seconds = zip(*pool.map(_timed, calls), strict=True)
    assert {answer.status_code for answer in answers} == {503}
    assert max(seconds) < _REFUSAL_SECONDS, f"a 503 took {max(seconds):.0f} s"
    return max(seconds)


def _postgres_frozen(deployment: Deployment, workload: Workload, runs: int) -> str:
    wait(workload.send(runs)[: runs // 2])
    with deployment.postgres.frozen():
        return f"the slowest 503 took {_slowest_refusal(deployment.api):.1f} s"


def _sqlite_locked(deployment: Deployment, workload: Workload, runs: int) -> str:
    api = deployment.api
    predictions = f"/v1/runs/{api.run('evaluations', SMALL)['id']}/predictions"
    wait(workload.send(runs)[: runs // 2])
    with closing(sqlite3.connect(deployment.folder / "errorbar.db", 60)) as other, ThreadPoolExecutor(1) as pool:
        other.execute("BEGIN IMMEDIATE")
        refusal, reads = pool.submit(_slowest_refusal, api), []
        while not wait([refusal], 0.2).done:
            reads.append(_timed(lambda: api.get(predictions, timeout=60).raise_for_status())[1])
    return f"the slowest 503 took {refusal.result():.1f} s, and the slowest read {max(reads):.1f} s"


def _pooled(_: Deployment, workload: Workload, runs: int) -> str:
    workload.send(runs)
    return "every process shared three connections"


@dataclass(frozen=True)
class Fault:
    inject: Callable[[Deployment, Workload, int], str]
    set_up: SetUp
    variant: Variant = "plain"


FAULTS = {
    "redis-down": Fault(_redis_down, "scaled-out"),
    "log-full": Fault(_log_full, "embedded", "log on a small disk"),
    "slow-receiver": Fault(_slow_receiver, "embedded"),
    "disk-nearly-full": Fault(_disk_nearly_full, "embedded", "database on a small disk"),
    "named-runs-removed": Fault(_named_runs_removed, "scaled-out"),
    "read-while-deleted": Fault(_read_while_deleted, "embedded"),
    "postgres-frozen": Fault(_postgres_frozen, "scaled-out"),
    "sqlite-locked": Fault(_sqlite_locked, "embedded"),
    "pgbouncer": Fault(_pooled, "scaled-out", "pgbouncer"),
}
