"""Compiles the kernels by making small runs in a scratch database, so they get the very types that users' runs do."""

import json
import shutil
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np

from errorbar.errors import ErrorbarError
from errorbar.runs.catalogue import kind_named
from errorbar.runs.context import Context
from errorbar.service import intake
from errorbar.settings import Settings
from errorbar.stats.arrays import LONG
from errorbar.store.sql.database import Database
from errorbar.store.sql.migrate import migrate
from errorbar.workers import outputs, steps
from errorbar.workers.ledger import Ledger
from errorbar.workers.warm_up import cache_folder, mark_of_completion, turn_to_compile

_ROWS = 400


def compile_kernels() -> None:
    """Compile the kernels that are not cached yet."""
    if (folder := cache_folder()) is None:
        raise ErrorbarError("No folder can keep the compiled kernels. Set NUMBA_CACHE_DIR to one that can be written.")
    mark, scratch = mark_of_completion(folder), folder / "errorbar-warm-up"
    with turn_to_compile(folder):
        shutil.rmtree(scratch, ignore_errors=True)  # a warm-up that was stopped leaves it behind
        scratch.mkdir()
        with closing(Database(f"sqlite:///{scratch}/errorbar.db")) as database:
            migrate(database)
            rehearse(Context(Settings.model_construct(), database, kind_named))
        shutil.rmtree(scratch)
        mark.touch()


def rehearse(context: Context) -> None:
    """Make runs that call every kernel. Those that a newcomer would wait longest for come first."""
    random = np.random.default_rng(0)
    number, category = random.random(_ROWS), random.integers(4, size=_ROWS)
    labels = (number + category / 8 + random.random(_ROWS) / 2 > 1).astype(int).tolist()
    features = {"number": number.tolist(), "category": np.array(list("abcd"))[category].tolist()}
    for kind, request in _learning():
        _run(context, kind, {"labels": labels, "features": features} | request)
    bootstrap = {"intervals": {"method": "bootstrap", "replicates": 20}}
    scored = _run(context, "evaluation", {"labels": labels, "scores": features["number"]} | bootstrap)
    three = {"labels": (category % 3).tolist(), "scores": random.dirichlet([1] * 3, _ROWS).tolist()}
    _run(context, "evaluation", three | {"classes": [0, 1, 2]} | bootstrap)
    _run(context, "weak_slices", {"run": scored, "features": features})
    times = LONG // _ROWS + 1
    _run(context, "evaluation", {"labels": labels * times, "scores": features["number"] * times})
    long_table = {name: rows * (times // 3 + 1) for name, rows in three.items()}
    _run(context, "evaluation", long_table | {"classes": [0, 1, 2]})


def _learning() -> Iterator[tuple[str, dict[str, Any]]]:
    yield "tree", {"model": {"learner": "cart"}}
    yield "tree", {"model": {"learner": "c45"}}
    yield "feature_gain", {}
    curve = {"values": [2, 4], "method": {"type": "kfold", "folds": 2}}
    for learner, parameter in ("cart", "max_leaf_nodes"), ("c45", "max_depth"), ("knn", "n_neighbors"):
        yield "complexity_curve", {"model": {"learner": learner}, "parameter": parameter} | curve


def _run(context: Context, kind: str, request: dict[str, Any]) -> str:
    """Make a run, do all its tasks in this process, and return its id."""
    accepted = intake.accept(context, kind, json.dumps(request).encode(), None)
    ledger, offers = Ledger(context.database, context.settings.lease_seconds), list(accepted.offers)
    while offers:
        claim = ledger.claim(offers.pop())
        assert claim is not None
        offers += outputs.write(ledger, claim.offer, steps.perform(context, claim), 0)
    return accepted.run_id
