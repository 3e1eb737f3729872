"""Honest uncertainty: the networks' signs of doubt, weighed on images that they never saw."""

import time
from dataclasses import replace

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor
from tqdm import tqdm

from napari_dental.cephalogram.anatomy import LANDMARK_ROWS, POINT_COUNT
from napari_dental.cephalogram.dataset import Case
from napari_dental.cephalogram.network.fusion import Estimate, estimate
from napari_dental.cephalogram.network.models import HeadNetwork, PatchNetwork
from napari_dental.cephalogram.tracing import REGION_95
from napari_dental.errors import DentalError
from napari_dental.geometry import Array, transform
from napari_dental.learning.loop import Run
from napari_dental.learning.weight_files import read_record
from napari_dental.learning.weights import Model
from napari_dental.options import Options
from napari_dental.radiograph.reading import read

ROWS = [rows[0] for rows in LANDMARK_ROWS.values()]
# Errors have heavy tails; a Student's t keeps a few large ones from setting the weights.
FREEDOM = 5.0


def _outer(vectors: Array) -> Array:
    return vectors[..., :, None] * vectors[..., None, :]


def _terms(usual: Array, spreads: Array, disputes: Array) -> Array:
    """Return the four covariances whose weighted sum is a point's uncertainty."""
    size = np.trace(usual, axis1=-2, axis2=-1)[..., None, None] * np.eye(2) / 2
    return np.stack([usual, size, spreads, _outer(disputes)], axis=-1)


class Calibration(Model):
    """Each point's usual error covariance, and the weights of the four terms."""

    name = "cephalogram-calibration"
    usual: Tensor
    weights: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("usual", torch.zeros(POINT_COUNT, 2, 2))
        self.register_buffer("weights", torch.zeros(4))

    def covariances(self, found: Estimate) -> Array:
        """Return each point's covariance in the head's frame."""
        return _terms(self.usual.numpy(), found.spreads, found.disputes) @ self.weights.numpy()


def _squared_distances(errors: Array, covariances: Array) -> Array:
    return (errors * np.linalg.solve(covariances, errors[..., None])[..., 0]).sum(-1)


def train_calibration(cases: list[Case], run: Run) -> None:
    """Fit the uncertainty of the networks in ``run.start``, on cases held out from them."""
    started = time.monotonic()
    for network in (HeadNetwork, PatchNetwork):
        if set(run.images) & set(read_record(network.name, run.start).images):
            raise DentalError(
                "calibration needs unseen images: use --split validation, and --start with "
                "networks trained on --split fit"
            )
    options = Options(device=str(run.device), weights=run.start)
    with torch.inference_mode():
        found = [estimate(read(case.path), options) for case in tqdm(cases, Calibration.name)]
    truths = [transform(np.linalg.inv(f.frame), c.shape) for f, c in zip(found, cases, strict=True)]
    errors = np.array([f.shape for f in found]) - truths
    trusted = np.array([case.reliable for case in cases])[..., None, None]
    totals, counts = (trusted * _outer(errors)).sum(0), trusted.sum(0)

    # Each image is judged by the usual errors of the others.
    others = (totals - trusted * _outer(errors)) / np.maximum(counts - trusted, 1)
    terms = _terms(
        others, np.array([f.spreads for f in found]), np.array([f.disputes for f in found])
    )
    kept = trusted[:, ROWS, 0, 0] > 0
    terms, errors = terms[:, ROWS][kept], errors[:, ROWS][kept]

    def surprise(log_weights: Array) -> float:
        covariances = terms @ np.exp(log_weights)
        tails = (FREEDOM + 2) * np.log1p(_squared_distances(errors, covariances) / FREEDOM)
        return float((np.linalg.slogdet(covariances)[1] + tails).mean())

    weights = np.exp(minimize(surprise, np.full(4, -1.0), bounds=[(-3, 2)] * 4).x)
    weights *= np.quantile(_squared_distances(errors, terms @ weights), 0.95) / REGION_95
    model = Calibration()
    model.usual.copy_(torch.from_numpy(totals / np.maximum(counts, 1)))
    model.weights.copy_(torch.from_numpy(weights))
    replace(run, start=None).save(model, time.monotonic() - started)
