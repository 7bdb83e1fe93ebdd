"""Disease as a logistic function of the disease ROIs' mean: Bayes' rule for two normal classes of equal variance."""

import numpy as np
from scipy.special import expit, logit

from simstudy.data import Array
from simstudy.simulate.imaging_settings import DiseaseSettings

HEALTHY, INTERMEDIATE, DISEASED = 0, 1, 2

# The status that a study gives to each stage; -1 leaves it out.
CONTRASTS = {
    "excluded": (0, -1, 1),
    "as_controls": (0, 0, 1),
    "as_cases": (0, 1, 1),
    "against_controls": (0, 1, -1),
    "against_cases": (-1, 0, 1),
}


def intercept_for(log_odds: Array, prevalence: float) -> float:
    """The intercept at which people with these `log_odds` have the mean risk `prevalence`, by safeguarded Newton."""
    goal = logit(prevalence)
    low, high, intercept = goal - log_odds.max(), goal - log_odds.min(), goal - log_odds.mean()
    while high - low > 1e-9:
        risk = expit(intercept + log_odds)
        mean = risk.mean()
        gap = logit(mean) - goal
        if abs(gap) < 1e-6:
            break
        low, high = (low, intercept) if gap > 0 else (intercept, high)
        intercept -= gap * mean * (1 - mean) / np.mean(risk * (1 - risk))
        if not low < intercept < high:
            intercept = (low + high) / 2
    return float(intercept)


def draw_stages(log_odds: Array, settings: DiseaseSettings, rng: np.random.Generator) -> Array:
    """Each person's stage under proportional odds, at the requested prevalences."""
    liability = log_odds + rng.logistic(size=len(log_odds))
    diseased = liability + intercept_for(log_odds, settings.prevalence) > 0
    if not settings.intermediate:
        return diseased * DISEASED
    return diseased.astype(int) + (liability + intercept_for(log_odds, settings.prevalence + settings.intermediate) > 0)


def assumed_prevalence(settings: DiseaseSettings, contrast: str) -> float:
    """The share of cases among the people whom a contrast admits."""
    shares = np.array([1 - settings.prevalence - settings.intermediate, settings.intermediate, settings.prevalence])
    status = np.array(CONTRASTS[contrast])
    return float(shares[status == 1].sum() / shares[status >= 0].sum())


def estimated_slope(controls: Array, cases: Array) -> float:
    """The log odds ratio per unit of a score, from its values in two classes: their mean difference over s²."""
    return float((cases.mean() - controls.mean()) / ((cases.std(ddof=1) + controls.std(ddof=1)) / 2) ** 2)
