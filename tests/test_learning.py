from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

import napari_dental as nd
from napari_dental import methods
from napari_dental.cephalogram.network.models import HeadNetwork, Locator, PatchNetwork
from napari_dental.cephalogram.sketcher import hog
from napari_dental.cephalogram.sketcher.sketcher import StructureSketcher
from napari_dental.geometry import affine, centred, transform
from napari_dental.learning import loop
from napari_dental.learning.augmentation import bent_view
from napari_dental.learning.heatmaps import cell_centres, heatmap_loss, moments
from napari_dental.learning.views import Pyramid
from napari_dental.learning.weights import Model, read_model
from napari_dental.options import Options
from napari_dental.root_canal.classifier import Classifier
from napari_dental.root_canal.finder import Finder
from napari_dental.root_canal.landmarks import LandmarkNetwork

META = torch.device("meta")


def points_of(result):
    return result.shape() if result.kind == "cephalogram" else np.array(result.roots[0].landmarks)


@pytest.mark.parametrize("step", [0.7, 2, 4])
def test_a_spot_stays_under_its_label_in_a_bent_view(step):
    y, x = np.indices((401, 333))
    pixels = np.exp(-((x - 170.3) ** 2 + (y - 190.8) ** 2) / (2 * (3 * step) ** 2))
    matrix = affine(shift=[160, 200], degrees=30, mirror=True) @ centred((96, 96), step)
    pyramid = Pyramid(pixels)
    pyramid.white = 1.0
    view, (label,) = bent_view(
        pyramid,
        matrix,
        (96, 96),
        np.array([[170.3, 190.8]]),
        np.random.default_rng(0),
        bend_px=5,
        knots=3,
    )
    grey = view[0].numpy() ** 4
    assert (np.indices(grey.shape)[::-1] * grey).sum((1, 2)) / grey.sum() == pytest.approx(
        label, abs=0.2
    )
    assert np.linalg.norm(label - transform(np.linalg.inv(matrix), [170.3, 190.8])) > 0.4


def test_moments_of_a_gaussian_heatmap_ignore_a_far_mode():
    centres = cell_centres(40, torch.empty(0))
    bell = torch.exp(-(((centres - 50.7) / 4) ** 2) / 2 - ((centres[:, None] - 90.2) / 5) ** 2 / 2)
    bell /= bell.sum()
    bell[2, 35] = 0.02
    found = moments((bell + 1e-20).log()[None, None])[0, 0]
    assert found.tolist() == pytest.approx([50.7, 90.2, 16, 0, 25, 1 / 1.02], abs=0.05)


def test_networks_make_no_tensor_on_the_cpu():
    view = Pyramid(np.arange(40000.0).reshape(200, 200), META).view(affine(), (128, 128))[None]
    logits = HeadNetwork().to(META)(view)
    outputs = [
        moments(logits),
        *Locator().to(META)(view),
        PatchNetwork().to(META)(view, torch.zeros(1, dtype=torch.long, device=META)),
        *Finder().to(META)(view),
        LandmarkNetwork().to(META)(view),
        Classifier().to(META)(view, view),
        StructureSketcher(8).to(META).score(hog.descriptors(view[..., :80, :80])),
    ]
    assert {output.device for output in outputs} == {META}


@pytest.mark.parametrize("method", methods.METHODS, ids=lambda method: method.name)
def test_methods_make_no_tensor_on_the_default_device(head, tooth, method):
    image, options = head if method.kind == "cephalogram" else tooth, Options(device="cpu")
    expected = methods.run(method, image, options)
    with META:
        assert methods.run(method, image, options).replace(seconds=expected.seconds) == expected


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("method", methods.METHODS, ids=lambda method: method.name)
def test_cuda_agrees_with_the_cpu(head, tooth, method):
    image = head if method.kind == "cephalogram" else tooth
    cpu, cuda = (methods.run(method, image, Options(device=name)) for name in ("cpu", "cuda"))
    assert abs(points_of(cpu) - points_of(cuda)).mean() < 1


def test_out_of_gpu_memory_falls_back_and_says_so(monkeypatch, head, tracing):
    def trace(image, options):
        if options.device != "cpu":
            raise torch.OutOfMemoryError
        return tracing

    monkeypatch.setattr("napari_dental.cephalogram.network.method.trace", trace)
    assert "ran on the CPU" in nd.trace(head).warnings[-1]


def test_unknown_device_and_method_are_named(head):
    with pytest.raises(nd.DentalError, match="'tpu' is not available"):
        nd.trace(head, device="tpu")
    with pytest.raises(nd.DentalError, match="use one of network"):
        nd.trace(head, method="magic")


class Spot(Model):
    name = "spot"

    def __init__(self):
        super().__init__()
        self.layer = nn.Conv2d(1, 1, 3, padding=1)


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    drawn = []

    def train(run, stop_at=None):
        def draw(_, rng):
            if len(drawn) == stop_at:
                raise KeyboardInterrupt
            drawn.append(cell := rng.integers(1, 7, 2))
            image = np.zeros((1, 8, 8))
            image[0, cell[1], cell[0]] = 1
            return loop.stack([(image, 4 * cell[None] + 1.5)])

        def loss(model, image, point):
            return heatmap_loss(model.layer(image), point, torch.ones(1, 1))

        loop.fit(Spot, run, initialise=lambda _: None, draw=draw, loss=loss, steps=40, rate=0.2)
        return read_model(Spot, run.out).layer.weight

    run = loop.Run(tmp_path / "resumed", "all")
    with pytest.raises(KeyboardInterrupt):
        train(run, stop_at=15)
    resumed = train(run)
    assert len(drawn) == 40
    assert torch.equal(resumed, train(replace(run, out=tmp_path / "whole")))
    assert resumed.ravel()[4] > resumed.mean()
