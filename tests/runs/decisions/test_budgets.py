"""Budgets of gates, and the count of the looks at a test set."""

import io
import sqlite3
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from hashlib import sha256
from uuid import uuid4
from xml.etree import ElementTree

import polars as pl
import pytest
from scipy import stats

from tests.runs.decisions.models import codes, evaluate, scored
from tests.runs.decisions.test_gates import right_in
from tests.servers import ADMIN_KEY, bearer, command

LABELS, SCORES = scored(40, [2.0])
IDS = list(range(40))


@pytest.fixture
def project():
    return f"budgets-{uuid4().hex}"


@pytest.fixture(scope="module")
def ninety(api):
    return right_in(api, 90, 100)


def floor(run, project, limit=0.5, gates=None, **more):
    budget = {} if gates is None else {"budget": {"name": "q1", "gates": gates}}
    return {"run": run, "project": project, "rules": [{"metric": "accuracy", "at_least": limit}], **budget, **more}


def used(api, project):
    return [each["used"] for each in api.get(f"/v1/projects/{project}/budgets").json()["items"]]


@pytest.mark.parametrize(
    ("limit", "alone", "shared"),
    [(0.75, "pass", "pass"), (0.8, "pass", "inconclusive"), (0.96, "fail", "inconclusive"), (0.98, "fail", "fail")],
)
def test_each_gate_of_a_budget_has_an_equal_part_of_its_risk(api, project, ninety, limit, alone, shared):
    assert api.run("gates", floor(ninety, project, limit))["result"]["verdict"] == alone
    result = api.run("gates", floor(ninety, project, limit, 30))["result"]
    (rule,) = result["rules"]
    assert (result["verdict"], result["confidence"]) == (shared, 0.95)
    assert result["budget"] == {"name": "q1", "gates": 30, "used": 1}
    exact = stats.binomtest(90, 100).proportion_ci(1 - 2 * 0.05 / 30)
    assert [rule["estimate"]["low"], rule["estimate"]["high"]] == pytest.approx(list(exact))
    assert rule["p_fail"] == pytest.approx(min(30 * stats.binom.cdf(90, 100, limit), 1))


def test_the_rows_needed_allow_for_the_budget(api, project):
    """A clean record passes a floor of 0.9 once 0.9 ** n <= 0.05 / 30, which is from 61 rows."""
    short = api.run("gates", floor(right_in(api, 60, 60), project, 0.9, 30))["result"]
    assert (short["verdict"], short["rules"][0]["rows_needed"]) == ("inconclusive", 61)
    assert short["next_step"] == "Gate again with this budget when the test set has grown to about 61 rows or more."
    assert api.run("gates", floor(right_in(api, 61, 61), project, 0.9, 30))["result"]["verdict"] == "pass"


def test_a_bound_that_is_not_exact_leaves_room_for_its_error_in_the_tail(api, project):
    """With 16 gates, it is taken at 0.05 / 16 / 16 ** 0.25. Squared errors are skewed up, so the low side is thin."""
    body = floor(evaluate(api, labels=LABELS, scores=SCORES), project, rules=[{"metric": "brier", "at_most": 0.2}])
    (shared,) = api.run("gates", body | {"budget": {"name": "q1", "gates": 16}})["result"]["rules"]
    (strict,) = api.run("gates", body | {"confidence": 1 - 0.05 / 32})["result"]["rules"]
    assert shared["estimate"]["high"] == pytest.approx(strict["estimate"]["high"])
    assert shared["estimate"]["low"] < strict["estimate"]["low"] - 0.005
    assert shared["rows_needed"] == strict["rows_needed"] > 40


@pytest.mark.parametrize(("gates", "confidence"), [(0, 0.95), (1001, 0.95), (101, 0.9999)])
def test_a_budget_past_the_limits_is_refused(api, project, ninety, gates, confidence):
    (fault,) = api.refused("gates", floor(ninety, project, gates=gates, confidence=confidence))["errors"]
    assert fault["loc"][-2:] == ["budget", "gates"]


def test_a_gap_is_bounded_at_the_budgets_level_too(api, project):
    run = right_in(api, 170, 200, slices={"third": [row % 3 for row in range(200)]})
    body = {"run": run, "project": project, "rules": [{"metric": "accuracy", "max_gap": 0.3, "each_slice": "third"}]}
    (shared,) = api.run("gates", body | {"budget": {"name": "q1", "gates": 5}})["result"]["rules"]
    (strict,) = api.run("gates", body | {"confidence": 0.99})["result"]["rules"]
    assert shared["estimate"] == pytest.approx(strict["estimate"])
    for name, each in shared["slices"].items():
        assert each["estimate"] == pytest.approx(strict["slices"][name]["estimate"])


def test_asking_the_same_again_is_free_and_ignores_the_new_seed(api, project):
    run = evaluate(api, labels=LABELS, scores=SCORES, project=project)
    api.put(f"/v1/projects/{project}/aliases/new", json={"run": run}).raise_for_status()
    rules = [{"metric": "average_precision", "at_least": 0.5}, {"metric": "error_rate", "at_most": 0.5}]
    plain = {"run": run, "project": project, "rules": rules}
    body = plain | {"budget": {"name": "q1", "gates": 1}}
    first = api.run("gates", body | {"seed": 1})
    assert api.run("gates", plain | {"seed": 2})["result"]["rules"] != first["result"]["rules"]
    api.delete(f"/v1/runs/{first['id']}").raise_for_status()

    respelled = [{"metric": "error", "at_most": 0.5}, rules[0]]
    again = api.run("gates", body | {"run": f"{project}@new", "rules": respelled, "seed": 2, "name": "b"})["result"]
    assert again["rules"][::-1] == first["result"]["rules"]
    assert (first["result"]["repeat_of"], again["repeat_of"], again["budget"]["used"]) == (None, first["id"], 1)


def test_another_run_baseline_rule_or_pairing_costs_a_gate(api, project):
    a, b = (evaluate(api, labels=LABELS, scores=SCORES, ids=IDS) for _ in range(2))
    rule = {"metric": "recall", "at_least": 0.5}
    shared = {"baseline": b, "pair_by": "shared_ids"}
    changes = [{}, {"run": b}, {"baseline": a}, {"baseline": b}, shared, shared | {"max_unshared": 0.5}]
    changes += [{"rules": [rule | each]} for each in ({"at_least": 0.6}, {"class": 0}, {"each_class": True})]
    body = floor(a, project, gates=20, rules=[rule])
    spent = [api.run("gates", body | change)["result"]["budget"]["used"] for change in changes]
    assert spent == list(range(1, len(changes) + 1))


def test_a_refusal_names_the_remedy_and_leaves_nothing_behind(api, project, ninety):
    api.refused("gates", floor(ninety, project, 5, 7))
    assert used(api, project) == []
    last = api.run("gates", floor(ninety, project, 0.5, 1))["result"]
    assert last["next_step"].endswith("The budget is spent, so a further gate needs a new test set and a new budget.")
    before = api.get("/v1/audit", params={"project": project}).json()
    for body, words in (
        (floor(ninety, project, 0.6, 1), "is spent: it was for 1 gate. Gather a new test set"),
        (floor(ninety, project, 0.5, 2), "is for 1 gate at 95% confidence, and this gate asks for 2 gates at 95%"),
        (floor(ninety, project, 0.5, 1, confidence=0.9), "asks for 1 gate at 90% confidence. A budget cannot be"),
    ):
        response = api.post("/v1/gates", json=body)
        assert response.status_code == 409
        assert words in response.json()["detail"]
    assert api.get("/v1/audit", params={"project": project}).json() == before
    assert len(api.get("/v1/runs", params={"project": project}).json()["items"]) == 1
    assert api.run("gates", floor(ninety, f"{project}-2", 0.6, 2))["result"]["budget"]["used"] == 1


def test_a_budget_is_read_for_free_and_its_spending_is_in_the_trail(api, project, ninety):
    gate = api.run("gates", floor(ninety, project, gates=3))["id"]
    api.run("gates", floor(ninety, project, budget={"name": "a", "gates": 2}))
    url = f"/v1/projects/{project}/budgets"
    assert api.get(f"{url}/q1").json() == {"name": "q1", "gates": 3, "used": 1, "project": project, "confidence": 0.95}
    assert api.get(f"{url}/q2").status_code == 404
    first = api.get(url, params={"limit": 1}).json()
    second = api.get(url, params={"limit": 1, "cursor": first["next_cursor"]}).json()
    assert ([each["name"] for each in first["items"] + second["items"]], second["next_cursor"]) == (["a", "q1"], None)
    (entry,) = api.get("/v1/audit", params={"project": project, "target": "q1"}).json()["items"]
    assert (entry["action"], entry["details"]) == ("budget.spend", {"run": gate, "used": "1", "gates": "3"})


def test_every_report_states_the_level_of_the_bounds(api, project, ninety):
    gate = api.run("gates", floor(ninety, project, 0.75, 30))
    assert gate["result"]["summary"].endswith('with 95% confidence, allowing for the 30 gates of budget "q1".')
    reports = {
        name: api.get(f"/v1/runs/{gate['id']}/report", params={"format": name}).text
        for name in ("html", "markdown", "junit")
    }
    assert all("with 99.83% confidence; the rule needs" in text for text in reports.values())
    for name in "html", "markdown":
        assert "one-sided 99.83% bound" in reports[name]
        assert "has used 1 of the 30 gates" in reports[name]
    properties = {each.get("name"): each.get("value") for each in ElementTree.XML(reports["junit"]).iter("property")}
    assert properties.items() >= {"budget.name": "q1", "budget.gates": "30", "budget.used": "1"}.items()


def looks(api, project, **evaluation):
    return api.run("gates", floor(evaluate(api, **evaluation), project))["result"]["looks"]


def test_the_fifth_different_run_on_a_test_set_is_warned_whatever_was_deleted(api, project):
    runs = [evaluate(api, labels=LABELS, scores=SCORES) for _ in range(5)]
    for run in runs[:4]:
        gates = [api.run("gates", floor(run, project, limit)) for limit in (0.5, 0.6)]
        assert not any(map(codes, gates))
        for id_ in run, *(gate["id"] for gate in gates):
            api.delete(f"/v1/runs/{id_}").raise_for_status()
    fifth = api.run("gates", floor(runs[4], project, 0.6))
    (warning,) = fifth["warnings"]
    assert (warning["code"], warning["message"][:16]) == ("test_set_reused", "5 different runs")
    assert [each["field"] for each in warning["remedies"]] == ["budget", "ids"]
    assert fifth["result"]["rules"] == gates[1]["result"]["rules"]
    assert list(codes(api.run("gates", floor(runs[4], project, gates=2)))) == ["looks_outside_budget"]
    assert api.run("gates", floor(runs[4], f"{project}-2"))["result"]["looks"] == 1


def test_a_test_set_is_the_same_however_it_was_uploaded(api, project):
    table, parquet = pl.DataFrame({"id": IDS, "y": LABELS, "p": SCORES}), io.BytesIO()
    table.reverse().with_columns(pl.col("y") == 1, pl.col("id").cast(float), q=1 - pl.col("p")).write_parquet(parquet)
    words = [("No", "yes")[each] for each in LABELS]
    ways = [
        {"labels": LABELS, "scores": SCORES, "ids": list(map(str, IDS))},
        {"dataset": api.upload(table.write_csv().encode()), "labels": "y", "scores": "p", "ids": "id"},
        {"dataset": api.upload(parquet.getvalue(), "a.parquet"), "labels": "y", "scores": "q", "ids": "id"},
        {"labels": words, "predictions": ["maybe", *words[1:]], "classes": ["yes", "maybe", "No"], "ids": IDS},
        {"labels": LABELS, "scores": SCORES},
        {"labels": LABELS, "scores": SCORES, "ids": IDS},
    ]
    assert [looks(api, project, **way) for way in ways] == [1, 2, 3, 4, 5, 6]


def test_other_ids_or_other_labels_make_another_test_set(api, project):
    ways = [
        {"labels": LABELS, "ids": IDS},
        {"labels": LABELS, "ids": [40 + each for each in IDS]},
        {"labels": LABELS, "ids": IDS[::-1]},
        {"labels": [1 - each for each in LABELS], "ids": IDS},
        {"labels": [1 - LABELS[0], *LABELS[1:]], "ids": IDS},
        {"labels": LABELS[::-1]},
        {"labels": LABELS, "groups": [each // 2 for each in IDS]},
        {"labels": LABELS, "groups": [20 + each // 2 for each in IDS]},
    ]
    assert [looks(api, project, scores=SCORES, **way) for way in ways] == [1] * len(ways)
    # Without ids, these rows may be any one of the first three sets, but not all of them.
    assert looks(api, project, labels=LABELS, scores=SCORES) == 2
    assert looks(api, project, confusion={"classes": [0, 1], "counts": [[45, 5], [5, 45]]}) is None


def test_sets_of_labels_are_the_same_in_any_order_of_the_rows_and_the_classes(api, project):
    sets = [["a", "b"][: row % 3] for row in IDS]
    found = []
    for labels, ids, classes in (
        (sets, IDS, ["a", "b"]),
        (sets[::-1], IDS[::-1], ["c", "b", "a"]),
        (sets, IDS[::-1], None),
    ):
        run = evaluate(api, task="multilabel", labels=labels, predictions=sets, ids=ids, classes=classes)
        body = floor(run, project, rules=[{"metric": "f1_micro", "at_least": 0.5}])
        found.append(api.run("gates", body)["result"]["looks"])
    assert found == [1, 2, 1]


def test_challengers_that_each_lack_a_row_look_at_the_baselines_test_set(api, project):
    baseline = evaluate(api, labels=LABELS, scores=SCORES, ids=IDS)
    for count, kept in enumerate((slice(1, None), slice(-1)), 1):
        run = evaluate(api, labels=LABELS[kept], scores=SCORES[kept], ids=IDS[kept])
        gate = api.run("gates", floor(run, project, baseline=baseline, pair_by="shared_ids"))
        assert gate["result"]["looks"] == count


def test_the_stored_hashes_keep_their_form(server, api, project):
    """Any other form would forget what earlier releases counted."""
    run = evaluate(api, labels=["y", "n"], predictions=["y", "y"], ids=["b", "aa"])
    api.run("gates", floor(run, project, gates=2))
    query = "SELECT by_position, by_ids, claim FROM looks JOIN budget_claims USING (project) WHERE project = ?"
    with closing(sqlite3.connect(server.folder / "errorbar.db")) as connection:
        found = connection.execute(query, [project]).fetchall()
    claim = rf'["{run}", null, null, ["[\"accuracy\", \"at_least\", 0.5, null, null, null, null]"]]'
    forms = b"(2,)" + struct.pack("<2i", 1, 0), struct.pack("<4i", 0, 1, 2, 1) + b"aab", claim.encode()
    assert found == [tuple(sha256(each).hexdigest() for each in forms)]


def test_a_cancelled_gate_stays_spent_and_can_be_asked_again(api, project, ninety):
    first = api.start("gates", floor(ninety, project, gates=1))
    api.post(f"/v1/runs/{first}/cancel")  # What follows holds whether or not this came in time.
    assert api.post("/v1/gates", json=floor(ninety, project, 0.6, 1)).status_code == 409
    assert api.run("gates", floor(ninety, project, gates=1))["result"]["repeat_of"] == first


def test_replicas_spend_a_budget_once_and_nothing_refunds_it(start_server, database_url):
    settings = {"database_url": database_url, "api_keys": ADMIN_KEY, "workers": 1, "small_workers": 1}
    replicas = [start_server(**settings).api for _ in range(2)]
    api = replicas[0]
    runs = [evaluate(api, labels=LABELS, scores=SCORES) for _ in range(8)]

    def send_all(bodies, **headers):
        def send(place):
            return replicas[place % 2].post("/v1/gates?wait=0", json=bodies[place], headers=headers)

        with ThreadPoolExecutor(len(bodies)) as pool:
            answers = list(pool.map(send, range(len(bodies))))
        assert {each.status_code for each in answers} <= {201, 202, 409}
        return [api.ended(each.json()["id"]) for each in answers if each.status_code != 409]

    passed = send_all([floor(run, "many", gates=3) for run in runs])
    assert sorted(each["result"]["budget"]["used"] for each in passed) == [1, 2, 3]
    assert sorted(each["result"]["looks"] for each in send_all([floor(run, "free") for run in runs])) == [*range(1, 9)]
    repeats = send_all([floor(runs[0], "same", gates=3, seed=seed) for seed in range(6)])
    assert sum(each["result"]["repeat_of"] is None for each in repeats) == 1
    retries = send_all([floor(runs[0], "retried", gates=3)] * 6, **{"Idempotency-Key": "once"})
    assert (len(retries), len({each["id"] for each in retries})) == (6, 1)

    assert command("prune", "--older-than", "0", database_url=database_url).returncode == 0
    assert api.get("/v1/runs").json()["items"] == []
    assert [used(api, name) for name in ("many", "same", "retried")] == [[3], [1], [1]]
    api.headers.update(bearer(api.new_key("editor", "many", "free")["key"]))
    spent, free = (evaluate(api, labels=LABELS, scores=SCORES, project=name) for name in ("many", "free"))
    assert api.post("/v1/gates", json=floor(spent, "many", gates=3)).status_code == 409
    assert api.run("gates", floor(free, "free", gates=3))["result"]["looks"] == 9
