"""Scores of grades and their probabilities."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.metrics import confusion_matrix, roc_auc_score

from napari_dental.geometry import Array
from napari_dental.root_canal.apical_curve import GRADES

PAPER_SCORES = ("accuracy", "AUC", "sensitivity", "specificity", "F1")
CLASSES = list(range(len(GRADES)))


def confusion(labels: Array, answers: Array) -> Array:
    """Count labels down and answers across."""
    return confusion_matrix(labels, answers, labels=CLASSES)


def paper_scores(labels: Array, answers: Array, probabilities: Array) -> Array:
    """Return ``PAPER_SCORES`` in percent; all but the first are means over the three grades."""
    table = confusion(labels, answers)
    hits, true, said = table.diagonal(), table.sum(1), table.sum(0)
    areas = [roc_auc_score(labels == grade, probabilities[:, grade]) for grade in CLASSES]
    specificity = 1 - (said - hits) / (table.sum() - true)
    means = np.mean([areas, hits / true, specificity, 2 * hits / (true + said)], axis=1)
    return 100 * np.array([hits.sum() / table.sum(), *means])


def calibration_error(labels: Array, probabilities: Array, bins: int = 5) -> float:
    """Return the mean gap between confidence and accuracy, over bins of equal count."""
    gaps = probabilities.max(1) - (probabilities.argmax(1) == labels)
    order = probabilities.max(1).argsort()
    return sum(abs(part.sum()) for part in np.array_split(gaps[order], bins)) / len(labels)


def best_temperature(labels: Array, probabilities: Array) -> float:
    """Return the divisor of the logits that would fit the labels best; one if calibrated."""
    logits, rows = np.log(probabilities + 1e-5), np.arange(len(labels))

    def surprise(temperature: float) -> float:
        return -log_softmax(logits / temperature, axis=1)[rows, labels].mean()

    return float(minimize_scalar(surprise, bounds=(0.2, 5)).x)
