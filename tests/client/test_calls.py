import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import skops.io
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import LeaveOneOut, PredefinedSplit, cross_val_predict, cross_val_score
from sklearn.svm import LinearSVC

from errorbar.client import ApiError, Client, ClientError, Run, RunFailed, WaitTimeout
from tests.servers import EXAMPLES
from tests.web.documents import parse_html, words

LABELS, SCORES = [0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]
PLAIN = {"intervals": {"method": "none"}}
WINE = pd.read_csv(EXAMPLES / "wine.csv")
WINE_FEATURES = WINE.drop(columns=["label", "fold"])
ENDLESS = {
    "dataset": EXAMPLES / "wdbc.csv",
    "method": {"type": "kfold", "repeats": 500},
}


@pytest.mark.parametrize(
    "convert",
    [
        list,
        lambda cells: list(np.array(cells)),
        np.array,
        lambda cells: np.array(cells).reshape(-1, 1),
        lambda cells: pd.Series(cells, index=[9, 7, 5, 3]),
        lambda cells: pd.Series(cells).convert_dtypes(),
        lambda cells: pd.Series(cells, dtype="category"),
        pl.Series,
        pa.array,
    ],
)
def test_every_kind_of_array_gives_the_same_figure(client, route, convert):
    run = client.evaluate(convert(LABELS), scores=convert(SCORES), positive_label=np.int64(1), **PLAIN)
    assert run.result.metrics["roc_auc"].value == 3 / 4
    assert list(run.json["provenance"]["hashes"]) == [route]


@pytest.mark.parametrize(
    "labels",
    [["a", None, "b"], pd.Series(["a", None, "b"]), pd.Series([0, pd.NA, 1], dtype="Int64"), np.array([0, np.nan, 1])],
)
def test_a_missing_cell_is_missing_on_the_server(client, route, labels):
    with pytest.raises(ApiError, match="missing in row 1") as refusal:
        client.evaluate(labels, predictions=labels)
    assert (refusal.value.status, refusal.value.code) == (422, "invalid_input")
    assert refusal.value.errors[0]["loc"][2] == 1


@pytest.mark.parametrize("form", ["matrix", "lists", "frame", "mapping"])
def test_probabilities_keep_their_classes(client, route, form):
    matrix, classes = np.array([[0.8, 0.2], [0.1, 0.9]]), np.array(["spam", "ham"])
    given = {
        "matrix": {"scores": matrix, "classes": classes},
        "lists": {"scores": matrix.tolist(), "classes": list(classes)},
        "frame": {"scores": pd.DataFrame(matrix, columns=classes)},
        "mapping": {"scores": dict(zip(classes, matrix.T, strict=True))},
    }[form]
    run = client.evaluate(["spam", "ham"], **given, **PLAIN)
    assert run.result.metrics["log_loss"].value == pytest.approx(-np.log(0.8 * 0.9) / 2)


def test_a_matrix_without_classes_is_not_guessed(client, route):
    with pytest.raises(ApiError, match="classes"):
        client.evaluate(["b", "a"], scores=np.array([[0.8, 0.2], [0.1, 0.9]]))


def test_big_arrays_go_as_a_data_set_that_is_gone_afterwards(client, api):
    random = np.random.default_rng(0)
    labels, scores = random.random(30_000) < 0.3, random.random(30_000).astype(np.float32)
    run = client.evaluate(labels, scores=scores, **PLAIN)
    assert run.result.metrics["roc_auc"].value == pytest.approx(roc_auc_score(labels, scores))
    assert api.get(f"/v1/datasets/{run.json['request']['dataset']}").status_code == 404


@pytest.mark.parametrize("form", ["path", "stored", "id", "pandas", "polars"])
def test_columns_may_be_named_in_a_file_a_frame_or_a_stored_data_set(client, form):
    path = EXAMPLES / "wdbc.csv"
    frame = pd.read_csv(path)
    sources = {"path": path, "pandas": frame, "polars": pl.read_csv(path)}
    dataset = sources[form] if form in sources else client.upload(str(path))
    run = client.evaluate(
        "label", scores="radius", positive_label="malignant", dataset=dataset.id if form == "id" else dataset, **PLAIN
    )
    assert run.result.metrics["roc_auc"].value == pytest.approx(roc_auc_score(frame.label == "malignant", frame.radius))


def test_two_runs_on_one_frame_pair_and_can_be_gated_by_alias(client):
    shared = {"dataset": pd.read_csv(EXAMPLES / "wdbc.csv"), "positive_label": "malignant", "project": "client ü"}
    weak, strong = (client.evaluate("label", scores=name, name=name, **shared) for name in ("texture", "radius"))
    client.set_alias("client ü@champion", weak)
    comparison = client.compare([strong, "client ü@champion"]).result
    assert (comparison.paired_by, comparison.best) == ("dataset", strong.id)
    assert client.gate(weak, [{"metric": "roc_auc", "better_by": 0}], baseline=strong).result.verdict == "fail"
    assert [run.name for run in client.runs(project="client ü", sort="roc_auc")] == ["texture", "radius"]
    assert "radius" in client.report(strong, "markdown")
    client.delete(strong)
    with pytest.raises(ApiError, match=strong.id):
        client.get(strong)


def test_a_server_side_learner_takes_a_matrix_and_a_column_of_folds(client, route):
    expected = cross_val_score(LinearDiscriminantAnalysis(), WINE_FEATURES, WINE.label, cv=PredefinedSplit(WINE.fold))
    method = {"type": "predefined", "fold": WINE.fold}
    run = client.resample({"learner": "lda"}, WINE.label, features=WINE_FEATURES.to_numpy(), method=method, **PLAIN)
    assert run.result.metrics["accuracy"].value == pytest.approx(expected.mean())


def test_a_tree_names_the_frames_columns(client):
    features = pl.DataFrame({"noise": [1, 1, 1, 1], "size": [1.0, 2.0, 8.0, 9.0]})
    root = client.tree({"learner": "cart"}, ["a", "a", "b", "b"], features=features).result.nodes[0]
    assert (root.feature, root.threshold) == ("size", 5)


def test_a_local_estimator_is_scored_as_scikit_learn_scores_it(client, route):
    estimator, folds = LinearDiscriminantAnalysis(), PredefinedSplit(WINE.fold)
    shuffled = WINE_FEATURES.set_axis(range(len(WINE), 0, -1))
    run = client.resample_estimator(estimator, shuffled, WINE.label, method={"type": "predefined", "fold": WINE.fold})
    probabilities = cross_val_predict(estimator, WINE_FEATURES, WINE.label, cv=folds, method="predict_proba")
    accuracy = cross_val_score(estimator, WINE_FEATURES, WINE.label, cv=folds).mean()
    assert run.result.metrics["accuracy"].value == pytest.approx(accuracy)
    assert run.result.pooled_metrics["log_loss"].value == pytest.approx(log_loss(WINE.label, probabilities))
    assert not hasattr(estimator, "classes_")


@pytest.mark.parametrize("positive", ["a", "b"])
def test_a_local_estimators_margins_point_to_the_right_class(client, positive):
    random = np.random.default_rng(1)
    labels = np.array(["a", "b"] * 10)
    features = random.normal(size=(20, 2)) + (labels == "b")[:, None]
    margins = cross_val_predict(LinearSVC(), features, labels, cv=LeaveOneOut(), method="decision_function")
    method = {"type": "leave_one_out"}
    run = client.resample_estimator(LinearSVC(), features, labels, method=method, positive_label=positive, **PLAIN)
    assert run.result.pooled_metrics["roc_auc"].value == pytest.approx(roc_auc_score(labels == "b", margins))


def test_a_local_estimator_needs_only_fit_and_predict(client):
    class Parrot:
        def fit(self, texts, labels):
            pass

        def predict(self, texts):
            return [text[0] for text in texts]

    texts, labels = ["ant", "bee", "ape", "bat", "cow", "boa"], list("ababab")
    with pytest.warns(UserWarning, match="sample_weight"):
        run = client.resample_estimator(
            Parrot(), texts, labels, weights=[1, 1, 1, 1, 5, 1], classes=list("abc"), method={"type": "leave_one_out"}
        )
    assert run.result.pooled_metrics["accuracy"].value == pytest.approx(5 / 10)


@pytest.mark.parametrize("margins", [False, True])
def test_a_class_that_a_training_set_lacks_has_probability_zero_but_no_margin(client, margins):
    features, labels = np.arange(7.0)[:, None], list("aaabbbc")
    estimator = LinearSVC() if margins else LogisticRegression()
    run = client.resample_estimator(estimator, features, labels, method={"type": "leave_one_out"}, **PLAIN)
    if margins:
        assert run.result.score_type is None
        return
    with pytest.warns(RuntimeWarning, match="Number of classes"):
        expected = cross_val_predict(estimator, features, labels, cv=LeaveOneOut(), method="predict_proba")
    brier = ((expected - np.eye(3)[[0, 0, 0, 1, 1, 1, 2]]) ** 2).sum(axis=1).mean()
    assert run.result.pooled_metrics["brier"].value == pytest.approx(brier)


def test_a_frame_of_any_library_is_the_same_data_set_as_its_parquet_file(client, tmp_path):
    columns = {"y": np.arange(40, dtype=np.int8) % 2, "s": np.linspace(0, 1, 40), "id": [f"{n:03}" for n in range(40)]}
    pl.DataFrame(columns).write_parquet(tmp_path / "file.parquet")
    sources = [tmp_path / "file.parquet", columns, pd.DataFrame(columns), pl.DataFrame(columns), pa.table(columns)]
    runs = [client.evaluate("y", scores="s", dataset=source, **PLAIN) for source in sources]
    assert client.compare(runs).result.paired_by == "dataset"


def test_each_warning_of_a_run_is_logged_once(client, server, caplog):
    run = client.wait(client.evaluate(LABELS, scores=SCORES, wait=False))
    with Client(server.url, api_key="") as other:
        other.get(run)
    again = client.evaluate(LABELS, scores=SCORES)
    logged = [record for record in caplog.records if record.name == "errorbar"]
    expected = [(each.id, warning) for each in (run, again) for warning in each.warnings]
    assert expected
    assert sorted((r.run_id, r.code, r.levelname, r.getMessage()) for r in logged) == sorted(
        (id_, w.code, "WARNING", f"Run {id_}: {w.message} [{w.code}]") for id_, w in expected
    )


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ({"status": "running", "progress": {"done": 3, "total": 8}}, "Status: running. 3 of 8 tasks done."),
        ({"status": "cancelled"}, "Status: cancelled."),
        ({"status": "failed", "error": {"code": "failed", "message": "<b>No</b>"}}, "Status: failed. <b>No</b>"),
        ({"status": "succeeded", "kind": "novel", "result": {}}, "newer than the client"),
    ],
)
def test_a_notebook_shows_a_run_that_has_no_figures(client, change, shown):
    answer = client.evaluate(LABELS, scores=SCORES, **PLAIN).json | {"result": None} | change
    assert shown in words(parse_html(Run(answer)._repr_html_()))


def test_an_uploaded_model_stands_for_its_id(client, tmp_path):
    x, labels = np.arange(8.0)[:, None], [0, 0, 1, 0, 1, 0, 1, 1]
    fitted = LogisticRegression().fit(x, labels)
    skops.io.dump(fitted, tmp_path / "model.skops")
    run = client.evaluate(labels, features=x, model=client.upload_model(tmp_path / "model.skops"))
    assert run.result.metrics["accuracy"].value == fitted.score(x, labels)


def test_an_endpoint_that_the_server_may_not_call_is_refused_by_the_settings_name(client, server):
    with pytest.raises(ApiError, match="ERRORBAR_OUTBOUND_ORIGINS"):
        client.add_endpoint(f"{server.url}/invocations", "mlflow", classes=np.array([0, 1]))


def test_a_run_can_be_left_waited_for_and_cancelled(client):
    run = client.resample({"learner": "random_forest"}, "label", wait=False, **ENDLESS)
    seen = []
    try:
        with pytest.raises(WaitTimeout) as timeout:
            client.wait(run, timeout=0.1, on_progress=seen.append)
    finally:
        client.cancel(run)
    assert timeout.value.run.id == seen[0].id == run.id
    with pytest.raises(RunFailed, match="was cancelled"):
        client.wait(run.id)


def test_a_result_and_a_kind_that_are_newer_than_the_client_are_still_read(client):
    run = client.evaluate(LABELS, scores=SCORES, **PLAIN)
    newer = run.json | {"result": run.json["result"] | {"novelty": 1}}
    assert type(run)(newer).result.n == 4
    assert type(run)(newer | {"kind": "novel"}).result["novelty"] == 1


@pytest.mark.parametrize("reference", ["..", "../datasets", "a?b#c"])
def test_a_run_reference_stays_within_its_path(client, reference):
    with pytest.raises(ApiError) as refusal:
        client.get(reference)
    assert refusal.value.status == 404


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"labels": [0, 1, 1], "scores": [1, 2, 3], "weights": np.ones((3, 2))}, "`weights` takes one column"),
        ({"labels": 5, "scores": [1]}, "`labels` is not a column"),
        ({"labels": "a", "scores": "b", "dataset": {"a": [1, 0], "b": [0.5]}}, "`a` has 2, `b` has 1"),
        ({"labels": [0, 1], "scores": [0.5, np.inf]}, "infinite in row 1"),
        ({"labels": [0, 1], "score": [0.5, 0.1]}, "score: unknown field"),
    ],
)
def test_a_wrong_argument_is_named(client, arguments, cause):
    with pytest.raises(ClientError, match=cause):
        client.evaluate(**arguments)


@pytest.mark.usefixtures("route")
def test_a_cost_may_be_an_array_beside_the_other_columns(client):
    costs = {1: {0: {"column": np.array([0, 0, 70.0, 30.0])}}, 0: {1: 5}}
    result = client.evaluate(LABELS, scores=SCORES, costs=costs, prevalence={0: 0.9, 1: 0.1}).result
    assert result.metrics["mean_cost"].value == pytest.approx(0.05 * 70)
