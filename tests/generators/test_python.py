"""The client that openapi-python-client makes with its default options."""

import importlib
import inspect
import io
import json
import os
import pkgutil
import re
import sys

import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

from errorbar.runs.catalogue import all_kinds
from errorbar.schemas.curves import CURVE_TYPES
from tests.generators.harness import (
    KEY,
    OPERATIONS,
    environment_of,
    examples,
    json_body,
    manual_code,
    output_of,
)
from tests.models.exports import as_skops
from tests.servers import EXAMPLES, evaluation_for_examples
from tests.services import installed
from tests.workers.jobs import ENDLESS, SMALL

pytestmark = pytest.mark.slow

PACKAGE = "errorbar_client"


class Generated:
    """The generated package, imported whole, and a client of it."""

    def __init__(self, url):
        package = importlib.import_module(PACKAGE)
        names = [module.name for module in pkgutil.walk_packages(package.__path__, f"{PACKAGE}.")]
        self.modules = {name: importlib.import_module(name) for name in names}
        self.operations = {name.split(".")[3]: module for name, module in self.modules.items() if name.count(".") == 3}
        self.models, self.types = self.modules[f"{PACKAGE}.models"], self.modules[f"{PACKAGE}.types"]
        self.sent = []
        options = {"trust_env": False, "event_hooks": {"request": [self.sent.append]}}
        self.client = package.AuthenticatedClient(url, KEY, raise_on_unexpected_status=True, httpx_args=options)

    def body_type(self, operation_id):
        return getattr(self.models, json_body(operation_id)["schema"]["$ref"].rpartition("/")[2])

    def call(self, operation_id, *path, status=200, **arguments):
        """The parsed answer. If it is JSON, the parsed object must hold all of it."""
        response = self.operations[operation_id].sync_detailed(*path, client=self.client, **arguments)
        assert response.status_code == status, response.content[:2000]
        if response.content and response.headers["content-type"].endswith("json"):
            assert response.parsed.to_dict() == json.loads(response.content, object_hook=_with_python_times)
        return response.parsed


def _with_python_times(fields):
    """Python writes UTC as an offset."""
    return {
        name: re.sub(r"^([\d-]+T[\d:.]+)Z$", r"\1+00:00", value) if isinstance(value, str) else value
        for name, value in fields.items()
    }


@pytest.fixture(scope="module")
def programs():
    return installed(lambda: environment_of("python", "requirements.txt")) / "bin"


@pytest.fixture(scope="module")
def generation(programs, server, tmp_path_factory):
    """The generated project's folder, and what the generator printed."""
    folder = tmp_path_factory.mktemp("python")
    # The first request builds the document, which on a busy machine outlasts the generator's five seconds.
    server.api.get("/openapi.json").raise_for_status()
    command = [programs / "openapi-python-client", "generate", "--url", f"{server.url}/openapi.json"]
    # The generator formats its output with the ruff on the PATH, and warns if there is none.
    printed = output_of(command, folder, PATH=f"{programs}{os.pathsep}{os.environ['PATH']}")
    return folder / "errorbar-client", printed


@pytest.fixture(scope="module")
def generated(programs, generation, server):
    # The client needs attrs, which only the generator's environment has.
    (packages,) = programs.parent.glob("lib/python*/site-packages")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", [str(generation[0]), *sys.path, str(packages)])
        generated = Generated(server.url)
        with generated.client:
            yield generated
    for name in [PACKAGE, *generated.modules]:
        del sys.modules[name]


@pytest.fixture(scope="module")
def evaluation(api):
    return api.run("evaluations", {**SMALL, "costs": {"1": {"0": 5}, "0": {"1": 1}}})["id"]


def test_the_generator_gives_no_warning(generation):
    folder, printed = generation
    assert printed.strip() == f"Generating {folder}"


def test_every_operation_has_a_module_that_imports(generated):
    assert set(generated.operations) == set(OPERATIONS)


def test_the_manuals_example_runs_in_the_generators_environment(programs, generation, server):
    printed = output_of([programs / "python", "-c", manual_code("python", server.url)], generation[0])
    assert printed == "0.75\n"


def test_every_example_is_sent_as_written_and_every_kind_of_run_is_parsed(generated, api):
    kinds = set()
    for operation_id, title, example in examples(evaluation_for_examples(api)):
        waits = {"wait": 300} if "Compute" in OPERATIONS[operation_id]["tags"] else {}
        body = generated.body_type(operation_id).from_dict(example)
        made = generated.call(operation_id, body=body, status=201, **waits)
        assert json.loads(generated.sent[-1].content) == example, title
        if waits:
            assert made.status == "succeeded", title
            # The generated code leaves as a dict what it fails to parse as a union's member.
            assert not isinstance(made.result, dict), title
            assert generated.call("get_run", made.id) == made, title
            kinds.add(made.kind)
    assert kinds == {kind.name for kind in all_kinds()}


def test_no_request_holds_a_field_that_was_not_set(generated):
    for operation_id in filter(json_body, OPERATIONS):
        fields = inspect.signature(generated.body_type(operation_id)).parameters.values()
        filled = [field.name for field in fields if field.default not in (field.empty, generated.types.UNSET)]
        assert filled == [], operation_id


def test_a_call_sends_what_was_set_and_a_methods_tag(generated):
    models = generated.models
    rows = {"labels": [0, 1] * 6}
    request = models.SplitPlanRequest(**rows, method=models.KFoldMethod(folds=3))
    plan = generated.call("create_split_plan", body=request, status=201)
    assert json.loads(generated.sent[-1].content) == {**rows, "method": {"type": "kfold", "folds": 3}}
    assert plan.method == models.KFoldMethod(folds=3, repeats=1, stratified=True, shuffle=True)
    assert len(generated.call("list_planned_splits", plan.id).items) == 3
    assert generated.sent[-1].url.query == b""


def test_a_change_of_name_keeps_the_tags(generated, api):
    run = api.run("evaluations", {**SMALL, "tags": {"team": "risk"}})["id"]
    changed = generated.call("change_run", run, body=generated.models.RunChanges(name="renamed"))
    assert (changed.name, changed.tags["team"]) == ("renamed", "risk")


def test_a_run_under_way_is_parsed_and_cancelled(generated):
    request = generated.models.EvaluationRequest.from_dict(ENDLESS)
    run = generated.call("create_evaluation", body=request, wait=0, status=202)
    assert run.result is None
    assert generated.call("cancel_run", run.id).status == "cancelled"
    assert generated.call("delete_run", run.id, status=204) is None


def test_an_uploaded_model_is_evaluated_on_an_uploaded_data_set(generated):
    models, file = generated.models, generated.types.File
    with (EXAMPLES / "wdbc.csv").open("rb") as stream:
        upload = models.DatasetUpload(file=file(stream, "wdbc.csv"), header_row=1)
        dataset = generated.call("upload_dataset", body=upload, status=201)
    assert (dataset.name, dataset.rows) == ("wdbc.csv", 569)

    table, features = pl.read_csv(EXAMPLES / "wdbc.csv"), ["radius", "texture"]
    rows, labels = table[features].to_numpy(), table["label"].to_list()
    estimator = LogisticRegression().fit(rows, labels)
    upload = models.ModelUpload(file=file(io.BytesIO(as_skops(estimator)), "model.skops"), features=features)
    model = generated.call("upload_model", body=upload, status=201)
    assert isinstance(generated.call("get_model", model.id), models.StoredModelFile)

    request = models.EvaluationRequest(dataset=dataset.id, labels="label", model=model.id, positive_label="malignant")
    run = generated.call("create_evaluation", body=request, wait=300, status=201)
    assert run.result.metrics["accuracy"].value == pytest.approx(estimator.score(rows, labels))


def test_every_get_that_needs_no_parameter_is_parsed(generated, evaluation):
    answers = {
        name: generated.call(name)
        for name, operation in OPERATIONS.items()
        if operation["method"] == "get" and not any(each["required"] for each in operation.get("parameters", []))
    }
    assert evaluation in [run.id for run in answers["list_runs"].items]
    assert "roc_auc" in [metric.name for metric in answers["list_metrics"].items]
    assert "# TYPE" in answers["prometheus_metrics"]


def test_a_list_is_filtered_and_paged(generated, api):
    newest_first = [api.run("evaluations", {**SMALL, "tags": {"list": "yes"}})["id"] for _ in range(3)][::-1]
    wanted = {"tag": ["list=yes"], "metric": ["roc_auc>0.5"], "limit": 2}
    first = generated.call("list_runs", **wanted)
    second = generated.call("list_runs", **wanted, cursor=first.next_cursor)
    assert [run.id for run in first.items + second.items] == newest_first
    assert second.next_cursor is None


@pytest.mark.parametrize("name", CURVE_TYPES)
def test_a_curve_is_parsed_as_its_own_class(generated, evaluation, name):
    # With these axes, a tradeoff curve has all the fields of a precision-recall curve.
    axes = {"x": "recall", "y": "precision"} if name == "tradeoff" else {}
    curve = generated.call("get_curve", evaluation, generated.models.GetCurveName(name), **axes)
    assert type(curve).__name__ == CURVE_TYPES[name].__name__


@pytest.mark.parametrize(("format_", "read"), [("csv", pl.read_csv), ("parquet", pl.read_parquet)])
def test_predictions_are_downloaded_whole(generated, evaluation, format_, read):
    file = generated.call("get_predictions", evaluation, format_=generated.models.GetPredictionsFormat(format_))
    assert read(file.payload)["label"].cast(int).to_list() == SMALL["labels"]


def test_a_report_and_a_chart_are_downloaded(generated, api, evaluation):
    report = generated.call("get_report", evaluation, format_=generated.models.GetReportFormat.MARKDOWN)
    assert report == api.get(f"/v1/runs/{evaluation}/report?format=markdown").text
    chart = generated.call("list_charts", evaluation).items[0]
    assert b"<svg" in generated.call("get_chart", evaluation, chart.name).payload.read()


def test_an_error_is_parsed_as_a_problem(generated):
    request = generated.models.EvaluationRequest(**SMALL, seed=-1)
    assert generated.call("create_evaluation", body=request, status=422).errors[0].loc == ["body", "seed"]
    assert generated.call("get_run", "nothing", status=404).code == "not_found"
