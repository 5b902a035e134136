"""errorbar against real servers. `make test-peers` installs them and names this file; plain pytest passes it by."""

import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import psutil
import pytest

from tests.servers import EXAMPLES, Server, environment, wait_until

PEERS = Path(os.environ["PEERS_FOLDER"])
CLASSES = ["benign", "malignant"]
NUMBERS, MIXED = ["radius", "texture", "concavity"], ["radius", "gappy", "band"]
GAPPY, CODED = ["radius", "gappy", "concavity"], ["radius", "postcode"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def environment_of(peer):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("MLFLOW_", "PYTHON"))}
    path = f"{PEERS / peer / 'bin'}{os.pathsep}{os.environ['PATH']}"
    return inherited | {"PATH": path, "MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}


@contextmanager
def serving(peer, folder, arguments, ready, program=None):
    log = folder / f"{httpx.URL(ready).port}.log"

    def is_up():
        assert process.poll() is None, log.read_text()
        with suppress(httpx.TransportError):
            return httpx.get(ready, trust_env=False).is_success

    with log.open("wb") as output:
        options = {"cwd": folder, "env": environment_of(peer), "stdout": output, "stderr": output}
        process = subprocess.Popen([program or peer, *map(str, arguments)], start_new_session=True, **options)
    try:
        wait_until(is_up, seconds=600, what=ready)
        yield
    finally:
        # Triton leaves its parent's process group, so the descendants are ended one by one.
        family = [psutil.Process(process.pid)] if process.poll() is None else []
        for each in family + [child for parent in family for child in parent.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()


def trained(peer, data, folder):
    """What scikit-learn, in the peer's environment, says of the models that it saved there."""
    script = Path(__file__).with_name("train.py")
    subprocess.run(["python", script, peer, data, folder], env=environment_of(peer), cwd=folder, check=True)
    return json.loads((folder / "expected.json").read_text())


@pytest.fixture(scope="module")
def origins():
    names = ("classes", "mixed", "coded", "mlserver", "kserve", "triton", "tracking")
    return {name: f"http://127.0.0.1:{free_port()}" for name in names}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Real measurements, with gaps made in one and text made of another."""
    table = pd.read_csv(EXAMPLES / "wdbc.csv")
    table["gappy"] = table["texture"].mask(table.index % 7 == 0)
    table["band"] = np.where(table["concavity"] > 0.1, "Très creux", "<0.1")
    table["postcode"] = 75001 + (table["texture"] // 4).astype(int)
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

    with serve("classes"), serve("mixed"), serve("coded"):
        yield expected


def test_mlflow_scores_named_columns_with_text_and_gaps(evaluate, origins, mlflow_models):
    run = evaluate(f"{origins['mixed']}/invocations", "mlflow", MIXED, batch_size=71)
    assert value(run, "roc_auc") == mlflow_models["mixed_auc"]
    assert run["result"]["model"]["latency"]["batches"] == 9  # the last is one row


@pytest.mark.parametrize("layout", ["matrix", None])
def test_mlflow_gives_classes_for_a_tensor_signature(evaluate, origins, mlflow_models, layout):
    run = evaluate(f"{origins['classes']}/invocations", "mlflow", NUMBERS, layout=layout)
    assert value(run, "accuracy") == mlflow_models["accuracy"]


def test_mlflow_needs_digit_categories_as_text_and_the_run_says_so(evaluate, origins, mlflow_models):
    url = f"{origins['coded']}/invocations"
    as_numbers, as_text = evaluate(url, "mlflow", CODED), evaluate(url, "mlflow", CODED, text_features=["postcode"])
    assert value(as_numbers, "roc_auc") != mlflow_models["coded_auc"]
    assert "text_features" in str(as_numbers["warnings"])
    assert value(as_text, "roc_auc") == mlflow_models["coded_auc"]
    assert "text_features" not in str(as_text["warnings"])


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
        ("gappy", GAPPY, "predict_proba", "roc_auc", "gappy_auc"),
        ("declared", GAPPY, "predict_proba", "roc_auc", "single_precision_auc"),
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


@contextmanager
def scripted(peer, folder, data, origin):
    """A server that is started by a script in this folder."""
    expected = trained(peer, data, folder)
    arguments = [Path(__file__).with_name(f"serve_{peer}.py"), folder, httpx.URL(origin).port]
    with serving(peer, folder, arguments, f"{origin}/v2/models/gappy/ready", program="python"):
        yield expected


@pytest.fixture(scope="module")
def kserve(tmp_path_factory, data, origins):
    with scripted("kserve", tmp_path_factory.mktemp("kserve"), data, origins["kserve"]) as expected:
        yield expected


@pytest.mark.parametrize(
    ("model", "features", "options"),
    [
        ("plain", NUMBERS, {}),
        ("gappy", GAPPY, {}),
        ("mixed", MIXED, {}),
        ("coded", CODED, {"text_features": ["postcode"]}),
        ("words", ["band"], {"layout": "matrix"}),
    ],
)
def test_kserve_predicts_over_its_own_first_protocol(evaluate, origins, kserve, model, features, options):
    run = evaluate(f"{origins['kserve']}/v1/models/{model}:predict", "kserve_v1", features, batch_size=71, **options)
    assert value(run, "roc_auc") == kserve[f"{model}_auc"]


@pytest.mark.parametrize(("model", "features"), [("gappy", GAPPY), ("mixed", MIXED)])
def test_kserve_predicts_over_open_inference_and_refuses_tensorflows_form(evaluate, origins, kserve, model, features):
    run = evaluate(f"{origins['kserve']}/v2/models/{model}/infer", "open_inference", features)
    assert value(run, "roc_auc") == kserve[f"{model}_auc"]
    refused = evaluate(f"{origins['kserve']}/v1/models/{model}:predict", "tf_serving", features)
    assert "kserve_v1" in refused["error"]["message"]


def test_triton_takes_missing_numbers(tmp_path, evaluate, origins, data):
    url = f"{origins['triton']}/v2/models/gappy/infer"
    with scripted("triton", tmp_path, data, origins["triton"]) as expected:
        assert (
            value(evaluate(url, "open_inference", GAPPY, batch_size=71), "roc_auc") == expected["single_precision_auc"]
        )
        null = {"name": "measurements", "datatype": "FP32", "shape": [1, 3], "data": [1, None, 1]}
        assert httpx.post(url, json={"inputs": [null]}, trust_env=False).is_error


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

    def export(*options, run=run, **variables):
        command = [sys.executable, "-m", "errorbar", "export", "mlflow", run["id"], *options]
        env = {name: value for name, value in environment(url=server.url).items() if not name.startswith("MLFLOW_")}
        env["MLFLOW_TRACKING_URI"] = origins["tracking"]
        return subprocess.run(command, env=env | variables, capture_output=True, text=True)

    def logged(*options, **others):
        done = export(*options, **others)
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

    later = server.api.run("evaluations", {"labels": [0, 1, 1], "predictions": [0, 1, 0]})
    trained_at = {"run_id": run_id, "key": "accuracy", "value": 0.99, "timestamp": 4 * 10**12, "step": 30}
    tracking.post("runs/log-metric", json=trained_at).raise_for_status()
    tracking.post("runs/log-metric", json={**trained_at, "key": "loss"}).raise_for_status()
    for each in (later, later, run):
        data = logged("--into", run_id, run=each)["data"]
        shown, tags = ({item["key"]: item["value"] for item in data[part]} for part in ("metrics", "tags"))
        figures = each["result"]["metrics"]
        assert (tags["errorbar.run_id"], shown["accuracy"]) == (each["id"], figures["accuracy"]["value"])
        assert shown["log_loss"] == (figures["log_loss"]["value"] if each is run else "NaN")
        assert (tags["errorbar.tags.git sha"], shown["loss"]) == ("f00" if each is run else "", 0.99)

    experiment = tracking.post("experiments/create", json={"name": "by id"}).json()["experiment_id"]
    assert logged(MLFLOW_EXPERIMENT_ID=experiment)["info"]["experiment_id"] == experiment
    assert logged("--experiment", "tumours", MLFLOW_EXPERIMENT_ID=experiment)["info"]["experiment_id"] != experiment
    assert "no experiment with the id" in export(MLFLOW_EXPERIMENT_ID="999").stderr
    unknown = export("--into", "0" * 32)
    assert (unknown.returncode, "not found" in unknown.stderr) == (2, True)
