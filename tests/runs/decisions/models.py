"""Runs to decide about."""

import numpy as np
from scipy.special import expit


def scored(n, strengths, seed=0, prevalence=0.4):
    """Labels, and the probabilities of one model for each strength. Their noise is correlated."""
    rng = np.random.default_rng(seed)
    labels, shared = (rng.random(n) < prevalence).astype(int), rng.standard_normal(n)
    noises = (0.8 * shared + 0.6 * rng.standard_normal(n) for _ in strengths)
    return labels.tolist(), *(
        expit(d * (e + d * (labels - 0.5))).tolist() for d, e in zip(strengths, noises, strict=True)
    )


def evaluate(api, **body):
    return api.run("evaluations", body)["id"]


def evaluate_all(api, n, strengths, seed=0, **more):
    """Evaluations that pair by their ids, named m0, m1 and so on."""
    labels, *models = scored(n, strengths, seed)
    common = {"labels": labels, "ids": list(range(n)), **more}
    return [evaluate(api, scores=scores, name=f"m{place}", **common) for place, scores in enumerate(models)]


def codes(run):
    return {warning["code"] for warning in run["warnings"]}
