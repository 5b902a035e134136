import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import polars as pl
import pytest
import skops.io
import yaml
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from tests.servers import EXAMPLES, environment, wait_until

WDBC = EXAMPLES / "wdbc.csv"
TUMOURS = [WDBC, "--labels", "label", "--positive-label", "malignant"]
COMMAND = [sys.executable, "-m", "errorbar"]


@pytest.fixture(scope="module")
def tumours(api):
    """AUC is 0.938 by radius and 0.776 by texture."""
    body = {"dataset": api.upload(WDBC), "labels": "label", "positive_label": "malignant", "threshold": 15}
    body["slices"] = {"half": [row % 2 for row in range(569)]}
    return [api.run("evaluations", {**body, "scores": name, "name": name})["id"] for name in ("radius", "texture")]


def test_evaluate_prints_each_metric_with_its_interval(cli, api):
    output = cli("evaluate", *TUMOURS, "--scores", "radius", "--project", "cli", "--alias", "best", "--tag", "v=a=b")
    run = api.get("/v1/runs/cli@best").json()
    frame, auc = pl.read_csv(WDBC), run["result"]["metrics"]["roc_auc"]
    value = roc_auc_score(frame["label"] == "malignant", frame["radius"])
    assert f"roc_auc {value:.3f} {auc['low']:.3f} to {auc['high']:.3f}" in " ".join(output.out.split())
    assert "Read 569 rows as csv" in output.err
    assert run["tags"] == {"v": "a=b"}
    assert api.get(f"/v1/datasets/{run['request']['dataset']}").status_code == 404


def test_a_warning_is_printed_once_and_not_logged_as_well(cli, api, tmp_path, caplog):
    path = tmp_path / "few.csv"
    path.write_text("y,s\n0,0.1\n0,0.4\n1,0.35\n1,0.8\n")
    output = cli("evaluate", path, "--labels", "y", "--scores", "s", "--quiet")
    warnings = api.get(f"/v1/runs/{output.out.strip()}").json()["warnings"]
    assert warnings
    assert output.err.splitlines() == [f"Warning: {warning['message']}" for warning in warnings]
    assert not [record for record in caplog.records if record.name == "errorbar"]


def test_json_is_the_run_itself_and_any_field_can_be_set(cli, api):
    path, classes = EXAMPLES / "vehicle_predictions.csv", ["bus", "opel", "saab", "van"]
    scores = [f"--scores={name}=lda_{name}" for name in classes]
    flags = ["--set", "metric_options.top_k=3", "--intervals", "none", "--json"]
    run = cli("evaluate", path, "--labels", "label", *scores, *flags).json
    frame = pl.read_csv(path)
    assert run == api.get(f"/v1/runs/{run['id']}").json()
    assert run["request"]["metric_options"]["top_k"] == 3
    expected = log_loss(frame["label"], frame.select(f"lda_{name}" for name in classes))
    assert run["result"]["metrics"]["log_loss"]["value"] == pytest.approx(expected)


def test_a_model_file_is_scored_and_not_left_on_the_server(cli, api, tmp_path):
    frame = pd.read_csv(WDBC)
    model = LogisticRegression().fit(frame[["texture", "radius"]], frame["label"])
    skops.io.dump(model, tmp_path / "model.skops")
    run = cli("evaluate", *TUMOURS, "--model", tmp_path / "model.skops", "--intervals", "none", "--json").json
    expected = roc_auc_score(frame["label"], model.predict_proba(frame[["texture", "radius"]])[:, 1])
    assert run["result"]["metrics"]["roc_auc"]["value"] == pytest.approx(expected)
    assert api.get(f"/v1/models/{run['request']['model']}").status_code == 404
    assert "Cannot read" in cli("evaluate", *TUMOURS, "--model", tmp_path / "absent.onnx").err


def test_a_refusal_names_the_flag_that_settles_it(cli, tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text("y;s\n0;1,234\n1;12\n")
    refused = cli("evaluate", path, "--labels", "y", "--scores", "s")
    assert (refused.code, refused.out) == (2, "")
    assert "Set --decimal" in refused.err
    run = cli("evaluate", path, "--labels", "y", "--scores", "s", "--decimal", ",", "--json").json
    assert run["result"]["metrics"]["roc_auc"]["value"] == 1


def test_names_reach_the_terminal_as_text(cli, tmp_path):
    path = tmp_path / "names.csv"
    path.write_text("y,p\n" + "[red]a[/],[red]a[/]\nb\x1b[2J,b\x1b[2J\n" * 2)
    output = cli("evaluate", path, "--labels", "y", "--predictions", "p", "--slice", "y", "--encoding", "utf-8")
    assert "[red]a[/]" in output.out
    assert "b\\x1b[2J" in output.out
    assert "\x1b" not in output.out + output.err


def test_resample_takes_a_learner_its_parameters_and_a_method(cli, api):
    flags = ["--learner", "knn", "--param", "n_neighbors=3", "--exclude", "fold", "--folds", 4, "--repeats", 2]
    output = cli("resample", EXAMPLES / "iris.csv", "--labels", "label", *flags, "--alias", "cli@knn")
    run = api.get("/v1/runs/cli@knn").json()
    assert "8 splits by kfold" in output.out
    assert run["request"]["model"]["params"]["n_neighbors"] == 3
    assert len(run["result"]["features"]) == 4


def test_tree_prints_its_rules(cli, tmp_path):
    path = tmp_path / "sizes.csv"
    path.write_text("size,label\n1,small\n2,small\n3,small\n9,big\n")
    printed = " ".join(cli("tree", path, "--labels", "label").out.split())
    assert "size <= 6 small 3 0 size > 6 big 1 0" in printed


def test_compare_ranks_the_runs(cli, tumours):
    printed = " ".join(cli("compare", *reversed(tumours), "--metric", "roc_auc").out.split())
    assert "1 radius 0.938" in printed
    assert "texture radius roc_auc -0.162" in printed


@pytest.mark.parametrize(
    ("rule", "code", "words"),
    [
        (["--at-least", "roc_auc=0.8@half"], 0, "PASS"),
        (["--at-most", "error_rate=0.01"], 1, "FAIL"),
        (["--at-least", "recall=0.3@half,each_class,min_rows=5"], 0, "PASS"),
        (["--at-least", "recall=0.3@half,min_rows=5000"], 3, "INCONCLUSIVE"),
        (["--max-gap", "recall=0.9@half,class=benign"], 0, "benign"),
        (["--at-least", "recall=0.3,slice=half=a, or b"], 2, '"a, or b"'),
        (["--at-least", "recall=0.3@half,min_rows=few"], 2, "whole number"),
        (["--at-least", "roc_auc=0.935"], 3, "INCONCLUSIVE"),
        (["--at-least", "roc_auk=0.8"], 2, "roc_auk"),
        (["--at-least", "roc_auc=0,8"], 2, "not a number"),
        (["--better-by", "roc_auc=0"], 2, "--baseline"),
        (["--better-by", "roc_auc=0", "--baseline", "no@body"], 2, "no@body"),
        (["--no-such-flag"], 2, "no-such-flag"),
        ([], 2, "at least one rule"),
    ],
)
def test_a_gates_exit_code_is_its_verdict(cli, tumours, rule, code, words):
    output = cli("gate", tumours[0], *rule)
    assert output.code == code
    assert words in (output.err if code == 2 else output.out)


def test_a_gate_spends_its_budget_and_one_too_many_is_an_error(cli, tumours):
    def gate(limit, budget="a=b=1"):
        return cli("gate", tumours[0], "--at-least", f"roc_auc={limit}", "--project", "cli-budget", "--budget", budget)

    first, repeat, refused, mistyped = gate(0.8), gate(0.8), gate(0.7), gate(0.8, "30")
    assert [each.code for each in (first, repeat, refused, mistyped)] == [0, 0, 2, 2]
    assert 'Budget "a=b": 1 of 1 gates used.' in first.out
    assert "repeats gate" in repeat.out
    assert "is spent" in refused.err
    assert "such as holdout-q1=30" in mistyped.err
    assert cli("budgets", "cli-budget").out.split()[-5:] == ["a=b", "95%", "1", "1", "0"]


def test_a_failed_gate_still_writes_its_reports(cli, tumours, tmp_path):
    rules, junit = tmp_path / "rules.json", tmp_path / "out" / "gate.xml"
    rules.write_text('[{"metric": "roc_auc", "better_by": 0}]', encoding="utf-8-sig")
    assert cli("gate", tumours[1], "--baseline", tumours[0], "--rules-file", rules, "--report", junit).code == 1
    assert len(list(ElementTree.parse(junit).iter("failure"))) == 1


def test_report_writes_each_format(cli, tumours, tmp_path):
    assert "0.938" in cli("report", tumours[0]).out
    assert cli("report", tumours[0], "-o", tmp_path / "r.html").code == 0
    assert (tmp_path / "r.html").read_text(encoding="utf-8").lower().startswith("<!doctype html>")
    assert ElementTree.fromstring(cli("report", tumours[0], "--chart", "roc").out).tag.endswith("svg")
    assert "roc" in cli("report", tumours[0], "-o", tmp_path / "r.svg").err
    assert cli("report", tumours[0], "-o", tmp_path / "r.pdf").code == 2


@pytest.mark.slow
def test_the_demo_makes_real_runs_that_can_be_listed_and_shown(cli, api):
    assert "simulated" in cli("demo", "--project", "shown").out
    (monitor,) = api.get("/v1/monitors", params={"project": "shown"}).json()["items"]
    windows = api.get(f"/v1/monitors/{monitor['id']}/windows").json()["items"]
    assert monitor["alarms"][0]["began"] == windows[10]["start"]  # the day on which the model is swapped
    assert [window["status"] for window in windows] == ["judged"] * 17 + ["open"] * 4
    assert monitor["counts"]["late_labels"] == 17 * 1500 / 30
    runs = cli("runs", "--project", "shown", "--json").json
    assert {run["status"] for run in runs} == {"succeeded"}
    assert {run["kind"] for run in runs} >= {"evaluation", "resampling", "comparison", "gate", "threshold", "tree"}
    searches = [run["verdict"] for run in runs if run["kind"] == "weak_slices"]
    assert [verdict[0].isdigit() for verdict in searches] == [True, True]
    best = cli("runs", "--project", "shown", "--sort=-roc_auc", "--limit", 1)
    assert "roc_auc 0.938" in best.out
    assert "raise --limit" in best.err
    assert cli("runs", "--project", "shown", "--count").out == f"{len(runs)}\n"
    found = cli("runs", "--project", "shown", "--search", runs[0]["name"][1:].upper(), "--json").json
    assert runs[0] in found
    assert len(found) < len(runs)
    for run in runs:
        assert run["name"] in cli("runs", run["id"]).out


def test_ctrl_c_cancels_the_run(server, api):
    project = "interrupted"
    flags = ["--learner", "random_forest", "--repeats", "500", "--project", project]
    env = environment(url=server.url)
    with subprocess.Popen([*COMMAND, "resample", *TUMOURS, *flags], env=env, stderr=subprocess.PIPE) as process:
        run = wait_until(lambda: api.get("/v1/runs", params={"project": project}).json()["items"])[0]
        process.send_signal(signal.SIGINT)
        assert f"Cancelled run {run['id']}" in process.communicate(timeout=60)[1].decode()
    assert process.returncode == 130
    assert api.get(f"/v1/runs/{run['id']}").json()["status"] == "cancelled"


@pytest.mark.slow
def test_without_a_url_a_command_reads_standard_input_and_names_no_key(tmp_path):
    pl.read_csv(WDBC).write_parquet(tmp_path / "tumours")
    command = [*COMMAND, "evaluate", "-", *TUMOURS[1:], "--scores", "radius", "--intervals", "none"]
    piped = (tmp_path / "tumours").read_bytes()
    made = subprocess.run(command, input=piped, cwd=tmp_path, env=environment(), capture_output=True)
    assert b"roc_auc 0.938" in made.stdout, made.stderr
    assert b"env:" not in made.stdout


@pytest.mark.slow
def test_without_a_url_a_command_serves_itself_and_keeps_the_run_in_the_working_folder(tmp_path):
    command = [*COMMAND, "evaluate", *TUMOURS, "--scores", "radius", "--intervals", "none", "--quiet"]
    made = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert made.returncode == 0, made.stderr
    with closing(sqlite3.connect(tmp_path / "errorbar.db")) as database:
        assert database.execute("SELECT id, status FROM runs").fetchall() == [(made.stdout.strip(), "succeeded")]
    sought = subprocess.run([*COMMAND, "runs", "a@b"], cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert "ERRORBAR_URL is not set" in " ".join(sought.stderr.split())


@pytest.mark.parametrize(
    ("champion", "challenger", "promoted"), [("texture", "radius", True), ("radius", "texture", False)]
)
@pytest.mark.slow
def test_the_example_workflow_promotes_only_a_model_that_passes(server, api, tmp_path, champion, challenger, promoted):
    frame = pl.read_csv(WDBC).with_row_index("id").with_columns(pl.col("label") == "malignant")
    columns = {"labels": frame["label"].to_list(), "scores": frame[champion].to_list(), "ids": frame["id"].to_list()}
    before = api.run("evaluations", columns)["id"]
    api.put("/v1/projects/fraud/aliases/champion", json={"run": before}).raise_for_status()
    frame.select("id", "label", score=challenger).reverse().write_csv(tmp_path / "predictions.csv")

    shared, summary = tmp_path / "env", tmp_path / "summary"
    shared.touch()
    env = environment(url=server.url) | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    env |= {"GITHUB_SHA": "0123456789", "GITHUB_ENV": str(shared), "GITHUB_STEP_SUMMARY": str(summary)}
    codes = []
    for step in yaml.safe_load((EXAMPLES / "github-workflow.yml").read_text())["jobs"]["gate"]["steps"]:
        if (
            "run" in step
            and step.get("id") not in ("fork", "install", "predict")
            and (not any(codes) or step.get("if") == "always()")
        ):
            env |= dict(line.split("=") for line in shared.read_text().splitlines())
            codes.append(subprocess.run(["bash", "-e", "-c", step["run"]], cwd=tmp_path, env=env).returncode)

    assert codes == ([0, 0, 0, 0] if promoted else [0, 1, 0])
    assert api.get("/v1/runs/fraud@champion").json()["id"] == (env["CHALLENGER"] if promoted else before)
    assert ("pass" if promoted else "fail") in summary.read_text().lower()
    assert "of the 30 gates of budget" in summary.read_text()
