"""A new installation compiles its kernels in the background, once, and works where it cannot keep them."""

import subprocess
import sys

import psutil
import pytest

from errorbar.stats.arrays import LONG
from errorbar.workers import warm_up
from tests.servers import Server, environment, wait_until
from tests.workers.jobs import SMALL


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.slow
def test_a_first_start_compiles_at_the_lowest_priority_and_stops_with_the_server(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(folder := tmp_path / "kernels"))
    with Server(tmp_path, warm_up=True) as server:
        compiler = psutil.Process(server.wait_for_event("compiling kernels")["pid"])
        assert compiler.nice() == 19
        assert server.api.run("evaluations", SMALL)["result"]["n"] == 200
        server.terminate()
        wait_until(lambda: has_ended(compiler), what="the end of the warm-up")
    assert not warm_up.mark_of_completion(folder).exists()


def test_nothing_is_started_once_the_kernels_are_compiled(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(warm_up, "_DELAY_SECONDS", 0)
    monkeypatch.setattr(subprocess, "Popen", lambda *_, **__: pytest.fail("The warm-up was started."))
    warm_up.mark_of_completion(tmp_path).touch()
    warm_up._warm_up()


def test_another_processor_needs_kernels_of_its_own(tmp_path, monkeypatch):
    here = warm_up.mark_of_completion(tmp_path)
    monkeypatch.setattr(warm_up, "_processor", lambda: "another")
    assert warm_up.mark_of_completion(tmp_path) != here


def test_a_read_only_installation_uses_the_users_cache_or_none(tmp_path, monkeypatch):
    # No folder can be made under a file, whoever asks.
    (blocked := tmp_path / "file").touch()
    monkeypatch.setattr(warm_up, "_PACKAGE", blocked)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(blocked / "kernels"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert warm_up.cache_folder() == tmp_path / "numba"
    monkeypatch.setenv("XDG_CACHE_HOME", str(blocked))
    assert warm_up.cache_folder() is None


def test_a_kernel_works_where_it_cannot_be_cached(tmp_path):
    (blocked := tmp_path / "__pycache__").touch()
    source = "from errorbar.stats.compiled import kernel\n@kernel\ndef twice(x):\n    return 2 * x\nprint(twice(21))"
    (tmp_path / "uncached.py").write_text(source)
    variables = environment() | {"NUMBA_CACHE_DIR": str(blocked), "XDG_CACHE_HOME": str(blocked)}
    assert subprocess.check_output([sys.executable, tmp_path / "uncached.py"], env=variables, text=True) == "42\n"


@pytest.mark.slow
def test_after_a_warm_up_no_run_compiles_anything(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(folder := tmp_path / "kernels"))
    subprocess.run([sys.executable, "-m", "errorbar", "warm-up"], env=environment(max_rows=5), check=True)
    assert warm_up.mark_of_completion(folder).exists()
    compiled = set(folder.rglob("*.nbc"))
    rows = "".join(f"{n % 3},{n * 7 % 11 or ''},{'xyzw'[n % 4]},{n % 5 + 1},{n % 2},{n / 301}\n" for n in range(300))
    with Server(tmp_path) as server:
        dataset = {"dataset": server.api.upload(f"y,number,kind,weight,two,score\n{rows}".encode())}
        learning = dataset | {"labels": "y", "features": ["number", "kind"]}
        for learner, extra in ("cart", {"weights": "weight"}), ("c45", {}), ("id3", {"features": ["kind"]}):
            for collection in "trees", "resamplings":
                server.api.run(collection, learning | extra | {"model": {"learner": learner}})
        server.api.run("feature-gains", learning)
        for learner, parameter in ("cart", "max_depth"), ("knn", "n_neighbors"):
            curve = {"model": {"learner": learner}, "parameter": parameter, "values": [1, 3]}
            server.api.run("complexity-curves", learning | curve | {"method": {"type": "holdout"}})
        scored = dataset | {"labels": "two", "scores": "score", "intervals": {"method": "bootstrap"}}
        run = server.api.run("evaluations", scored)
        server.api.run("evaluations", scored | {"weights": "weight", "groups": "kind"})
        server.api.run("weak-slices", {"run": run["id"]})
        many = "".join(f"{n % 2},{n % 97 / 97},{1 - n % 97 / 97},{n % 13 - 6}\n" for n in range(LONG))
        long = {"dataset": server.api.upload(f"y,p,q,margin\n{many}".encode()), "labels": "y"}
        for scores in {"scores": "p"}, {"scores": "margin", "score_type": "logit"}:
            server.api.run("evaluations", long | scores)
        three = {"scores": {"0": "p", "1": "q", "2": "margin"}, "classes": [0, 1, 2], "score_type": "logit"}
        server.api.run("evaluations", long | three)
    assert compiled
    assert set(folder.rglob("*.nbc")) == compiled
