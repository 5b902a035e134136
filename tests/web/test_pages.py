import pytest

from tests.servers import EXAMPLES
from tests.web.documents import by_id, parse_html, rows_of, with_class, words

LABELS, RADIUS = "0", "1"
"""Places of columns in wdbc.csv."""


@pytest.fixture(scope="module")
def project(api):
    """Three evaluations, with accuracies of 0.25, 0.75 and 0.5."""
    predictions = {"first": [1, 1, 0, 0], "second": [1, 0, 1, 0], "third": [1, 0, 0, 0]}
    body = {"project": "pages & more", "labels": [1, 0, 1, 1]}
    return {
        name: api.run("evaluations", body | {"name": name, "predictions": values, "tags": {"try": name}})["id"]
        for name, values in predictions.items()
    }


@pytest.fixture(scope="module")
def form(api):
    with (EXAMPLES / "wdbc.csv").open("rb") as file:
        return api.post("/new", files={"file": file}).headers["location"]


def listed(response):
    return [words(link) for link in parse_html(response.text).findall(".//tbody/tr/th/a")]


def error_beside(page, field):
    assert by_id(page, field).get("aria-invalid") == "true"
    return words(with_class(by_id(page, by_id(page, field).get("aria-describedby")), "error")[0])


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ({"kind": "", "tag": "", "metric": ""}, ["third", "second", "first"]),
        ({"sort": "-accuracy"}, ["second", "third", "first"]),
        ({"metric": "accuracy>=0.5", "tag": "try=third"}, ["third"]),
        ({"kind": "gate"}, []),
    ],
)
def test_the_list_filters_and_sorts(api, project, query, names):
    assert listed(api.get("/", params={"project": "pages & more", **query})) == names


def test_the_next_page_keeps_the_filters(api, project):
    first = api.get("/", params={"project": "pages & more", "sort": "-accuracy", "limit": 2})
    link = next(a for a in parse_html(first.text).iter("a") if words(a) == "Next page")
    assert listed(api.get(link.get("href"))) == ["first"]


def test_a_bad_filter_is_explained_beside_its_field(api):
    page = parse_html(api.get("/", params={"metric": "auc=high"}).text)
    assert "roc_auc>=0.9" in error_beside(page, "metric")
    assert by_id(page, "metric").get("value") == "auc=high"


def test_history_draws_a_metric_over_the_projects_runs(api, project):
    page = parse_html(api.get("/history", params={"project": "pages & more", "metric": "error_rate"}).text)
    assert [row[-1].split()[0] for row in rows_of(with_class(page, "runs")[0])] == ["0.500", "0.250", "0.750"]
    assert "firstsecondthird" in words(page.find(".//svg"))


@pytest.mark.parametrize("path", ["/runs/nothing", "/runs/no@alias", "/new/nothing", "/static/nothing.css"])
def test_what_is_not_there_gets_a_page_that_says_so(api, path):
    response = api.get(path)
    assert (response.status_code, words(parse_html(response.text).find(".//h1"))) == (404, "Not Found")


def test_comparing_takes_two_runs_and_pairs_by_position_only_if_asked(api, project):
    assert "at least two" in api.post("/compare", data={"run": project["first"]}).text
    for extra, paired in (({}, False), ({"pair_by": "position"}, True)):
        page = api.post("/compare", data={"run": [project["first"], project["second"]], **extra}).headers["location"]
        run = api.ended(page.removeprefix("/runs/"))
        assert (run["project"], run["result"]["paired"]) == ("pages & more", paired)
        api.delete(f"/v1{page}")


def test_the_form_makes_the_request_that_was_picked(api, form):
    picked = {"labels": LABELS, "scores": RADIUS, "positive_label": "malignant", "threshold": "14.5", "weights": ""}
    page = api.post(form, data=picked | {"miss_cost": "9", "alarm_cost": "1", "project": ""}).headers["location"]
    request = api.ended(page.removeprefix("/runs/"))["request"]
    assert (request["labels"], request["scores"], request["threshold"]) == ("label", "radius", 14.5)
    assert request["costs"] == {"malignant": {"benign": 9}, "benign": {"malignant": 1}}


def test_the_form_takes_a_column_of_scores_for_each_class(api):
    form = f"/new/{api.upload(EXAMPLES / 'vehicle_predictions.csv')}"
    offered = parse_html(api.get(form, params={"labels": "0"}).text).findall(".//input[@name='class']")
    picked = {"labels": "0", "class": [each.get("value") for each in offered], "class_score": ["3", "4", "5", "6"]}
    run = api.ended(api.post(form, data=picked).headers["location"].removeprefix("/runs/"))
    assert run["request"]["scores"] == {name: f"lda_{name}" for name in ("bus", "opel", "saab", "van")}


@pytest.mark.parametrize(
    ("change", "field", "message"),
    [
        ({"positive_label": ""}, "positive_label", "malignant"),
        ({"labels": "99"}, "labels", "Pick one"),
        ({"scores": ""}, "scores", "scores, its predicted classes or both"),
        ({"scores": LABELS}, "scores", "number"),
        ({"threshold": "1e999"}, "threshold", "Write a number"),
        ({"miss_cost": "5"}, "alarm_cost", "Write a number"),
        ({"ids": LABELS}, "ids", "ids"),
        ({"prediction_columns": "guess_*"}, "prediction_columns", "No column fits"),
        ({"class_map": "yes"}, "class_map", "Write pairs"),
    ],
)
def test_a_refusal_stands_beside_its_field_and_loses_nothing(api, form, change, field, message):
    picked = {
        "labels": LABELS,
        "scores": RADIUS,
        "positive_label": "malignant",
        "weights": RADIUS,
        "name": '"Mine" <1>',
    }
    response = api.post(form, data=picked | change)
    page = parse_html(response.text)
    assert response.status_code == 422
    assert message in error_beside(page, field)
    assert by_id(page, "name").get("value") == '"Mine" <1>'
    assert by_id(page, "weights").find("option[@selected]").get("value") == RADIUS


def submitted(api, form, **picked):
    return api.ended(api.post(form, data=picked).headers["location"].removeprefix("/runs/"))


def test_the_form_joins_a_file_of_labels_and_takes_a_column_for_each_label(api):
    files = {
        "file": ("scores.csv", b"id,rock,pop\n007,.9,.4\n7,.2,.6\n8,.7,.1\n9,.5,.5\n"),
        "labels_file": ("labels.csv", b"id,rock,pop\n8,0,0\n7,0,1\n007,1,1\n"),
    }
    before = len(api.get("/v1/datasets", params={"project": "joined in the form"}).json()["items"])
    assert "by position" in error_beside(
        parse_html(api.post("/new", files=files, data={"project": "joined in the form"}).text), "on"
    )
    form = api.post("/new", files=files, data={"on": "id", "project": "joined in the form"}).headers["location"]
    assert len(api.get("/v1/datasets", params={"project": "joined in the form"}).json()["items"]) == before + 1
    assert "found no partner" in api.get(form).text
    run = submitted(
        api, form, task="multilabel", label_columns="*_true", score_columns="*_model", label_thresholds="pop=0.3"
    )
    # Of the six pairs in the three rows that match, only the 0.7 for rock is wrong.
    assert run["result"]["metrics"]["hamming_loss"]["value"] == pytest.approx(1 / 6)
    assert "rows_unmatched" in [warning["code"] for warning in run["warnings"]]


def test_the_form_takes_confidences_and_typed_lists(api):
    form = "/new/" + api.upload(b"y;p;c\n1;Yes, sure;.9\n0;No;.8\nNA;No;.6\n1;dunno;\n1;No;.7\n")
    typed = {"ignore_labels": "NA, -100", "abstain_label": "dunno", "class_map": '"Yes, sure=1", No = 0'}
    result = submitted(api, form, labels="0", predictions="1", confidences="2", **typed)["result"]
    assert (result["n"], result["metrics"]["roc_auc"]["value"]) == (4, 1)


def test_a_file_that_cannot_be_read_is_refused_beside_the_field(api):
    empty = parse_html(api.post("/new", files={"file": ("a.csv", b"")}, data={"encoding": "utf-8"}).text)
    assert "empty" in error_beside(empty, "file")
    assert by_id(empty, "encoding").get("value") == "utf-8"
    assert error_beside(parse_html(api.post("/new", data={"sheet": ""}).text), "file") == "Choose a file."
