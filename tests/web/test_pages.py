import pytest

from tests.web.documents import by_id, error_beside, parse_html, rows_of, with_class, words


@pytest.fixture(scope="module")
def project(api):
    """Three evaluations, with accuracies of 0.25, 0.75 and 0.5."""
    predictions = {"first": [1, 1, 0, 0], "second": [1, 0, 1, 0], "third": [1, 0, 0, 0]}
    body = {"project": "pages & more", "labels": [1, 0, 1, 1]}
    return {
        name: api.run("evaluations", body | {"name": name, "predictions": values, "tags": {"try": name}})["id"]
        for name, values in predictions.items()
    }


def listed(response):
    return [words(link) for link in parse_html(response.text).findall(".//tbody/tr/th/a")]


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
