"""Rules on classes, on slices and on gaps; pairing on shared rows; and what a gate says about its verdict."""

from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import recall_score, roc_auc_score

from tests.runs.decisions.models import codes, evaluate, scored
from tests.runs.decisions.test_gates import gate, right_in
from tests.servers import EXAMPLES


def exact(hits, n, level=0.9):
    return list(stats.binomtest(hits, n).proportion_ci(level))


def ends(evidence):
    return [evidence["estimate"]["low"], evidence["estimate"]["high"]]


def report(api, run, format):
    return api.get(f"/v1/runs/{run['id']}/report", params={"format": format}).raise_for_status().text


def by_state(api, **states):
    """A run with 100 negatives in each state, and that state's `(caught, positives)`."""
    labels, predictions, names = [], [], []
    for name, (caught, positives) in states.items():
        labels += [1] * positives + [0] * 100
        predictions += [1] * caught + [0] * (positives - caught + 100)
        names += [name] * (positives + 100)
    return evaluate(api, labels=labels, predictions=predictions, slices={"state": names}, name="new")


@pytest.fixture(scope="module")
def states(api):
    return by_state(api, big=(180, 200), fair=(70, 100), tiny=(0, 1), none=(0, 0))


@pytest.fixture(scope="module")
def animals(api):
    counts = [[90, 8, 2], [20, 30, 0], [1, 0, 3]]
    return evaluate(api, confusion={"classes": ["cat", "dog", "emu"], "counts": counts})


class TestClasses:
    def test_each_class_is_judged_against_the_rest(self, api, animals):
        (found,) = gate(api, animals, {"metric": "recall", "at_least": 0.8, "each_class": True})["rules"]
        verdicts = {name: each["verdict"] for name, each in found["classes"].items()}
        assert verdicts == {"cat": "pass", "dog": "fail", "emu": "inconclusive"}
        assert (found["verdict"], found["deciding_class"]) == ("fail", "dog")
        assert ends(found) == pytest.approx(exact(30, 50))

    def test_one_class_is_named_as_class_in_the_request_and_the_result(self, api, animals):
        made = api.run("gates", {"run": animals, "rules": [{"metric": "precision", "at_least": 0.6, "class": "dog"}]})
        (found,) = made["result"]["rules"]
        assert made["request"]["rules"][0]["class"] == found["class"] == "dog"
        assert ends(found) == pytest.approx(exact(30, 38))

    @pytest.mark.parametrize(
        ("metric", "skipped"), [("recall", ["emu"]), ("precision", ["dog", "emu"]), ("specificity", [])]
    )
    def test_min_rows_counts_the_denominator(self, api, animals, metric, skipped):
        rule = {"metric": metric, "at_least": 0.3, "each_class": True, "min_rows": 50}
        (found,) = gate(api, animals, rule)["rules"]
        assert (found["verdict"], found["skipped"]) == ("pass", skipped)

    def test_the_negative_class_keeps_the_runs_threshold(self, api):
        labels, scores = scored(200, [1.5])
        run = evaluate(api, labels=labels, scores=scores, threshold=0.2)
        rules = [{"metric": name, "at_least": 0.1, "class": 0} for name in ("recall", "roc_auc")]
        expected = [recall_score(labels, np.array(scores) >= 0.2, pos_label=0), roc_auc_score(labels, scores)]
        assert [each["run_value"] for each in gate(api, run, *rules)["rules"]] == pytest.approx(expected)

    def test_a_baseline_is_matched_by_the_names_of_its_classes(self, api):
        labels, ids = ["a", "b", "c"] * 40, list(range(120))
        run = evaluate(api, labels=labels, predictions=labels, ids=ids)
        baseline = evaluate(api, labels=labels, predictions=["a", "b", "a"] * 40, ids=ids, classes=["c", "b", "a"])
        (found,) = gate(api, run, {"metric": "recall", "better_by": 0, "each_class": True}, baseline=baseline)["rules"]
        assert {name: each["estimate"]["value"] for name, each in found["classes"].items()} == {"a": 0, "b": 0, "c": 1}

    def test_the_classes_of_a_multilabel_run_are_its_labels(self, api):
        labels, predictions = [["x"], ["x", "y"], ["y"], []] * 20, [["x"], ["x"], ["y"], []] * 20
        run = evaluate(api, task="multilabel", labels=labels, predictions=predictions)
        (found,) = gate(api, run, {"metric": "recall", "at_least": 0.8, "each_class": True})["rules"]
        assert ends(found["classes"]["x"]) == pytest.approx(exact(40, 40))
        assert (found["verdict"], found["deciding_class"], found["run_value"]) == ("fail", "y", 0.5)

    def test_a_class_whose_scores_are_unknown_gets_no_stand_in_for_its_auc(self, api):
        labels = ["a", "b", "c"] * 10
        scores = [{"a": 0.7, "b": 0.2}, {"b": 0.6, "a": 0.3}, {"c": 0.8, "a": 0.1}] * 10
        run = evaluate(api, labels=labels, scores=scores)
        (found,) = gate(api, run, {"metric": "roc_auc", "at_least": 0.5, "each_class": True})["rules"]
        assert {name: each["run_value"] for name, each in found["classes"].items()} == {"a": 1, "b": None, "c": None}
        assert "unknown" in found["reason"]

    def test_a_classs_rejection_rate_is_of_its_own_rows_and_one_class_limits_no_abstentions(self, api):
        run = evaluate(api, labels=[0] * 180 + [1] * 20, predictions=[0] * 180 + [1, "?"] * 10, abstain_label="?")
        rule = {"metric": "rejection_rate", "at_most": 0.2}
        (found,) = gate(api, run, rule | {"each_class": True})["rules"]
        assert (found["verdict"], found["run_value"]) == ("fail", 0.5)
        assert "on all rows" in api.refused("gates", {"run": run, "rules": [rule | {"class": 0}]})["detail"]

    def test_a_resampling_counts_each_row_once(self, api):
        body = {"dataset": api.upload(EXAMPLES / "iris.csv"), "labels": "label", "model": {"learner": "lda"}}
        body |= {"method": {"type": "kfold", "folds": 3, "repeats": 2}, "slices": {"half": ["a", "b"] * 75}}
        rule = {"metric": "recall", "each_class": True}
        rules = [rule | {"at_least": 0.7}, rule | {"max_gap": 0.6, "each_slice": "half"}]
        result = gate(api, api.run("resamplings", body)["id"], *rules)
        assert result["verdict"] == "pass"
        assert [each["rows_behind"] for found in result["rules"] for each in found["classes"].values()] == [50] * 6


class TestSlices:
    def test_one_value_is_judged_alone(self, api, states):
        (found,) = gate(api, states, {"metric": "recall", "at_least": 0.6, "slice": {"state": "fair"}})["rules"]
        assert (found["verdict"], found["n"], found["rows_behind"]) == ("pass", 200, 100)
        assert ends(found) == pytest.approx(exact(70, 100))

    def test_min_rows_skips_the_slices_with_few_positives_and_says_so(self, api, states):
        rule = {"metric": "recall", "at_least": 0.6, "each_slice": "state"}
        without = gate(api, states, rule)
        assert (without["verdict"], "`min_rows`" in without["next_step"]) == ("inconclusive", True)
        made = api.run("gates", {"run": states, "rules": [rule | {"min_rows": 100}]})
        (found,) = made["result"]["rules"]
        assert (found["verdict"], found["skipped"], list(found["slices"])) == (
            "pass",
            ["none", "tiny"],
            ["big", "fair"],
        )
        assert "apart from 2 slices" in made["result"]["summary"]
        suite = ElementTree.fromstring(report(api, made, "junit")).find("testsuite")
        assert [suite.get(name) for name in ("tests", "failures", "skipped")] == ["4", "0", "2"]

    @pytest.mark.parametrize("condition", ["at_least", "max_gap"])
    def test_a_rule_that_skips_everything_is_inconclusive(self, api, states, condition):
        rule = {"metric": "recall", condition: 0.5, "each_slice": "state", "min_rows": 201}
        made = api.run("gates", {"run": states, "rules": [rule]})
        assert (made["result"]["verdict"], len(made["result"]["rules"][0]["skipped"])) == ("inconclusive", 4)
        assert ElementTree.fromstring(report(api, made, "junit")).get("failures") == "1"
        assert "Lower `min_rows`" in report(api, made, "markdown")

    def test_a_slice_that_cannot_be_judged_has_no_estimate(self, api):
        labels, scores = [0, 1] * 20 + [1] + [0] * 19, [0.2, 0.8] * 20 + [0.1] + [0.3] * 19
        run = evaluate(api, labels=labels, scores=scores, slices={"state": ["big"] * 40 + ["one"] * 20})
        (found,) = gate(api, run, {"metric": "roc_auc", "at_least": 0.5, "each_slice": "state"})["rules"]
        assert found["deciding_slice"] == "one"
        assert found["estimate"]["value"] is found["slices"]["one"]["estimate"]["value"] is None


class TestGaps:
    @pytest.mark.parametrize(("limit", "verdict"), [(0.35, "pass"), (0.2, "inconclusive"), (0.05, "fail")])
    def test_two_slices_get_newcombes_interval_from_exact_bounds(self, api, states, limit, verdict):
        (found,) = gate(api, states, {"metric": "recall", "max_gap": limit, "each_slice": "state", "min_rows": 9})[
            "rules"
        ]
        (a_low, a_high), (b_low, b_high) = exact(180, 200, 0.95), exact(70, 100, 0.95)
        expected = [0.2 - np.hypot(0.9 - a_low, b_high - 0.7), 0.2 + np.hypot(a_high - 0.9, 0.7 - b_low)]
        assert (found["verdict"], found["gap_between"]) == (verdict, ["big", "fair"])
        assert ends(found) == pytest.approx(expected)

    def test_the_bounds_are_shared_out_over_all_ordered_pairs(self, api):
        run = by_state(api, a=(80, 100), b=(80, 100), c=(80, 100))
        (found,) = gate(api, run, {"metric": "recall", "max_gap": 0.1, "each_slice": "state"})["rules"]
        low, high = exact(80, 100, 1 - 2 * 0.05 / 6)
        assert ends(found) == pytest.approx([0, np.hypot(high - 0.8, 0.8 - low)])

    def test_a_limit_of_zero_is_not_failed_by_chance(self, api):
        run = by_state(api, a=(86, 100), b=(78, 100))
        (found,) = gate(api, run, {"metric": "recall", "max_gap": 0, "each_slice": "state"})["rules"]
        assert found["verdict"] == "inconclusive"
        assert found["p_fail"] == pytest.approx(stats.fisher_exact([[86, 14], [78, 22]]).pvalue, abs=0.03)

    @pytest.mark.parametrize(("limit", "verdict"), [(1, "inconclusive"), (0.01, "fail")])
    def test_a_slice_without_bounds_stops_a_pass_but_not_a_fail(self, api, states, limit, verdict):
        made = api.run(
            "gates", {"run": states, "rules": [{"metric": "recall", "max_gap": limit, "each_slice": "state"}]}
        )
        assert (made["result"]["verdict"], made["result"]["rules"][0]["estimate"]["high"]) == (verdict, None)
        assert ElementTree.fromstring(report(api, made, "junit")).get("tests") == "1"

    def test_groups_that_pull_two_slices_apart_widen_the_bounds(self, api):
        def upper(right_in_second):
            groups = [*range(60)] * 2
            predictions = [int(group < 30) for group in range(60)] + [int(right_in_second(each)) for each in range(60)]
            body = {"labels": [1] * 120, "classes": [0, 1], "slices": {"s": [0] * 60 + [1] * 60}}
            run = evaluate(api, predictions=predictions, groups=groups, **body)
            return ends(gate(api, run, {"metric": "accuracy", "max_gap": 0.1, "each_slice": "s"})["rules"][0])[1]

        # Two equal errors add up to twice one at a correlation of -1, and to √2 times one at a correlation of 0.
        assert upper(lambda group: group >= 30) == pytest.approx(2**0.5 * upper(lambda group: group % 2))


@pytest.fixture(scope="module")
def rows():
    labels, new, old = map(np.array, scored(400, [2.5, 0.5]))
    return labels, new, old


class TestSharedIds:
    RULE = {"metric": "recall", "better_by": 0}  # noqa: RUF012

    def evaluate(self, api, labels, scores, rows, **more):
        return evaluate(api, labels=labels[rows].tolist(), scores=scores[rows].tolist(), ids=rows.tolist(), **more)

    def test_the_result_is_that_of_runs_on_the_shared_rows_alone(self, api, rows):
        labels, new, old = rows
        relabelled, shared = np.where(np.arange(400) == 7, 1 - labels, labels), np.delete(np.arange(400), [0, 7, 399])
        run = self.evaluate(api, labels, new, np.arange(399), slices={"s": [row % 2 for row in range(399)]})
        baseline = self.evaluate(api, relabelled, old, np.arange(399, 0, -1))
        plain = [self.evaluate(api, labels, each, shared, slices={"s": (shared % 2).tolist()}) for each in (new, old)]
        rules = [self.RULE, self.RULE | {"each_slice": "s"}, {"metric": "recall", "at_least": 0.5}]
        assert "shared_ids" in api.refused("gates", {"run": run, "baseline": baseline, "rules": rules})["detail"]
        made = api.run("gates", {"run": run, "baseline": baseline, "rules": rules, "pair_by": "shared_ids"})
        result, expected = made["result"], gate(api, plain[0], *rules, baseline=plain[1])
        assert (result["verdict"], result["paired_by"], codes(made)) == ("pass", "ids", {"unshared_rows"})
        assert result["shared"] == {"n": 397, "left_out": {run: 2, baseline: 2}, "relabelled": 1}
        assert result["rules"][:2] == expected["rules"][:2]
        assert result["rules"][2]["n"] == 399

        compared = api.run("comparisons", {"runs": [run, baseline], "pair_by": "shared_ids"})["result"]
        alone = api.run("comparisons", {"runs": plain})["result"]
        assert (compared["n"], compared["paired_by"], compared["shared"]) == (397, "ids", result["shared"])
        for found, wanted in zip(compared["ranking"], alone["ranking"], strict=True):
            assert found["metrics"]["roc_auc"] == pytest.approx(wanted["metrics"]["roc_auc"])
        first, second = (each["pairs"][0]["metrics"]["roc_auc"]["difference"] for each in (compared, alone))
        assert first == pytest.approx(second)

    def test_too_many_rows_left_out_of_either_run_make_it_inconclusive(self, api, rows):
        labels, new, old = rows
        run, baseline = self.evaluate(api, labels, new, np.arange(380)), self.evaluate(api, labels, old, np.arange(400))
        for a, b, verdict in ((run, baseline, "pass"), (baseline, run, "fail")):
            result = gate(api, a, self.RULE, baseline=b, pair_by="shared_ids")
            assert (result["verdict"], "5% of the rows" in result["summary"]) == ("inconclusive", True)
            assert gate(api, a, self.RULE, baseline=b, pair_by="shared_ids", max_unshared=0.05)["verdict"] == verdict
        body = {"runs": [run, baseline], "pair_by": "shared_ids"}
        assert "many_unshared_rows" in codes(api.run("comparisons", body))
        assert "many_unshared_rows" not in codes(api.run("comparisons", body | {"max_unshared": 0.05}))

    def test_one_data_set_needs_no_ids_and_a_lost_row_may_take_a_class_with_it(self, api, tmp_path):
        (file := tmp_path / "rows.csv").write_text("y,a,b\n" + "p,p,p\nq,q,p\n" * 60 + "r,r,\n")
        body = {"dataset": api.upload(file), "labels": "y", "missing": "drop"}
        runs = [evaluate(api, predictions=column, **body) for column in "ab"]
        result = gate(api, runs[0], {"metric": "accuracy", "better_by": 0}, baseline=runs[1], pair_by="shared_ids")
        assert (result["verdict"], result["paired_by"], result["rules"][0]["run_value"]) == ("pass", "dataset", 1)
        assert api.run("comparisons", {"runs": runs, "pair_by": "shared_ids"})["result"]["n"] == 120

    @pytest.mark.parametrize(("ids", "cause"), [(None, "needs `ids`"), (list(range(20, 40)), "no id in common")])
    def test_runs_that_share_nothing_are_refused(self, api, ids, cause):
        runs = [right_in(api, 15, 20, ids=list(range(20))), right_in(api, 15, 20, ids=ids)]
        assert cause in api.refused("comparisons", {"runs": runs, "pair_by": "shared_ids"})["detail"]


@pytest.fixture(scope="module")
def runs(api):
    labels, scores = scored(400, [1.5])
    body = {"labels": labels, "scores": scores, "ids": list(range(400))}
    return [evaluate(api, threshold=cut, name=name, **body) for name, cut in (("new", 0.1), ("old", 0.5))]


class TestThresholds:
    @pytest.mark.parametrize(
        ("other", "warns"),
        [
            ({"metric": "roc_auc", "not_worse_by": 0.1}, True),
            ({"metric": "fnr", "at_most": 0.5}, True),
            ({"metric": "precision", "at_least": 0.1, "class": 0}, True),
            ({"metric": "precision", "at_least": 0.1}, False),
            ({"metric": "recall", "at_least": 0.1, "each_class": True}, False),
            ({"metric": "f1", "not_worse_by": 0.1}, False),
        ],
    )
    def test_rules_on_one_side_of_the_trade_get_a_warning(self, api, runs, other, warns):
        body = {"run": runs[0], "baseline": runs[1], "rules": [{"metric": "recall", "better_by": 0}, other]}
        assert ("thresholds_differ" in codes(api.run("gates", body))) == warns

    def test_equal_thresholds_get_none(self, api, runs):
        body = {"run": runs[0], "baseline": runs[0], "rules": [{"metric": "recall", "better_by": 0}]}
        assert codes(api.run("gates", body)) == {"same_run"}

    def test_the_report_of_a_failed_gate_stands_without_its_runs(self, api, runs):
        labels, scores = scored(400, [1.5])
        run = evaluate(api, labels=labels, scores=scores, ids=list(range(400)), threshold=0.9, name="strict")
        digest = api.ended(run)["provenance"]["hashes"]["inline"]
        made = api.run(
            "gates", {"run": run, "baseline": runs[1], "rules": [{"metric": "recall", "not_worse_by": 0.01}]}
        )
        api.delete(f"/v1/runs/{run}").raise_for_status()
        ours, theirs = (recall_score(labels, np.array(scores) >= cut) for cut in (0.9, 0.5))
        assert made["result"]["summary"] == (
            f'"strict" fails the rule: its recall is {ours:.3g} against {theirs:.3g} for "old", '
            "and must be no more than 0.01 worse."
        )
        written = report(api, made, "markdown").replace("\\", "")
        facts = ("| Rows | 400 | 400 |", f"| Positives | {sum(labels)} |", "| Threshold | 0.9 | 0.5 |", digest)
        assert [each for each in (*facts, "Next step: Keep", "Recall must be") if each not in written] == []


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"max_gap": 0.1}, "`each_slice`"),
        ({"max_gap": 5, "each_slice": "state"}, "0.05"),
        ({"at_least": 0.5, "min_rows": 5}, "`each_class`"),
        ({"at_least": 0.5, "class": 1, "each_class": True}, "either"),
        ({"at_least": 0.5, "class": "cat"}, "not a class"),
        ({"at_least": 0.5, "slice": {"state": "utopia"}}, "no value"),
        ({"at_least": 0.5, "slice": {"sex": "f"}}, "no slice"),
        ({"at_least": 0.5, "slice": {"state": "big"}, "each_slice": "state"}, "same slice"),
        ({"at_least": 0.5, "each_class": True, "metric": "accuracy"}, "all the classes at once"),
        ({"at_least": 0.5, "each_class": True, "metric": "roc_auc"}, "`scores`"),
    ],
)
def test_a_rule_with_an_unclear_scope_is_refused_at_its_place(api, states, fields, cause):
    problem = api.refused("gates", {"run": states, "rules": [{"metric": "recall"} | fields]})
    assert cause in problem["detail"]
    assert problem["errors"][0]["loc"][:3] == ["body", "rules", 0]
