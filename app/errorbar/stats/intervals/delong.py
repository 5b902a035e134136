"""Normal intervals for an AUC, from the variance of DeLong, DeLong and Clarke-Pearson (1988)."""

from math import sqrt

from scipy.special import expit, logit


def delong(auc: float, variance: float, z: float) -> tuple[float, float]:
    margin = z * sqrt(variance)
    return auc - margin, auc + margin


def delong_logit(auc: float, variance: float, z: float) -> tuple[float, float]:
    """Symmetric on the logit scale, so it stays within (0, 1) and leans away from the nearer end."""
    margin = z * sqrt(variance) / (auc * (1 - auc))
    return float(expit(logit(auc) - margin)), float(expit(logit(auc) + margin))
