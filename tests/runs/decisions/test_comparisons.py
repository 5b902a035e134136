import numpy as np
import polars as pl
import pytest
from scipy import stats

from errorbar.stats.metrics.registry import METRICS
from tests.runs.decisions.models import codes, evaluate, evaluate_all, scored
from tests.servers import EXAMPLES


def compare(api, runs, *metrics, **more):
    return api.run("comparisons", {"runs": runs, "metrics": list(metrics) or None, **more})


def only(run, metric=None):
    (pair,) = run["result"]["pairs"]
    return pair["metrics"][metric or run["result"]["ranked_by"]]


def bounds(found):
    return [found["difference"]["low"], found["difference"]["high"]]


class TestAgainstTheReference:
    @pytest.mark.parametrize("name", ["roc_asah", "roc_hiv", "roc_wdbc", "roc_wdbc_sample"])
    def test_delong_matches_proc(self, api, reference, name):
        expected = reference.expected(name)
        common = {"labels": expected["label_column"], "positive_label": expected["positive"]}
        dataset = api.upload(reference.data(expected["data"]))
        for case in expected["paired_delong"]:
            run = compare(api, [evaluate(api, dataset=dataset, scores=case[side], **common) for side in "ab"])
            found = only(run, "roc_auc")
            assert (run["result"]["paired_by"], found["test"]) == ("dataset", "delong")
            assert found["difference"]["value"] == pytest.approx(case["auc_difference"], abs=1e-9)
            assert bounds(found) == pytest.approx(case["difference_ci95"], abs=1e-9)
            assert [found["statistic"], found["p_value"]] == pytest.approx(
                [case["z"], case["p_value"]], rel=1e-7, abs=0
            )

    def test_mcnemar_matches_statsmodels(self, api, reference):
        dataset = api.upload(reference.data("vehicle_predictions.csv"))
        runs = [evaluate(api, dataset=dataset, labels="label", predictions=f"{m}_pred") for m in ("lda", "logreg")]
        found = only(compare(api, runs), "accuracy")
        assert found["p_value"] == pytest.approx(
            reference.expected("multiclass_vehicle")["mcnemar"]["exact_p"], abs=1e-9
        )
        assert found["difference"]["value"] == pytest.approx((26 - 32) / 846)

    @pytest.mark.parametrize("data", ["wdbc", "pima"])
    def test_the_corrected_and_bayesian_t_match_baycomp(self, api, reference, data):
        expected = reference.expected("comparison_cv", on=data)["repeated_cv"]
        table = {"over": "splits", "test_train_ratio": 1 / 9, "metric": "accuracy"}
        table["scores"] = {name: name for name in ("gnb", "lda", "logreg")}
        result = api.run("comparisons", {"dataset": api.upload(reference.data(expected["data"])), "table": table})[
            "result"
        ]
        for pair, case in zip(result["pairs"], expected["pairs"], strict=True):
            found, t = pair["metrics"]["accuracy"], case["corrected_t"]
            assert (pair["a"], pair["b"]) == (case["a"], case["b"])
            assert [found["statistic"], found["p_value"], *found["df"]] == pytest.approx(
                [t["t"], t["p_value"], 99], abs=1e-9
            )
            assert bounds(found) == pytest.approx(t["ci95"], abs=1e-9)
            assert found["bayesian"] == pytest.approx(case["bayesian"], abs=1e-9)

    @pytest.mark.parametrize("data", ["wdbc", "pima"])
    def test_the_5x2cv_tests_match_mlxtend(self, api, reference, data):
        expected = reference.expected("comparison_cv", on=data)["five_by_two"]
        scores = pl.read_csv(reference.data(expected["data"])).select("gnb", "lda").to_dict(as_series=False)
        found = only(api.run("comparisons", {"table": {"over": "five_by_two", "metric": "accuracy", "scores": scores}}))
        t = found["other_tests"][0]
        assert (found["test"], t["test"], found["df"]) == ("5x2cv_f", "5x2cv_t", expected["f_df"])
        assert [found["statistic"], found["p_value"]] == pytest.approx([expected["f"], expected["f_p_value"]], abs=1e-9)
        assert [t["statistic"], t["p_value"]] == pytest.approx([expected["t"], expected["t_p_value"]], abs=1e-9)

    @pytest.mark.parametrize("name", ["demsar_printed", "demsar_tie_broken"])
    def test_the_rank_tests_match_scipy_and_r(self, api, reference, name):
        expected = reference.expected("comparison_demsar")["tables"][name]
        scores = pl.read_csv(reference.data(expected["data"])).drop("dataset").to_dict(as_series=False)
        result = api.run("comparisons", {"table": {"over": "datasets", "metric": "auc", "scores": scores}})["result"]
        omnibus = result["omnibus"]["roc_auc"]
        assert omnibus["average_ranks"] == pytest.approx(expected["average_ranks"])
        assert omnibus["critical_difference"] == pytest.approx(expected["nemenyi_cd"]["0.05"], abs=1e-7)
        figures = [test[key] for test in omnibus["tests"] for key in ("statistic", "p_value")]
        assert figures == pytest.approx(list(expected["friedman_tie_corrected"].values()), abs=1e-7)
        for pair, case in zip(result["pairs"], expected["pairs"], strict=True):
            found = pair["metrics"]["roc_auc"]
            figures = [found["statistic"], found["p_value"], found["p_adjusted"]]
            assert figures == pytest.approx(list(case["wilcoxon"]["exact_drop_zeros"].values()), abs=1e-7)
            assert found["other_tests"][0]["p_value"] == pytest.approx(case["nemenyi_p"], abs=1e-7)
        assert result["best"] == "c45_m_cf"


class TestOnTheSameRows:
    @pytest.mark.parametrize(("wrong", "p"), [(0, 1.0), (5, 0.0625)])
    def test_mcnemar_is_exact_and_its_interval_has_width(self, api, wrong, p):
        labels = [0, 1] * 15
        worse = [1 - label for label in labels[:wrong]] + labels[wrong:]
        runs = [evaluate(api, labels=labels, predictions=each) for each in (labels, worse)]
        run = compare(api, runs, "accuracy", pair_by="position")
        found = only(run)
        assert (found["test"], found["p_value"], found["better"]) == ("mcnemar", pytest.approx(p), None)
        assert bounds(found)[0] < wrong / 30 - 0.05 < wrong / 30 + 0.05 < bounds(found)[1]
        assert "cannot tell" in run["result"]["verdict"]
        assert "equal" not in run["result"]["verdict"]

    @pytest.mark.parametrize("perfect", [False, True])
    def test_no_metric_finds_or_rules_out_a_difference_between_copies(self, api, perfect):
        labels, scores = scored(40, [1.0])
        body = {"labels": labels, "scores": labels if perfect else scores, "costs": {"0": {"1": 1}, "1": {"0": 5}}}
        first = api.run("evaluations", body)
        run = compare(api, [first["id"], evaluate(api, **body)], *first["result"]["metrics"], pair_by="position")
        for name, found in run["result"]["pairs"][0]["metrics"].items():
            if first["result"]["metrics"][name]["value"] is None:
                assert perfect
                assert found["p_value"] is None
                continue
            assert found["p_value"] == 1, name
            assert bounds(found)[0] < -1e-3 < 1e-3 < bounds(found)[1], name

    def test_every_metric_follows_its_direction_and_swaps_with_the_runs(self, api):
        runs = evaluate_all(api, 500, [3.0, 0.5], costs={"0": {"1": 1}, "1": {"0": 5}})
        names = [name for name in api.ended(runs[0])["result"]["metrics"] if name != "ece"]
        forward, backward = (compare(api, order, *names)["result"] for order in (runs, runs[::-1]))
        for name in names:
            one, other = forward["pairs"][0]["metrics"][name], backward["pairs"][0]["metrics"][name]
            higher = METRICS[name].higher_is_better
            assert one["better"] == other["better"] == (None if higher is None else runs[0]), name
            assert higher is None or (one["difference"]["value"] > 0) == higher
            assert bounds(one) == pytest.approx([-each for each in bounds(other)[::-1]])
        assert forward["verdict"] == backward["verdict"]
        assert forward["verdict"].startswith("m0 is better than m1 in accuracy")

    def test_the_bootstrap_agrees_with_scipys(self, api):
        labels, a, b = map(np.array, scored(2000, [1.5, 1.3]))
        losses = [-np.log(np.where(labels, each, 1 - each)) for each in (a, b)]
        peer = stats.bootstrap((losses[0] - losses[1],), np.mean, n_resamples=2000, rng=0).confidence_interval
        found = only(compare(api, evaluate_all(api, 2000, [1.5, 1.3]), "log_loss"))
        assert found["test"] == "paired_bootstrap"
        assert bounds(found) == pytest.approx(list(peer), abs=0.06 * (peer.high - peer.low))

    def test_the_simplest_of_those_close_to_the_best_is_named(self, api):
        labels, best, close, poor = scored(400, [2.0, 2.0, 0.3])
        common = {"labels": labels, "ids": list(range(400))}
        given = {"big": (best, 900), "small": (close, 20), "tiny": (poor, 1)}
        runs = [evaluate(api, name=name, scores=s, complexity=size, **common) for name, (s, size) in given.items()]
        result = compare(api, runs, "accuracy", "roc_auc")["result"]
        close = {model["name"]: model["indistinguishable_from_best"] for model in result["ranking"]}
        assert close == {"big": True, "small": True, "tiny": False}
        assert result["simplest"] == runs[1]
        assert result["verdict"].endswith("small is the simplest of these.")
        assert [test["test"] for test in result["omnibus"]["accuracy"]["tests"]] == ["cochran_q"]
        tests = [found for pair in result["pairs"] for found in pair["metrics"].values()]
        assert min(found["p_adjusted"] for found in tests) == pytest.approx(
            6 * min(found["p_value"] for found in tests), abs=0
        )

    def test_copies_of_a_row_in_one_group_are_no_more_evidence(self, api):
        labels, *models = scored(150, [1.6, 1.2])
        names = ("accuracy", "roc_auc", "log_loss")

        def widths(copies, **more):
            runs = [evaluate(api, labels=labels * copies, scores=each * copies, **more) for each in models]
            run = compare(api, runs, *names, pair_by="position")
            return [np.ptp(bounds(only(run, name))) for name in names]

        assert widths(8, groups=list(range(150)) * 8) == pytest.approx(widths(1), rel=0.1)

    def test_cochrans_q_counts_groups_and_not_their_copies(self, api):
        labels, *models = scored(60, [1.6, 1.2, 0.5])
        common = {"labels": labels * 4, "groups": list(range(60)) * 4}
        run = compare(api, [evaluate(api, scores=s * 4, **common) for s in models], "accuracy", pair_by="position")
        peer = stats.friedmanchisquare(*((np.array(models) >= 0.5) == labels).astype(float))
        assert run["result"]["omnibus"]["accuracy"]["tests"][0]["p_value"] == pytest.approx(peer.pvalue)

    def test_weights_act_as_repeats_in_the_value_and_their_scale_does_not_matter(self, api):
        labels, *models = scored(120, [1.6, 1.0])
        times, names = [1, 2, 5] * 40, ("accuracy", "roc_auc", "f1", "mcc")

        def differences(repeat, **more):
            columns = [np.repeat(each, repeat).tolist() for each in (labels, *models)]
            runs = [evaluate(api, labels=columns[0], scores=each, **more) for each in columns[1:]]
            run = compare(api, runs, *names, pair_by="position")
            return np.array([[only(run, name)["difference"]["value"], *bounds(only(run, name))] for name in names])

        weighted = differences(1, weights=times)
        assert weighted[:, 0] == pytest.approx(differences(times)[:, 0])
        assert weighted == pytest.approx(differences(1, weights=[each / 1000 for each in times]))

    def test_a_model_whose_metric_is_undefined_comes_last(self, api):
        labels = [0, 1] * 10
        runs = [evaluate(api, labels=labels, predictions=each) for each in ([0] * 20, labels)]
        run = compare(api, runs, "precision", pair_by="position")
        assert run["result"]["best"] == runs[1]
        assert (only(run)["p_value"], only(run)["difference"]["reason"]) == (None, "No row was predicted positive.")


class TestPairing:
    def test_ids_pair_rows_in_any_order_and_classes_in_any_order(self, api):
        labels, _, b = scored(80, [1.5, 0.8])
        first, second = evaluate_all(api, 80, [1.5, 0.8])
        order = np.random.default_rng(1).permutation(80).tolist()
        columns = {"labels": [labels[i] for i in order], "scores": [b[i] for i in order], "ids": list(map(str, order))}
        shuffled = evaluate(api, **columns, classes=[1, 0])
        straight, mixed = (compare(api, [first, other], "roc_auc", "accuracy") for other in (second, shuffled))
        assert mixed["result"]["paired_by"] == "ids"
        for name in ("roc_auc", "accuracy"):
            assert only(mixed, name)["p_value"] == pytest.approx(only(straight, name)["p_value"])

    def test_equal_labels_alone_get_an_unpaired_test_and_the_remedy(self, api):
        labels, *models = scored(300, [2.0, 1.0])
        runs = [evaluate(api, labels=labels, scores=each) for each in models]
        apart, paired = compare(api, runs), compare(api, runs, pair_by="position")
        assert (apart["result"]["paired"], apart["result"]["paired_by"]) == (False, None)
        assert '"pair_by": "position"' in apart["warnings"][0]["message"]
        assert only(apart)["test"] == "unpaired_mover"
        assert np.ptp(bounds(only(apart))) > np.ptp(bounds(only(paired)))

    def test_confusion_matrices_get_about_fishers_p_value(self, api):
        counts = [[[90, 10], [10, 90]], [[82, 18], [18, 82]]]
        runs = [evaluate(api, confusion={"classes": [0, 1], "counts": each}) for each in counts]
        assert only(compare(api, runs))["p_value"] == pytest.approx(
            stats.fisher_exact([[180, 20], [164, 36]]).pvalue, rel=0.3
        )

    @pytest.mark.parametrize(
        "change", [{"weights": [1, 2] * 20}, {"groups": [1, 2, 3, 4] * 10}, {"ids": list(range(1, 41))}]
    )
    def test_runs_that_share_rows_without_pairing_get_no_test(self, api, change):
        labels, a, b = scored(40, [1, 1])
        common = {"labels": labels, "ids": list(range(40))}
        run = compare(api, [evaluate(api, scores=a, **common), evaluate(api, scores=b, **common | change)])
        assert only(run)["p_value"] is None
        assert f"`{next(iter(change))}`" in run["warnings"][0]["message"]

    def test_position_is_refused_where_the_labels_contradict_it(self, api):
        runs = [evaluate(api, labels=each, predictions=each) for each in ([0, 1, 1], [1, 0, 1])]
        assert "`labels` differ" in api.refused("comparisons", {"runs": runs, "pair_by": "position"})["detail"]

    @pytest.mark.parametrize(
        ("change", "metric", "cause"),
        [
            ({"labels": "other", "predictions": "other", "costs": None}, "accuracy", "classes"),
            ({"positive_label": 0}, "accuracy", "positive label"),
            ({"costs": {"0": {"1": 1}, "1": {"0": 9}}}, "mean_cost", "cost matrices"),
            ({"metric_options": {"beta": 3}}, "f_beta", "beta"),
            ({}, "log_loss", "probabilities"),
        ],
    )
    def test_runs_that_measure_different_things_are_refused(self, api, change, metric, cause):
        dataset = api.upload(b"y,p,other\n0,0,a\n1,1,b\n1,0,c\n0,0,a\n")
        body = {"dataset": dataset, "labels": "y", "predictions": "p", "costs": {"0": {"1": 1}, "1": {"0": 5}}}
        runs = [evaluate(api, **body), evaluate(api, **body | change)]
        assert cause in api.refused("comparisons", {"runs": runs, "metrics": [metric]})["detail"]


@pytest.fixture(scope="module")
def resample(api):
    dataset = api.upload(EXAMPLES / "wdbc.csv")

    def run(learner, method, **more):
        body = {"dataset": dataset, "labels": "label", "positive_label": "malignant", "model": {"learner": learner}}
        return api.run("resamplings", {**body, "method": method, **more})["id"]

    return run


class TestOnTheSameSplits:
    def test_the_corrected_t_follows_from_the_splits_own_figures(self, api, resample):
        runs = [resample(learner, {"type": "kfold", "folds": 5, "repeats": 2}) for learner in ("lda", "gaussian_nb")]
        a, b = ([s["metrics"]["log_loss"] for s in api.get(f"/v1/runs/{r}/splits").json()["items"]] for r in runs)
        t = stats.ttest_rel(a, b).statistic / np.sqrt(1 + 10 / 4)
        run = compare(api, runs, "log_loss")
        assert (run["result"]["design"], run["result"]["n"], only(run)["test"]) == ("splits", 10, "corrected_t")
        assert only(run)["p_value"] == pytest.approx(2 * stats.t.sf(abs(t), 9))
        assert (
            only(run)["bayesian"]["p_a_better" if t < 0 else "p_b_better"]
            > only(run)["bayesian"]["p_b_better" if t < 0 else "p_a_better"]
        )

    @pytest.mark.parametrize(
        ("method", "test"),
        [
            ("five_by_two", "5x2cv_f"),
            ("holdout", "mcnemar"),
            ("leave_one_out", "corrected_paired_bootstrap"),
            ("resubstitution", None),
            ("time_series", None),
        ],
    )
    def test_the_method_decides_the_test(self, api, resample, method, test):
        runs = [resample(learner, {"type": method}) for learner in ("lda", "gaussian_nb")]
        assert only(compare(api, runs, "accuracy"))["test"] == test

    def test_other_splits_do_not_pair(self, api, resample):
        run = compare(api, [resample("lda", {"type": "kfold", "folds": 3}, seed=seed) for seed in (1, 2)])
        assert (run["result"]["paired"], only(run)["test"]) == (False, None)
        assert "`seed`" in run["warnings"][0]["message"]


def test_resamplings_of_the_same_inline_features_pair_and_those_of_others_do_not(api):
    labels, x, other = scored(60, [2.0, 0.5])
    body = {"labels": labels, "method": {"type": "kfold", "folds": 3}}
    lda, bayes, elsewhere = (
        api.run("resamplings", body | {"features": {"x": column}, "model": {"learner": learner}})["id"]
        for learner, column in (("lda", x), ("gaussian_nb", x), ("lda", other))
    )
    run = compare(api, [lda, bayes])
    assert (run["result"]["paired_by"], run["result"]["design"]) == ("features", "splits")
    assert compare(api, [lda, elsewhere])["result"]["paired_by"] is None


def test_a_run_without_a_name_goes_by_the_alias_that_was_given(api):
    strong, weak = evaluate_all(api, 200, [3.0, 0.2])
    api.patch(f"/v1/runs/{strong}", json={"name": None}).raise_for_status()
    api.put("/v1/projects/default/aliases/nameless", json={"run": strong}).raise_for_status()
    verdict = compare(api, ["default@nameless", weak])["result"]["verdict"]
    assert verdict.startswith("default@nameless is better than m1")


def test_runs_on_one_split_plan_pair_by_it(api):
    labels, *models = scored(60, [2.0, 0.5])
    plan = api.post("/v1/split-plans", json={"labels": labels, "method": {"type": "kfold", "folds": 3}}).json()["id"]
    splits = api.get(f"/v1/split-plans/{plan}/splits").json()["items"]
    body = {"plan": plan, "labels": labels}
    rows = {"split": [s["split"] for s in splits for _ in s["test"]], "row": [row for s in splits for row in s["test"]]}
    scores = [rows | {"scores": [each[row] for row in rows["row"]]} for each in models]
    run = compare(api, [api.run("resamplings", body | {"predictions": each})["id"] for each in scores])
    assert (run["result"]["paired_by"], only(run)["test"]) == ("plan", "corrected_t")


class TestAcrossDataSets:
    @pytest.fixture(scope="class")
    @staticmethod
    def grid(api):
        return [evaluate_all(api, 100, [2.5, 1.2, 0.2], seed) for seed in range(7)]

    def test_runs_are_matched_by_name_in_any_order(self, api, grid):
        runs = np.random.default_rng(0).permutation(np.ravel(grid)).tolist()
        result = compare(api, runs, "log_loss")["result"]
        losses = [[api.ended(run)["result"]["metrics"]["log_loss"]["value"] for run in row] for row in grid]
        assert (result["design"], result["n"], result["paired_by"]) == ("datasets", 7, "name")
        assert [model["id"] for model in result["ranking"]] == ["m0", "m1", "m2"]
        assert result["omnibus"]["log_loss"]["tests"][0]["p_value"] == pytest.approx(
            stats.friedmanchisquare(*np.transpose(losses)).pvalue
        )
        assert result["verdict"] == "m0 is better than m1 and m2 in log loss."

    def test_a_hole_is_refused(self, api, grid):
        assert 'no run named "m2"' in api.refused("comparisons", {"runs": grid[0] + grid[1][:2]})["detail"]

    def test_too_few_data_sets_to_show_anything_get_a_warning(self, api, grid):
        assert "too_few_datasets" in codes(compare(api, grid[0] + grid[1]))


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"metric": "my_score"}, "higher_is_better"),
        ({"over": "splits"}, "test_train_ratio"),
        ({"over": "five_by_two"}, "exactly 10"),
        ({"scores": {"a": [1, 2, 3], "b": [1, 2]}}, "has 2 values"),
        ({"scores": {"a": [1, 2, 3], "b": [1, None, 2]}}, "is missing"),
        ({"scores": {"a": [1, 2, 1e300], "b": [1, 2, 3]}}, "too large"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(api, table, cause):
    sound = {"over": "datasets", "metric": "log_loss", "scores": {"a": [1, 2, 3], "b": [2, 1, 4]}}
    assert cause in api.refused("comparisons", {"table": sound | table})["detail"]


@pytest.mark.parametrize("over", ["datasets", "splits", "five_by_two"])
def test_a_table_of_identical_scores_shows_nothing(api, over):
    table = {"over": over, "metric": "accuracy", "scores": {"a": [1.0] * 10, "b": [1.0] * 10}}
    found = only(api.run("comparisons", {"table": table | ({"test_train_ratio": 0.1} if over == "splits" else {})}))
    assert (found["p_value"], found["difference"]["low"]) == (1, None)
