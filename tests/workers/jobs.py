"""Requests whose size suits a test of the workers, and ways to watch them."""

import numpy as np
import psutil

from tests.servers import wait_until


def evaluation(rows=200, replicates=0, seed=0):
    generator = np.random.default_rng(seed)
    labels = generator.integers(0, 2, rows)
    scores = 1 / (1 + np.exp(-generator.normal(labels - 0.5)))
    intervals = {"intervals": {"method": "bootstrap", "replicates": replicates}} if replicates else {}
    return {"labels": labels.tolist(), "scores": scores.tolist(), **intervals}


SMALL = evaluation()
SEVERAL_TASKS = evaluation(20_000, 30_000)
"""A few seconds of work."""
ENDLESS = evaluation(200_000, 100_000)
"""Twenty seconds or more, which no test waits out."""
LARGE_RESULT = {"labels": [*range(700)] * 2, "predictions": [*range(700), *reversed(range(700))]}
"""A small request whose result, with its confusion matrix, takes about a megabyte."""


def under_way(api, run_id, done=0):
    """Wait until the run is running, with at least so many tasks done."""

    def reached():
        run = api.get(f"/v1/runs/{run_id}").raise_for_status().json()
        assert run["status"] in ("queued", "running"), f"it has already {run['status']}"
        return run["status"] == "running" and run["progress"]["done"] >= done

    wait_until(reached)


def big_children(process):
    """They are the ones that give way."""
    own = psutil.Process(process.process.pid).nice()
    return [child for child in process.children() if is_alive(child) and _niceness(child) > own]


def _niceness(child):
    try:
        return child.nice()
    except psutil.NoSuchProcess:
        return -99


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def is_bootstrapping(child):
    """Of the jobs here, only a task that resamples loads numba."""
    try:
        return any("numba" in region.path for region in child.memory_maps())
    except psutil.NoSuchProcess:
        return False


def kill_all(processes):
    for process in processes:
        if is_alive(process):
            process.kill()
