"""A bimodal deep Boltzmann machine (the paper's eq. 3-5).

Its seven layers form a chain: patch, two hidden, the joint layer, two hidden, contour.
The two ends are Gaussian with unit variance, and the five between them Bernoulli.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

PATCH, JOINT, CONTOUR = 0, 3, 6
HIDDEN = range(1, CONTOUR)

Sampler = Callable[[Tensor], Tensor]


def bernoulli(generator: torch.Generator | None = None) -> Sampler:
    """Return a sampler of binary units, through which gradients pass unchanged."""

    def sample(probabilities: Tensor) -> Tensor:
        # Drawn on the CPU, so that every device gives the same contour.
        noise = torch.rand(probabilities.shape, generator=generator, device="cpu")
        states = (noise.to(probabilities.device) < probabilities).to(probabilities.dtype)
        return probabilities + (states - probabilities).detach()

    return sample


class BimodalDBM(nn.Module):
    """Weights between neighbouring layers of the given sizes, and each layer's biases."""

    def __init__(self, sizes: Sequence[int]) -> None:
        super().__init__()
        self.weights = nn.ParameterList(0.01 * torch.randn(a, b) for a, b in pairwise(sizes))
        self.biases = nn.ParameterList(torch.zeros(size) for size in sizes)

    def energy(self, layers: Sequence[Tensor]) -> Tensor:
        """Return the energy of a batch of states of all seven layers."""
        ends = sum((layers[i] - self.biases[i]).square().sum(-1) / 2 for i in (PATCH, CONTOUR))
        hidden = sum(layers[i] @ self.biases[i] for i in HIDDEN)
        pairs = zip(pairwise(layers), self.weights, strict=True)
        couplings = torch.stack([((a @ weight) * b).sum(-1) for (a, b), weight in pairs])
        return ends - hidden - couplings.sum(0)

    def field(self, layers: Sequence[Tensor], index: int) -> Tensor:
        """Return a layer's input from its neighbours: a Gaussian's mean, a Bernoulli's logit."""
        total = self.biases[index]
        if index > PATCH:
            total = total + layers[index - 1] @ self.weights[index - 1]
        if index < CONTOUR:
            total = total + layers[index + 1] @ self.weights[index].T
        return total

    def infer(
        self,
        patch: Tensor,
        contour: Tensor | None = None,
        clamp: Tensor | float = 1.0,
        *,
        sweeps: int,
        sample: Sampler | None = None,
        chains: int = 1,
        gaussian: Sampler | None = None,
    ) -> list[Tensor]:
        """Update the layers in turn, from zeros, with the patch clamped.

        Parameters
        ----------
        contour, clamp
            What is known of the contour, and how firmly: each value is clamped at 1, free
            at 0, and between them a noisy sighting.
        sample, chains
            Gibbs sampling of the hidden units, in this many chains, instead of mean-field.
        gaussian
            Adds the free contour values' own noise. Without it they take their mean.

        Returns
        -------
        list of Tensor
            Each layer's expectation: for Gibbs sampling, over the chains' second halves.
        """
        drive = (patch @ self.weights[0] + self.biases[1]).expand(chains, -1, -1)
        layers = [patch] + [drive.new_zeros(*drive.shape[:2], len(b)) for b in self.biases[1:]]
        if contour is None:
            contour, clamp = layers[CONTOUR], 0.0
        layers[CONTOUR] = layers[CONTOUR] + clamp * contour
        history = []
        for _ in range(sweeps):
            means = []
            for index in HIDDEN:
                # The patch never changes, so its large product is made once, above.
                logits = drive + layers[2] @ self.weights[1].T if index == 1 else None
                means.append((self.field(layers, index) if logits is None else logits).sigmoid())
                layers[index] = sample(means[-1]) if sample else means[-1]
            free = self.field(layers, CONTOUR)
            means.append(free + clamp * (contour - free))
            layers[CONTOUR] = means[-1] + ((1 - clamp) * gaussian(free) if gaussian else 0)
            history.append(means)
        kept = history[sweeps // 2 :] if sample else history[-1:]
        return [patch] + [torch.cat(layer).mean(0) for layer in zip(*kept, strict=True)]

    def sketch_score(self, layers: Sequence[Tensor]) -> Tensor:
        """Return the logarithm of eq. 5: minus the patch's distance from its reconstruction."""
        return -(layers[PATCH] - self.field(layers, PATCH)).norm(dim=-1)

    def advance_chains(self, layers: list[Tensor], sample: Sampler) -> None:
        """Take one Gibbs sweep of the whole machine, with nothing clamped."""
        for index in (1, 3, 5, 0, 2, 4, 6):
            field = self.field(layers, index)
            hidden = index in HIDDEN
            layers[index] = sample(field.sigmoid()) if hidden else field + torch.randn_like(field)
