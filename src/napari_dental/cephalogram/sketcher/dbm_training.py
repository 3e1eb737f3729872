"""The three phases in which a bimodal DBM learns."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from napari_dental.cephalogram.sketcher.dbm import CONTOUR, HIDDEN, JOINT, BimodalDBM, bernoulli

BATCH = 64
SWEEPS = 6


def _batch(*columns: Tensor) -> list[Tensor]:
    rows = torch.randint(len(columns[0]), (BATCH,), device=columns[0].device)
    return [column[rows] for column in columns]


def train_rbm(data: Tensor, hidden: int, steps: int, *, gaussian: bool) -> list[Tensor]:
    """Fit an RBM by one-step contrastive divergence; return weights and both biases."""
    weights = 0.01 * torch.randn(data.shape[1], hidden, device=data.device)
    mean = data.mean(0)
    parameters = [weights, mean if gaussian else mean.logit(1e-3), data.new_zeros(hidden)]
    _, visible_bias, hidden_bias = parameters
    optimiser = torch.optim.Adam(
        parameters, 1e-3 if gaussian else 5e-3, weight_decay=1e-2, fused=True
    )
    for _ in range(steps):
        (seen,) = _batch(data)
        cause = (seen @ weights + hidden_bias).sigmoid()
        dream = cause.bernoulli() @ weights.T + visible_bias
        dream = dream if gaussian else dream.sigmoid()
        dream_cause = (dream @ weights + hidden_bias).sigmoid()
        weights.grad = (dream.T @ dream_cause - seen.T @ cause) / BATCH
        visible_bias.grad, hidden_bias.grad = (dream - seen).mean(0), (dream_cause - cause).mean(0)
        optimiser.step()
    return parameters


@torch.no_grad()
def pretrain(dbm: BimodalDBM, patches: Tensor, contours: Tensor, steps: int) -> None:
    """Stack a Gaussian and a Bernoulli RBM on each modality, and one RBM across both."""
    tops = []
    for data, layers in ((patches, (0, 1, 2)), (contours, (6, 5, 4))):
        for below, above in pairwise(layers):
            weights, lower, upper = train_rbm(
                data, len(dbm.biases[above]), steps, gaussian=below not in HIDDEN
            )
            data = (data @ weights + upper).sigmoid()
            _install(dbm, below, above, weights, lower, upper)
        tops.append(data)
    weights, lower, upper = train_rbm(
        torch.cat(tops, 1), len(dbm.biases[JOINT]), steps, gaussian=False
    )
    sizes = [top.shape[1] for top in tops]
    for below, part, bias in zip((2, 4), weights.split(sizes), lower.split(sizes), strict=True):
        _install(dbm, below, JOINT, part, bias, upper / 2)


def _install(
    dbm: BimodalDBM, below: int, above: int, weights: Tensor, lower: Tensor, upper: Tensor
) -> None:
    """Add an RBM to the machine. A hidden layer belongs to two, so inner RBMs count half."""
    share = 0.5 if below in HIDDEN else 1.0
    dbm.weights[min(below, above)].copy_(share * (weights if below < above else weights.T))
    dbm.biases[below].add_(share * lower)
    dbm.biases[above].add_(share * upper)


def train_jointly(dbm: BimodalDBM, patches: Tensor, contours: Tensor, steps: int) -> None:
    """Raise the likelihood: mean-field on the data against persistent Gibbs chains."""
    optimiser = torch.optim.Adam(dbm.parameters(), 1e-4, fused=True)
    with torch.no_grad():
        chains = dbm.infer(*_batch(patches, contours), sweeps=SWEEPS)
    for _ in range(steps):
        with torch.no_grad():
            posterior = dbm.infer(*_batch(patches, contours), sweeps=SWEEPS)
            dbm.advance_chains(chains, bernoulli())
        optimiser.zero_grad()
        (dbm.energy(posterior).mean() - dbm.energy(chains).mean()).backward()
        optimiser.step()


def train_completion(
    dbm: BimodalDBM, patches: Tensor, contours: Tensor, weights: Tensor, steps: int
) -> None:
    """Fine-tune through Gibbs completion itself, with a few points clamped in some examples.

    ``weights`` turns the squared error of each visible contour value into a loss.
    """
    optimiser = torch.optim.AdamW(dbm.parameters(), weight_decay=0.1, fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps, pct_start=0.1)
    for _ in range(steps):
        patch, contour, weight = _batch(patches, contours, weights)
        chance = 0.3 * torch.rand_like(contour[:, :1]) * (torch.rand_like(contour[:, :1]) < 0.25)
        clamp = (torch.rand_like(contour[:, ::2]) < chance).repeat_interleave(2, 1).float()
        patch = nn.functional.dropout(patch, 0.3)
        layers = dbm.infer(patch, contour, clamp, sweeps=4, sample=bernoulli(), chains=2)
        optimiser.zero_grad()
        (((layers[CONTOUR] - contour).square() * weight).sum(1) + 0.1).sqrt().mean().backward()
        optimiser.step()
        rates.step()
