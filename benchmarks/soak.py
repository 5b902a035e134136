"""`make soak`: mixed runs under random kills, on both set-ups. Each must end once, with the undisturbed numbers."""

import argparse
import random
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import psutil

from tests.servers import EXAMPLES, Api, Process, Server, Worker
from tests.services import Postgres, Redis, free_port
from tests.workers.jobs import evaluation

Request = tuple[str, dict[str, Any]]
LEASE_SECONDS = 3


def requests(api: Api) -> list[Request]:
    """The mix, with the stored data and runs that it needs."""
    wine = {"dataset": api.upload(EXAMPLES / "wine.csv"), "labels": "label", "exclude": ["fold"]}
    wdbc = {"dataset": api.upload(EXAMPLES / "wdbc.csv"), "labels": "label", "positive_label": "malignant"}
    a, b = (api.run("evaluations", wdbc | {"scores": name})["id"] for name in ("radius", "texture"))
    return [
        *[("evaluations", evaluation(500, seed=seed)) for seed in range(8)],
        ("evaluations", evaluation(2000, replicates=2000)),
        ("evaluations", evaluation(20_000, replicates=12_000)),
        ("resamplings", wine | {"model": {"learner": "lda"}, "method": {"type": "kfold", "repeats": 3}}),
        ("resamplings", wine | {"model": {"learner": "cart"}, "method": {"type": "bootstrap", "replicates": 100}}),
        ("trees", wine | {"model": {"learner": "c45"}}),
        ("comparisons", {"runs": [a, b], "metrics": ["roc_auc", "average_precision"]}),
        ("gates", {"run": a, "baseline": b, "rules": [{"metric": "roc_auc", "better_by": 0}]}),
        ("thresholds", {"run": a, "criterion": "youden"}),
    ]


def numbers(run: dict[str, Any]) -> dict[str, Any] | None:
    """The result without the id of the model that each tree run stores."""
    return run["result"] and {name: value for name, value in run["result"].items() if name != "model"}


class Deployment:
    """The processes of one set-up, and the ways to hurt them."""

    def __init__(self, stack: ExitStack, folder: Path, *, scaled_out: bool) -> None:
        self._stack, self._folder, self._port = stack, folder, free_port()
        self._settings: dict[str, Any] = {"lease_seconds": LEASE_SECONDS}
        self.faults: dict[str, Callable[[], None]] = {
            "a child": self._kill_child,
            "the API": self._kill_api,
            "everything": self._kill_everything,
        }
        self._workers: list[Worker] = []
        self.processes: list[Process] = []
        if scaled_out:
            postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
            self._settings |= {"database_url": postgres.new_database(), "broker_url": redis.url, "workers": 1}
            self._workers = [self._start_worker(), self._start_worker()]
            self.faults |= {
                "a worker": self._kill_worker,
                "PostgreSQL": lambda: (postgres.stop(), postgres.start()),
                "Redis": lambda: (redis.stop(), redis.start()),
            }
        self.server = self._start_api()

    def _started(self, process: Any) -> Any:
        self.processes.append(self._stack.enter_context(process))
        return process

    def _start_api(self) -> Server:
        return self._started(Server(self._folder, port=self._port, **self._settings))

    def _start_worker(self) -> Worker:
        worker = self._started(Worker(self._folder, **self._settings))
        worker.wait_for_event("worker started")
        return worker

    def _kill_child(self) -> None:
        children = [child for process in (self.server, *self._workers) for child in process.children()]
        with suppress(psutil.NoSuchProcess):
            random.choice(children).kill()

    def _kill_api(self) -> None:
        self.server.process.kill()
        self.server.process.wait()
        self.server = self._start_api()

    def _kill_worker(self) -> None:
        self._workers.pop(0).process.kill()
        self._workers.append(self._start_worker())

    def _kill_everything(self) -> None:
        for process in (self.server, *self._workers):
            process.kill()
        self._workers = [self._start_worker() for _ in self._workers]
        self.server = self._start_api()


def submit(api: Api, number: int, request: Request) -> str:
    """As a careful client does: again with the same key until the run is accepted."""
    collection, body = request
    for _ in range(1200):
        with suppress(httpx.TransportError):
            response = api.post(
                f"/v1/{collection}?wait=0", json=body | {"project": "soak"}, headers={"Idempotency-Key": str(number)}
            )
            if response.status_code not in (429, 503):
                return response.raise_for_status().json()["id"]
        time.sleep(0.1)
    raise TimeoutError(f"run {number} was never accepted")


def listed(api: Api) -> list[str]:
    found, query = [], {"project": "soak", "limit": 500}
    while True:
        page = api.get("/v1/runs", params=query).raise_for_status().json()
        found += [item["id"] for item in page["items"]]
        if page["next_cursor"] is None:
            return found
        query["cursor"] = page["next_cursor"]


def soak(count: int, kills: int, *, scaled_out: bool) -> bool:
    with ExitStack() as stack:
        deployment = Deployment(stack, Path(stack.enter_context(TemporaryDirectory())), scaled_out=scaled_out)
        api = stack.enter_context(Api(deployment.server.url))
        mix = requests(api)
        undisturbed = [numbers(api.run(*request)) for request in mix]
        chosen = [random.randrange(len(mix)) for _ in range(count)]
        began, faults, accepted = time.monotonic(), Counter[str](), []
        with ThreadPoolExecutor(4) as pool:
            for kill in range(kills):
                batch = range(count * kill // kills, count * (kill + 1) // kills)
                sent = len(accepted)
                accepted += [pool.submit(submit, api, number, mix[chosen[number]]) for number in batch]
                # Strike while the batch is on its way in, or soon after, when it is being worked on.
                random.choice(accepted[sent:]).result()
                time.sleep(random.choice([0, 0.5, 2]) * random.random())
                fault = random.choice(list(deployment.faults))
                deployment.faults[fault]()
                faults[fault] += 1
        run_ids = [future.result() for future in accepted]
        runs = [api.ended(run_id) for run_id in run_ids]
        wrong = [run for run, index in zip(runs, chosen, strict=True) if numbers(run) != undisturbed[index]]
        miscounted = [run for run in runs if run["progress"]["done"] != run["progress"]["total"]]
        extra = len(set(listed(api)) ^ set(run_ids))
        trees = 1 + sum(run["kind"] == "tree" for run in runs)
        extra_models = len(api.get("/v1/models?limit=500").json()["items"]) - min(trees, 500)
        expired = sum(len(process.events("lease expired")) for process in deployment.processes)
        bugs = sum(len(process.events("unexpected error")) for process in deployment.processes)
        print(f"{'PostgreSQL and Celery' if scaled_out else 'SQLite'}: {len(set(run_ids)):,} runs", end=" ")
        print(f"in {time.monotonic() - began:.0f} s; killed {dict(faults)}; {expired} leases expired.")
        print(f"  Failed or with other numbers: {len(wrong)}. Tasks miscounted: {len(miscounted)}.", end=" ")
        print(f"Runs lost or doubled: {extra}. Models lost or doubled: {extra_models}. Unexpected errors: {bugs}.")
        for run in wrong[:5]:
            print(f"  {run['kind']} {run['status']}: {run['error']}")
        return not (wrong or miscounted or extra or extra_models or bugs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--only", choices=["embedded", "scaled-out"])
    options = parser.parse_args()
    random.seed(0)
    set_ups = [options.only] if options.only else ["embedded", "scaled-out"]
    held = [soak(options.runs, options.kills, scaled_out=set_up == "scaled-out") for set_up in set_ups]
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
