"""Finding, comparing and acting on runs, in a browser."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

LABELS = [0, 1] * 30
QUICK_RESAMPLING = {"labels": LABELS, "features": {"x": list(range(60))}, "model": {"learner": "lda"}}

expect.set_options(timeout=120_000)


@pytest.fixture
def page(open_page, server):
    return open_page(base_url=server.url, tolerated="Failed to load resource")


def evaluation(api, project, name, gap, **fields):
    scores = 1 / (1 + np.exp(-np.random.default_rng(0).normal(gap * (np.array(LABELS) - 0.5))))
    body = {"labels": LABELS, "scores": scores.round(3).tolist(), "ids": list(range(60)), **fields}
    return api.run("evaluations", body | {"project": project, "name": name})


@pytest.fixture(scope="module")
def shop(api):
    """Five evaluations that get better, of which one has no name, and a gate."""
    names = ["Große Straße", "boost v1", "Boost v2", None, "forest"]
    made = [evaluation(api, "shop", name, 0.5 + gap, tags={"a": "1", "b": "2"}) for gap, name in enumerate(names)]
    api.put("/v1/projects/shop/aliases/champion", json={"run": made[2]["id"]}).raise_for_status()
    rules = [{"metric": "accuracy", "at_least": 0.6}, {"metric": "accuracy", "not_worse_by": 0.3}]
    api.run("gates", {"project": "shop", "run": made[3]["id"], "baseline": "shop@champion", "rules": rules})
    return made


def names(page):
    return page.locator(".runs tbody th > a")


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def run_on(page, api):
    """The run whose report the page is about to show."""
    expect(page.get_by_role("link", name="Save report")).to_be_visible()
    return api.get(f"/v1/runs/{page.url.rpartition('/')[2]}").json()


def figures(page, name):
    """The figures in a run's row, by the heading that stands above each on the screen."""
    return page.locator(".runs tbody tr", has_text=name).evaluate(
        """row => Object.fromEntries([...row.querySelectorAll("td.numeric .value")].map(value => {
            const {right} = value.getBoundingClientRect();
            const above = [...document.querySelectorAll(".runs thead th")].find(
                heading => heading.getBoundingClientRect().right >= right - 1);
            return [above?.innerText, value.innerText];
        }))"""
    )


def test_a_run_that_ends_has_its_figures_under_their_headings_and_a_lost_server_is_told(page, start_server):
    working = start_server(workers=1, small_workers=1)
    raw = {"labels": LABELS, "scores": [3 * label + place % 5 for place, label in enumerate(LABELS)], "name": "raw"}
    working.api.run("evaluations", raw)
    working.close()
    idle = start_server(workers=0)
    run_id = idle.api.start("resamplings", QUICK_RESAMPLING | {"name": "late", "method": {"type": "kfold", "folds": 2}})
    doomed = idle.api.start("resamplings", QUICK_RESAMPLING)

    page.goto(f"{idle.url}/runs/{doomed}")
    press(page, "Cancel the run")
    press(page, "Let it go on")
    assert idle.api.get(f"/v1/runs/{doomed}").json()["status"] == "queued"
    press(page, "Cancel the run")
    press(page, "Yes, cancel it")
    expect(page.locator(".verdict")).to_contain_text("was cancelled")

    page.goto(idle.url)
    expect(page.locator(".runs thead .numeric")).to_have_text(["ROC AUC"])
    page.get_by_label("Compare raw").check()
    expect(page.get_by_role("alert")).to_be_hidden()
    idle.close()
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    metrics = start_server(port=int(idle.url.rpartition(":")[2]), workers=1).api.ended(run_id)["result"]["metrics"]
    expect(page.get_by_role("progressbar")).to_have_count(0)
    expect(page.get_by_role("alert")).to_be_hidden()
    titles = {"Accuracy": "accuracy", "ROC AUC": "roc_auc", "F1": "f1"}
    assert figures(page, "late") == {title: f"{metrics[name]['value']:.3f}" for title, name in titles.items()}
    assert list(figures(page, "raw")) == ["ROC AUC"]
    expect(page.get_by_label("Compare raw")).to_be_checked()
    expect(page.get_by_label("Compare raw")).to_be_focused()


def test_a_projects_home_leads_to_its_aliases_gates_and_the_runs_in_its_trend(page, shop):
    page.goto("/?project=shop")
    page.get_by_role("navigation", name="Projects").get_by_role("link", name="shop", exact=True).click()
    accuracy = shop[2]["result"]["metrics"]["accuracy"]["value"]
    expect(page.get_by_role("region", name="Aliases")).to_contain_text(f"@champion Boost v2 Accuracy {accuracy:.3f}")
    gate = f"Pass Gate of Evaluation {shop[3]['id'][-6:]} against Boost v2"
    expect(page.get_by_role("region", name="Latest gates")).to_contain_text(gate)
    for width, place in (1200, 1), (390, 4), (390, 0):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto("/project?project=shop")
        assert page.evaluate("document.documentElement.scrollWidth") == width
        point = page.locator("#chart-history .picture:visible .mark-symbol path").nth(place)
        point.click(force=True)
        page.wait_for_url(f"**/runs/{shop[place]['id']}")


def test_the_error_bars_of_a_column_are_drawn_to_one_scale(page, shop):
    page.goto("/?project=shop&kind=evaluation&sort=created_at")
    drawn, true = [], []
    for run in shop:
        bar = page.locator(f"#run-{run['id']} [data-title=Accuracy] .error-bar")
        drawn += bar.evaluate("""bar => {
            const [line, point] = [...bar.children].slice(1).map(each => each.getBBox());
            return [line.x, point.x + point.width / 2, line.x + line.width];
        }""")
        true += [run["result"]["metrics"]["accuracy"][part] for part in ("low", "value", "high")]
    slope, start = np.polyfit(true, drawn, 1)
    assert np.ptp(drawn) > 80
    assert slope > 0
    assert drawn == pytest.approx(slope * np.array(true) + start, abs=0.2)


def test_a_search_keeps_every_filter_and_pages_lead_both_ways(page, shop):
    page.goto("/project?project=shop")
    page.get_by_label("Search by name").fill("STRASSE")
    page.keyboard.press("Enter")
    expect(names(page)).to_have_text(["Große Straße"])

    filters = "project=shop&sort=kappa&tag=a%3D1&tag=b&metric=f1%3E0&metric=mcc%3E-1&created_after=2020-01-01&limit=1"
    page.goto(f"/?{filters}")
    page.get_by_label("Search by name").fill("OOST")
    press(page, "Search")
    expect(page.locator("#count")).to_have_text("1 to 1 of 2 runs")
    assert set(filters.split("&")) <= set(page.url.partition("?")[2].split("&"))
    press(page, "Next page", "link")
    expect(names(page)).to_have_text(["Boost v2"])
    expect(page.locator("#count")).to_have_text("2 to 2 of 2 runs")
    press(page, "Previous page", "link")
    expect(names(page)).to_have_text(["boost v1"])
    expect(page.get_by_role("navigation", name="Pages")).to_have_text("Next page")


def test_a_sort_says_what_it_hides_and_ranks_only_by_a_metric_that_has_a_better_end(page, shop):
    page.goto("/?project=shop")
    page.get_by_text("Filter and sort").click()
    page.get_by_label("Order", exact=True).select_option(label="Highest positive rate")
    press(page, "Apply")
    expect(page.locator("#count")).to_contain_text("5 runs This order leaves out 1 run with no positive rate.")
    expect(page.locator(".runs thead .numeric").first).to_have_text("Positive rate")
    expect(page.get_by_label("Metric to compare by")).to_have_value("accuracy")
    expect(page.get_by_label("Order", exact=True)).not_to_contain_text("Best positive rate")
    press(page, "Show them, newest first", "link")
    expect(page.locator("#count")).to_have_text("6 runs")
    page.goto("/history?project=shop&metric=positive_rate")
    expect(page.locator("figcaption")).to_have_text(re.compile("^Each bar"))


def test_ticks_outlast_paging_and_a_double_click_compares_once_by_the_metric_on_screen(page, api):
    old, new = (evaluation(api, "ticks", name, gap)["id"] for name, gap in (("old", 1), ("new", 3)))
    page.goto("/?project=ticks&sort=-recall&limit=1")
    page.get_by_label("Compare new").check()
    press(page, "Next page", "link")
    expect(page.locator(".compare")).to_contain_text("Ticked on other pages: new.")
    page.get_by_label("Compare old").check()
    with page.expect_request("**/compare") as sent:
        page.get_by_role("button", name="Compare 2 runs").dblclick()
    comparison = run_on(page, api)
    assert (comparison["request"]["runs"], comparison["result"]["ranked_by"]) == ([new, old], "recall")
    again = api.post(
        "/compare", content=sent.value.post_data, headers={"content-type": sent.value.headers["content-type"]}
    )
    assert again.headers["location"] == f"/runs/{comparison['id']}"

    page.go_back()
    expect(page.get_by_label("Compare old")).to_be_checked()
    press(page, "Compare 2 runs")
    api.delete(f"/v1/runs/{run_on(page, api)['id']}")
    page.goto("/?project=ticks")
    expect(names(page)).to_have_text(["Comparison of new and old by recall", "new", "old"])
    expect(page.locator(".tick :checked")).to_have_count(0)
    page.get_by_label("Metric to compare by").select_option(label="Mean cost")
    for name in "new", "old":
        page.get_by_label(f"Compare {name}").check()
    press(page, "Compare 2 runs")
    expect(page.locator("#metric-about .error")).to_contain_text("There is no mean")
    page.get_by_label("Metric").select_option(label="Brier score")
    press(page, "Compare")
    assert run_on(page, api)["result"]["ranked_by"] == "brier"

    page.goto(f"/runs/{new}")
    expect(page.locator(".previous")).to_contain_text("had accuracy")
    with page.expect_navigation():
        press(page, "Test the difference")
    assert run_on(page, api)["result"]["ranked_by"] == "accuracy"


def test_a_deleted_run_is_unticked(page, api):
    made = {name: evaluation(api, "unticked", name, 1)["id"] for name in ("a", "b", "c")}
    page.goto("/?project=unticked")
    for name in made:
        page.get_by_label(f"Compare {name}", exact=True).check()
    api.delete(f"/v1/runs/{made['c']}")
    press(page, "Compare 3 runs")
    expect(page.locator("main")).to_contain_text("One of these runs has been deleted")
    expect(page.locator("main")).not_to_contain_text(made["c"])
    page.go_back()
    expect(page.get_by_role("button", name="Compare 2 runs")).to_be_enabled()


def test_no_page_names_a_run_by_its_whole_id(page, api):
    unnamed, twin, other = (evaluation(api, "ids", name, gap)["id"] for name, gap in ((None, 6), ("a", 0), ("a", 1)))
    stranger = evaluation(api, "ids", None, 0, ids=None)["id"]
    api.put("/v1/projects/ids/aliases/best", json={"run": unnamed}).raise_for_status()
    made = [
        api.run("comparisons", {"project": "ids", "runs": runs}) for runs in ([unnamed, twin, other], [twin, stranger])
    ]
    rules = [{"metric": "accuracy", "better_by": 0}]
    made += [
        api.run(
            "gates", {"project": "ids", "run": unnamed, "baseline": stranger, "rules": rules, "allow_unpaired": True}
        )
    ]
    api.delete(f"/v1/runs/{stranger}")
    paths = [f"{path}?project=ids" for path in ("/", "/project", "/aliases", "/audit")]
    for path in [*paths, "/aliases/history?project=ids&name=best", *(f"/runs/{run['id']}" for run in made)]:
        page.goto(path)
        page.evaluate("document.querySelectorAll('.facts code, pre').forEach(each => each.remove())")
        shown = page.locator("main").text_content()
        assert [id_ for id_ in (unnamed, twin, other, stranger, *(run["id"] for run in made)) if id_ in shown] == [], (
            path
        )


def test_a_gate_is_made_from_a_runs_page(page, api):
    slices = {"slices": {"sex": ["f", "f", "m", "m"] * 15}}
    old, new = (evaluation(api, "gating", name, gap, **slices)["id"] for name, gap in (("old", 1), ("new", 4)))
    api.put("/v1/projects/gating/aliases/champion", json={"run": old}).raise_for_status()
    page.goto(f"/runs/{new}")
    press(page, "Make a gate", "link")
    first, second = (page.get_by_role("group", name=f"Rule {number}") for number in (1, 2))
    first.get_by_label("Metric").select_option(label="Log loss")
    expect(first.get_by_label("Condition")).to_have_value("at_most")
    first.get_by_label("Metric").select_option(label="Positive rate")
    expect(first.get_by_label("Condition").locator("option:enabled")).to_have_text(["At least", "At most"])
    first.get_by_label("Amount").fill("0,1")
    first.get_by_label("On", exact=True).select_option(label="Each value of “sex”")
    press(page, "Add a rule")
    second.get_by_label("Metric").select_option(label="Accuracy")
    second.get_by_label("Condition").select_option(label="Better than the baseline by")
    second.get_by_label("Amount").fill("0")
    page.keyboard.press("Enter")
    expect(second.locator(".error")).to_contain_text("“Baseline”")
    page.get_by_label("Baseline", exact=True).select_option(label="@champion: old")
    press(page, "Make the gate")
    request = run_on(page, api)["request"]
    expect(page.locator("h1")).to_have_text("Gate of new against old")
    assert [{key: value for key, value in rule.items() if value is not None} for rule in request["rules"]] == [
        {"metric": "positive_rate", "at_least": 0.1, "each_slice": "sex", "each_class": False},
        {"metric": "accuracy", "better_by": 0, "each_class": False},
    ]
    for leave in page.go_back, page.reload:
        leave()
        expect(second.get_by_label("Amount")).to_have_value("0")
        expect(second.get_by_label("Condition")).to_have_value("better_by")
        expect(page.get_by_label("Baseline", exact=True)).to_have_value(old)


def test_a_threshold_is_chosen_from_the_page_of_a_run_that_has_scores(page, api):
    decided = api.run("evaluations", {"project": "cutting", "labels": LABELS, "predictions": LABELS})["id"]
    page.goto(f"/runs/{decided}")
    expect(page.locator(".run-actions > a")).to_have_text(["Make a gate", "Make a monitor", "Plan a sample size"])
    page.goto(f"/runs/{evaluation(api, 'cutting', 'scored', 3)['id']}")
    press(page, "Choose a threshold", "link")
    page.get_by_label("Aim").select_option(label="The highest precision")
    page.get_by_label("Metric").select_option(label="Recall")
    page.get_by_label("Amount").fill("80")
    page.get_by_label("The bounds must hold").select_option(label="On these rows only")
    press(page, "Choose the threshold")
    expect(page.locator(".condition .error")).to_contain_text("out of its range")
    page.get_by_label("Amount").fill("0.8")
    press(page, "Choose the threshold")
    assert run_on(page, api)["result"]["confidence"] is None
    expect(page.locator(".opening")).to_contain_text("the highest precision that keeps recall at least 0.8")


def test_a_run_is_renamed_aliased_and_deleted_on_its_page(page, api):
    run, other = (evaluation(api, "upkeep", name, 1)["id"] for name in ("first", "other"))
    alias = "/v1/projects/upkeep/aliases/champion"
    api.put(alias, json={"run": other}).raise_for_status()
    page.goto(f"/runs/{run}")
    press(page, "Rename")
    page.get_by_label("Name", exact=True).fill('<b>"Zweite"</b>')
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text('<b>"Zweite"</b>')
    for name in "spare", "champion":
        press(page, "Alias")
        expect(page.get_by_role("dialog")).to_contain_text("@champion stands for other")
        page.get_by_label("Name of the alias").fill(name)
        press(page, "Set the alias")
        expect(page.locator(".title")).to_contain_text(f"@{name}")
    assert api.post(f"/runs/{run}/alias", data={"alias": " "}).status_code == 422
    api.post(f"/runs/{other}/unalias", data={"alias": "champion"})  # as from a page that is out of date
    press(page, "Alias")
    press(page, "Remove the alias spare")
    expect(page.locator(".title .alias")).to_have_text(["@champion"])
    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("So is its alias champion")
    press(page, "Keep it")
    assert api.get(alias).json()["run"] == run
    press(page, "Delete")
    page.get_by_role("button", name="Yes, delete it").dblclick()
    expect(names(page)).to_have_text(["other"])
    assert api.get(f"/v1/runs/{run}").status_code == 404


def test_in_dark_mode_all_text_stands_out_from_a_dark_ground(page, shop):
    page.emulate_media(color_scheme="dark")
    for path in (
        "/project?project=shop",
        "/?project=shop&sort=-f1",
        f"/runs/{shop[0]['id']}/gate",
        "/audit?project=shop",
    ):
        page.goto(path)
        faint = page.evaluate("""() => {
            const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).reduce((sum, part) => sum + part / 765, 0);
            const ground = at => {
                const colour = getComputedStyle(at).backgroundColor;
                return colour.endsWith(", 0)") ? ground(at.parentElement) : colour;
            };
            const texts = [...document.querySelectorAll("body *")].filter(each => each.checkVisibility()
                && [...each.childNodes].some(child => child.nodeType === Node.TEXT_NODE && child.data.trim()));
            const ink = each => getComputedStyle(each)[each instanceof SVGElement ? "fill" : "color"];
            const bright = [...document.querySelectorAll("html, .bar, .panel, .sheet, #compare, select")]
                .filter(each => light(ground(each)) > 0.3);
            return [...bright, ...texts.filter(each => Math.abs(light(ink(each)) - light(ground(each))) < 0.35)]
                .map(each => each.outerHTML.slice(0, 100));
        }""")
        assert faint == [], path
