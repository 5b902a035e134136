"""errorbar against real servers. `make test-peers` installs them and names this file; plain pytest passes it by."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest

from tests.servers import EXAMPLES, Server, environment, wait_until

PEERS = Path(os.environ["PEERS_FOLDER"])
CLASSES = ["benign", "malignant"]
NUMBERS, MIXED = ["radius", "texture", "concavity"], ["radius", "gappy", "band"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def environment_of(peer):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("MLFLOW_", "PYTHON"))}
    path = f"{PEERS / peer / 'bin'}{os.pathsep}{os.environ['PATH']}"
    return inherited | {"PATH": path, "MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}


@contextmanager
def serving(peer, folder, arguments, ready):
    log = folder / f"{httpx.URL(ready).port}.log"

    def is_up():
        assert process.poll() is None, log.read_text()
        with suppress(httpx.TransportError):
            return httpx.get(ready, trust_env=False).is_success

    with log.open("wb") as output:
        options = {"cwd": folder, "env": environment_of(peer), "stdout": output, "stderr": output}
        process = subprocess.Popen([peer, *map(str, arguments)], start_new_session=True, **options)
    try:
        wait_until(is_up, seconds=600, what=ready)
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def trained(peer, data, folder):
    """What scikit-learn, in the peer's environment, says of the models that it saved there."""
    script = Path(__file__).with_name("train.py")
    subprocess.run(["python", script, peer, data, folder], env=environment_of(peer), cwd=folder, check=True)
    return json.loads((folder / "expected.json").read_text())


@pytest.fixture(scope="module")
def origins():
    return {name: f"http://127.0.0.1:{free_port()}" for name in ("classes", "mixed", "mlserver", "tracking")}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Real measurements, with gaps made in one and text made of another."""
    table = pd.read_csv(EXAMPLES / "wdbc.csv")
    table["gappy"] = table["texture"].mask(table.index % 7 == 0)
    table["band"] = np.where(table["concavity"] > 0.1, "Très creux", "<0.1")
    table.to_csv(path := tmp_path_factory.mktemp("data") / "tumours.csv", index=False)
    return path


@pytest.fixture(scope="module")
def server(tmp_path_factory, origins):
    with Server(tmp_path_factory.mktemp("errorbar"), outbound_origins=",".join(origins.values())) as running:
        yield running


@pytest.fixture(scope="module")
def evaluate(server, data):
    body = {"dataset": server.api.upload(data), "labels": "label", "positive_label": "malignant"}

    def run(url, protocol, features, **options):
        model = {"url": url, "protocol": protocol, "classes": CLASSES, "features": features, **options}
        stored = server.api.post("/v1/models", json=model).raise_for_status().json()
        return server.api.ended(server.api.start("evaluations", {**body, "model": stored["id"]}))

    return run


def value(run, metric):
    assert run["status"] == "succeeded", run["error"]
    return pytest.approx(run["result"]["metrics"][metric]["value"], abs=1e-12)


@pytest.fixture(scope="module")
def mlflow_models(tmp_path_factory, data, origins):
    folder = tmp_path_factory.mktemp("mlflow")
    expected = trained("mlflow", data, folder)

    def serve(name):
        address = ["--host", "127.0.0.1", "--port", httpx.URL(origins[name]).port]
        arguments = ["models", "serve", "--model-uri", folder / name, "--env-manager", "local", *address]
        return serving("mlflow", folder, arguments, f"{origins[name]}/ping")

    with serve("classes"), serve("mixed"):
        yield expected


def test_mlflow_scores_named_columns_with_text_and_gaps(evaluate, origins, mlflow_models):
    run = evaluate(f"{origins['mixed']}/invocations", "mlflow", MIXED, batch_size=71)
    assert value(run, "roc_auc") == mlflow_models["mixed_auc"]
    assert run["result"]["model"]["latency"]["batches"] == 9  # the last is one row


@pytest.mark.parametrize("layout", ["matrix", None])
def test_mlflow_gives_classes_for_a_tensor_signature(evaluate, origins, mlflow_models, layout):
    run = evaluate(f"{origins['classes']}/invocations", "mlflow", NUMBERS, layout=layout)
    assert value(run, "accuracy") == mlflow_models["accuracy"]


def test_mlflows_own_refusal_reaches_the_run(evaluate, origins, mlflow_models):
    run = evaluate(f"{origins['mixed']}/invocations", "mlflow", NUMBERS)
    assert "missing inputs ['band']" in run["error"]["message"]


@pytest.fixture(scope="module")
def mlserver(tmp_path_factory, data, origins):
    folder = tmp_path_factory.mktemp("mlserver")
    expected = trained("mlserver", data, folder)
    ports = {"http_port": httpx.URL(origins["mlserver"]).port, "grpc_port": free_port(), "metrics_port": free_port()}
    (folder / "settings.json").write_text(json.dumps({"host": "127.0.0.1", "parallel_workers": 0, **ports}))
    with serving("mlserver", folder, ["start", folder], f"{origins['mlserver']}/v2/models/mixed/ready"):
        yield expected


@pytest.mark.parametrize(
    ("model", "features", "output", "metric", "expected"),
    [
        ("plain", NUMBERS, None, "accuracy", "accuracy"),
        ("plain", NUMBERS, "predict_proba", "roc_auc", "plain_auc"),
        ("declared", NUMBERS, "predict_proba", "roc_auc", "single_precision_auc"),
        ("mixed", MIXED, "predict_proba", "roc_auc", "mixed_auc"),
    ],
)
def test_mlserver_predicts(evaluate, origins, mlserver, model, features, output, metric, expected):
    url = f"{origins['mlserver']}/v2/models/{model}/infer"
    assert value(evaluate(url, "open_inference", features, output=output, batch_size=71), metric) == mlserver[expected]


def test_mlservers_metadata_and_refusals_reach_the_run(evaluate, origins, mlserver):
    def failure(model, features):
        return evaluate(f"{origins['mlserver']}/v2/models/{model}/infer", "open_inference", features)["error"][
            "message"
        ]

    assert "takes 3 features" in failure("declared", ["radius"])
    assert "Model absent not found" in failure("absent", NUMBERS)


@pytest.fixture(scope="module")
def tracking(tmp_path_factory, origins):
    folder, origin = tmp_path_factory.mktemp("tracking"), origins["tracking"]
    arguments = ["server", "--backend-store-uri", f"sqlite:///{folder}/mlflow.db", "--workers", 1]
    arguments += ["--host", "127.0.0.1", "--port", httpx.URL(origin).port]
    with (
        serving("mlflow", folder, arguments, f"{origin}/health"),
        httpx.Client(base_url=f"{origin}/api/2.0/mlflow", trust_env=False, timeout=120) as client,
    ):
        yield client


def test_a_tracking_server_keeps_what_is_exported(server, origins, tracking):
    slices = {"pay": ["<50k", ">50k", "..", "a/b", "é" * 300] * 24, "site": [f"s{row % 20}" for row in range(120)]}
    body = {"labels": [0, 0, 1] * 40, "scores": np.linspace(0.1, 0.9, 120).tolist(), "slices": slices}
    run = server.api.run("evaluations", {**body, "project": "tumours", "name": "first try", "tags": {"git sha": "f00"}})

    def export(*options):
        command = [sys.executable, "-m", "errorbar", "export", "mlflow", run["id"], *options]
        env = {name: value for name, value in environment(url=server.url).items() if not name.startswith("MLFLOW_")}
        env["MLFLOW_TRACKING_URI"] = origins["tracking"]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    def logged(*options):
        done = export(*options)
        assert done.returncode == 0, done.stderr
        return tracking.get("runs/get", params={"run_id": done.stdout.strip().rpartition("/")[2]}).json()["run"]

    first = logged("--all")
    metrics = {metric["key"]: metric["value"] for metric in first["data"]["metrics"]}
    auc = run["result"]["metrics"]["roc_auc"]
    assert [metrics[f"roc_auc{end}"] for end in ("", "_low", "_high")] == [auc["value"], auc["low"], auc["high"]]
    assert len(metrics) > 1000
    assert (first["info"]["status"], first["info"]["run_name"]) == ("FINISHED", "first try")
    assert {"key": "errorbar.tags.git sha", "value": "f00"} in first["data"]["tags"]

    run_id = first["info"]["run_id"]
    assert logged()["info"]["experiment_id"] == first["info"]["experiment_id"]
    assert logged("--into", run_id)["info"]["run_id"] == run_id
    history = tracking.get("metrics/get-history", params={"run_id": run_id, "metric_key": "roc_auc"}).json()
    assert len(history["metrics"]) == 1
    unknown = export("--into", "0" * 32)
    assert (unknown.returncode, "not found" in unknown.stderr) == (2, True)
