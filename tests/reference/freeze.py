"""Writes the `wdbc_*` data and the results on them, by other tools alone. The README says how to run it."""

import json
import subprocess
from importlib.metadata import version
from itertools import combinations
from pathlib import Path

import baycomp
import numpy as np
import pandas as pd
from dcurves import dca
from mlxtend.evaluate import combined_ftest_5x2cv, paired_ttest_5x2cv
from scipy import special, stats
from sklearn import metrics
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.proportion import confint_proportions_2indep

HERE = Path(__file__).parent
WDBC = HERE.parents[1] / "examples" / "wdbc.csv"
SAMPLE = HERE / "data" / "wdbc_sample.csv"


def write(name, figures, *, tools, calls, notes):
    meta = {"tools": tools, "calls": calls, "notes": notes, "tolerance": 1e-9}
    text = json.dumps({"meta": meta, **figures}, indent=1, allow_nan=False, default=lambda array: array.tolist())
    (HERE / "expected" / f"{name}.json").write_text(text + "\n")


def installed(*packages):
    return [f"{package} {version(package)}" for package in packages]


def sample_of(wdbc):
    rows = wdbc[::5].reset_index(drop=True)
    return rows.assign(
        grade=1 + np.digitize(rows["concavity"], [0.03, 0.06, 0.1, 0.15]),
        radius_prob=special.expit(rows["radius"] - 14.5).round(6),
        weight=np.resize([0.5, 1, 2.25, 1, 3], len(rows)),
        batch=np.resize(["a", "b"], len(rows)),
    )


def roc(rows, from_r):
    y, figures = rows["label"] == "malignant", from_r["roc"]
    for score, found in figures["scores"].items():
        fpr, tpr, thresholds = metrics.roc_curve(y, rows[score], drop_intermediate=False)
        found["roc_curve"] = {"threshold": [None, *thresholds[1:]], "fpr": fpr, "tpr": tpr}
        found["average_precision"] = metrics.average_precision_score(y, rows[score])
        z = stats.norm.ppf(0.975)
        sd = max(abs(end - found["auc"]) for end in found["bootstrap"]["ci95"]) / z
        noise = sd * np.sqrt(0.025 * 0.975) / stats.norm.pdf(z)
        found["bootstrap"]["tolerance_by_replicates"] = {
            count: round(4 * noise * np.sqrt(1 / count + 1 / 20000), 4) for count in (2000, 20000)
        }
    write(
        "roc_wdbc_sample",
        {"data": SAMPLE.name, "label_column": "label", "positive": "malignant", **figures},
        tools=["R {R}, pROC {pROC}".format(**from_r["versions"]), *installed("scikit-learn")],
        calls={
            "curve": "r <- roc(label, score, levels = c('benign', 'malignant'), direction = '<')",
            "auc, delong_*": "auc(r); var(r, method = 'delong'); ci.auc(r, conf.level, method = 'delong')",
            "partial_auc_mcclish": "auc(r, partial.auc = c(1, 0.9), partial.auc.correct = TRUE)",
            "youden, closest_topleft": "coords(r, 'best', best.method = 'youden' | 'closest.topleft')",
            "paired_delong": "roc.test(a, b, method = 'delong', paired = TRUE)",
            "bootstrap": "set.seed(1); ci.auc(r, method = 'bootstrap', boot.n = 20000, boot.stratified = FALSE)",
            "average_precision, roc_curve": "average_precision_score(y, s); roc_curve(y, s, drop_intermediate=False)",
        },
        notes=[
            "A best threshold is the lowest score above pROC's cut. The ROC curve starts at null, above every score.",
            "The slices by texture are low (below 19) and high.",
            "The bootstrap's tolerance is four standard errors of the difference between two runs' 2.5% quantiles, "
            "for a normal distribution as wide as the interval's longer arm.",
        ],
    )


def binary_figures(y, score, threshold, weight):
    def of(metric, predicted, **options):
        return metric(y, predicted, sample_weight=weight, **options)

    called = (score >= threshold).astype(int)
    counts = dict(zip(("tn", "fp", "fn", "tp"), of(metrics.confusion_matrix, called).ravel(), strict=True))
    figures = {
        "auc": of(metrics.roc_auc_score, score),
        "average_precision": of(metrics.average_precision_score, score),
        "at_threshold": {
            "threshold": threshold,
            **counts,
            "accuracy": of(metrics.accuracy_score, called),
            "balanced_accuracy": of(metrics.balanced_accuracy_score, called),
            "precision": of(metrics.precision_score, called),
            "recall": of(metrics.recall_score, called),
            "specificity": of(metrics.recall_score, called, pos_label=0),
            "npv": of(metrics.precision_score, called, pos_label=0),
            "f1": of(metrics.f1_score, called),
            "f2": of(metrics.fbeta_score, called, beta=2),
            "mcc": of(metrics.matthews_corrcoef, called),
            "kappa": of(metrics.cohen_kappa_score, called),
        },
        "min_cost": [],
    }
    if score.between(0, 1).all():
        figures |= {"log_loss": of(metrics.log_loss, score), "brier": of(metrics.brier_score_loss, score)}
    cuts = np.unique(score)[::-1]
    _, fp, fn, _ = np.transpose([of(metrics.confusion_matrix, score >= cut).ravel() for cut in cuts])
    for cost_fp, cost_fn in (1, 1), (1, 5), (4, 1):
        costs = (cost_fp * fp + cost_fn * fn) / weight.sum()
        cheapest = {"mean_cost": costs.min(), "thresholds": cuts[costs < costs.min() + 1e-12]}
        figures["min_cost"].append({"cost_fp": cost_fp, "cost_fn": cost_fn, **cheapest})
    return figures


def binary(rows):
    y = (rows["label"] == "malignant").astype(int)
    weights = {"unweighted": np.ones(len(rows)), "weighted": rows["weight"]}
    scores = {
        score: {name: binary_figures(y, rows[score], threshold, weight) for name, weight in weights.items()}
        for score, threshold in {"radius": 14, "grade": 4, "radius_prob": 0.5}.items()
    }
    write(
        "binary_wdbc_sample",
        {"data": SAMPLE.name, "positive": "malignant", "scores": scores},
        tools=installed("scikit-learn"),
        calls={
            "each figure": "its function in sklearn.metrics, with sample_weight=weight or ones",
            "min_cost": "the least (cost_fp * fp + cost_fn * fn) / total weight, by confusion_matrix at every score",
        },
        notes=["thresholds holds all the scores that tie for the least cost, highest first."],
    )


def cart_tree(x, y, criterion, seed):
    limits = {"max_depth": 3, "min_samples_split": 20, "min_samples_leaf": 10}
    model = DecisionTreeClassifier(criterion=criterion, random_state=seed, **limits).fit(x, y)
    tree, reaches, cuts = model.tree_, model.decision_path(x).toarray().astype(bool), []

    def node(index):
        counts = [int((y[reaches[:, index]] == name).sum()) for name in model.classes_]
        found = {"counts": counts, "impurity": tree.impurity[index]}
        left, right = tree.children_left[index], tree.children_right[index]
        if left < 0:
            return found
        column = x.iloc[:, tree.feature[index]]
        threshold = (column[reaches[:, left]].max() + column[reaches[:, right]].min()) / 2
        cuts.append((column.name, sum(counts), round(threshold, 9)))
        return found | {"feature": column.name, "threshold": threshold, "left": node(left), "right": node(right)}

    errors = int((model.predict(x) != y).sum())
    return {"leaves": model.get_n_leaves(), "resubstitution_errors": errors, "tree": node(0)}, cuts


def cart(x, y, from_r):
    criteria = {}
    for criterion, by_rpart in from_r["cuts"].items():
        criteria[criterion], cuts = cart_tree(x, y, criterion, 0)
        assert all(cart_tree(x, y, criterion, seed)[1] == cuts for seed in range(1, 30))
        assert set(cuts) == {(cut["feature"], cut["n"], round(cut["threshold"], 9)) for cut in by_rpart}
    write(
        "cart",
        {"data": WDBC.name, "classes": sorted(set(y)), "criteria": criteria},
        tools=[*installed("scikit-learn"), "R {R}, rpart {rpart}".format(**from_r["versions"])],
        calls={
            "tree": "DecisionTreeClassifier(criterion, max_depth=3, min_samples_split=20, min_samples_leaf=10)",
            "rpart": "rpart(label ~ ., parms = list(split), maxdepth = 3, minsplit = 20, minbucket = 10, cp = -1)",
        },
        notes=[
            "rpart makes the same cuts, and so does scikit-learn with each of 30 seeds: no tie decides one.",
            "scikit-learn cuts in single precision, so each threshold is worked out again from the rows on its sides.",
        ],
    )


def repeated_cv(x, y):
    learners = {"gnb": GaussianNB(), "lda": LinearDiscriminantAnalysis(), "logreg": LogisticRegression()}
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=1)
    scores = {name: cross_val_score(learner, x, y, cv=folds) for name, learner in learners.items()}
    pd.DataFrame(scores).to_csv(HERE / "data" / "wdbc_10x10cv.csv", index=False)
    pairs = []
    for a, b in combinations(scores, 2):
        b_minus_a, variance, df = baycomp.CorrelatedTTest.compute_statistics(scores[a], scores[b], runs=10)
        t, interval = -b_minus_a / variance**0.5, stats.t.interval(0.95, df, -b_minus_a, variance**0.5)
        chances = baycomp.two_on_single(scores[a], scores[b], rope=0.01, runs=10)
        bayesian = {"rope": 0.01, **dict(zip(("p_a_better", "p_rope", "p_b_better"), chances, strict=True))}
        corrected = {"t": t, "df": df, "p_value": 2 * stats.t.sf(abs(t), df), "ci95": interval}
        pairs.append({"a": a, "b": b, "corrected_t": corrected, "bayesian": bayesian})
    return {"data": "wdbc_10x10cv.csv", "test_train_ratio": 1 / 9, "pairs": pairs}


def five_by_two(x, y):
    seen = []

    def accuracy(model, x, y):
        seen.append(model.score(x, y))
        return seen[-1]

    (t, t_p), (f, f_p) = (
        test(GaussianNB(), LinearDiscriminantAnalysis(), x, y, scoring=accuracy, random_seed=1)
        for test in (paired_ttest_5x2cv, combined_ftest_5x2cv)
    )
    assert seen[:20] == seen[20:]
    pd.DataFrame({"gnb": seen[:20:2], "lda": seen[1:20:2]}).to_csv(HERE / "data" / "wdbc_5x2cv.csv", index=False)
    return {"data": "wdbc_5x2cv.csv", "t": t, "t_p_value": t_p, "f": f, "f_df": [10, 5], "f_p_value": f_p}


def comparisons(x, y):
    write(
        "comparison_cv",
        {"repeated_cv": repeated_cv(x, y), "five_by_two": five_by_two(x, y)},
        tools=installed("baycomp", "mlxtend", "scikit-learn", "scipy"),
        calls={
            "repeated_cv": "cross_val_score(cv=RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=1))",
            "corrected_t": "scipy.stats.t at baycomp.CorrelatedTTest.compute_statistics(a, b, runs=10)",
            "bayesian": "baycomp.two_on_single(a, b, rope=0.01, runs=10)",
            "five_by_two": "mlxtend's paired_ttest_5x2cv and combined_ftest_5x2cv(gnb, lda, X, y, random_seed=1)",
        },
        notes=[
            "gnb, lda and logreg are GaussianNB(), LinearDiscriminantAnalysis() and LogisticRegression() on wdbc.csv.",
            "The data files hold their accuracies, a split to a row, with the folds of a repeat together.",
        ],
    )


def likelihood_ratios(y, called):
    (tn, fp), (fn, tp) = metrics.confusion_matrix(y, called)
    ratios = metrics.class_likelihood_ratios(y, called)
    return {
        name: {
            "value": value,
            "koopman_ci95": confint_proportions_2indep(a, tp + fn, b, fp + tn, "score", "ratio", correction=False),
        }
        for name, value, a, b in zip(("lr_positive", "lr_negative"), ratios, (tp, fn), (fp, tn), strict=True)
    }


def operating_points(y, scores, weights):
    fpr, tpr, thresholds = metrics.roc_curve(y, scores, sample_weight=weights, drop_intermediate=False)
    reaching = np.argmax(tpr >= 0.8)
    return {
        "recall_at_fpr": tpr[fpr <= 0.1].max(),
        "precision_at_recall": metrics.precision_score(y, scores >= thresholds[reaching], sample_weight=weights),
        "specificity_at_recall": 1 - fpr[reaching],
        "ks": np.abs(tpr - fpr).max(),
    }


def kappas(rows):
    by_radius = 1 + np.digitize(rows["radius"], [11.5, 13, 15, 18])
    table = metrics.confusion_matrix(rows["grade"], by_radius)
    found = {
        f"kappa_{kind}": {
            "value": metrics.cohen_kappa_score(rows["grade"], by_radius, weights=kind),
            "variance": cohens_kappa(table, wt=kind).var_kappa,
        }
        for kind in ("linear", "quadratic")
    }
    return {"counts": table, **found}


def clinical(rows, from_r):
    y, probabilities = rows["label"] == "malignant", rows["radius_prob"]
    curve = dca(pd.DataFrame({"y": y.astype(int), "p": probabilities}), "y", ["p"], thresholds=[0.05, 0.2, 0.5, 0.7])
    curve = curve[curve["model"] == "p"]
    write(
        "clinical_wdbc_sample",
        {
            "data": SAMPLE.name,
            "recalibration": from_r["recalibration"],
            "decision_curve": {
                "threshold": curve["threshold"].to_numpy(),
                "net_benefit": curve["net_benefit"].to_numpy(),
                "positive_rate": curve["test_pos_rate"].to_numpy(),
            },
            "likelihood_ratios": likelihood_ratios(y, probabilities >= 0.2),
            "ks": {score: stats.ks_2samp(rows[score][y], rows[score][~y]).statistic for score in ("texture", "grade")},
            "operating_points": {
                score: {
                    "unweighted": operating_points(y, rows[score], None),
                    "weighted": operating_points(y, rows[score], rows["weight"]),
                }
                for score in ("radius", "texture", "grade")
            },
            "kappas": kappas(rows),
        },
        tools=[
            f"R {from_r['versions']['R']}",
            f"rms {from_r['versions']['rms']}",
            *installed("dcurves", "scikit-learn", "scipy", "statsmodels"),
        ],
        calls={
            "recalibration": "val.prob, robcov(lrm(y ~ logit)), and glm on the logit of radius_prob",
            "decision_curve": "dcurves.dca on radius_prob",
            "likelihood_ratios": "class_likelihood_ratios and confint_proportions_2indep at radius_prob >= 0.2",
            "operating_points": "roc_curve, at an FPR of 0.1 and a recall of 0.8",
            "kappas": "cohen_kappa_score and cohens_kappa of grade against radius, cut at 11.5, 13, 15 and 18",
        },
        notes=["val.prob and lrm stop early, so their figures have about four digits. Those of glm have all."],
    )


def main():
    wdbc = pd.read_csv(WDBC)
    rows = sample_of(wdbc)
    rows.to_csv(SAMPLE, index=False)
    from_r = json.loads(subprocess.check_output(["Rscript", HERE / "freeze.R", SAMPLE, WDBC]))
    x, y = wdbc.drop(columns="label"), wdbc["label"]
    roc(rows, from_r)
    binary(rows)
    clinical(rows, from_r)
    cart(x, y, from_r)
    comparisons(x, y)


if __name__ == "__main__":
    main()
