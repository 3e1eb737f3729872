"""Where a classifier looked."""

import copy

import torch
from skimage.transform import resize
from torch import Tensor

from napari_dental.geometry import Array
from napari_dental.root_canal.agmb import GroupAttention
from napari_dental.root_canal.classifier import SHAPE, Classifier


def _picture(values: Tensor) -> Array:
    return resize((values / (values.max() + 1e-9)).numpy(), SHAPE)


def _crops(model: Classifier, view: Tensor, overlay: Array) -> Tensor:
    return model.crops(view[None], torch.from_numpy(overlay).to(view)[None])


@torch.no_grad()
def evidence(model: Classifier, view: Tensor, overlay: Array) -> Array:
    """Return, from 0 to 1, how far each place sways the winning grade's score."""
    (maps,) = model.network.feature_maps(_crops(model, view, overlay))
    classify = model.network.classify
    winner = classify.weight[classify(maps.mean((1, 2))).argmax()]
    scores = torch.einsum("c,cyx->yx", winner - classify.weight.mean(0), maps)
    return _picture((scores - scores.median()).abs())


@torch.no_grad()
def attention(model: Classifier, view: Tensor, overlay: Array) -> Array:
    """Return, from 0 to 1, how far the last attention departs from an even share."""
    # A copy, since another thread may be using the shared model.
    network, seen = copy.deepcopy(model.network), []
    last = [module for module in network.modules() if isinstance(module, GroupAttention)][-1]
    last.weigh.register_forward_hook(lambda _, __, output: seen.append(output))
    network(_crops(model, view, overlay))
    received = seen[0].flatten(0, -2).mean(0).reshape(last.window, last.window)
    return _picture((received - received.median()).abs())
