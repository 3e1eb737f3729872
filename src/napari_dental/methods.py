"""The registry of methods, shared by Python, the command line and the widgets."""

# So that inspecting trace and grade does not need the types, which are slow to import.
from __future__ import annotations

import json
import logging
import pkgutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

from napari_dental.errors import DentalError, WrongImageError
from napari_dental.options import Options

if TYPE_CHECKING:
    from napari_dental.cephalogram.tracing import Tracing
    from napari_dental.radiograph.image import Radiograph
    from napari_dental.result import Result
    from napari_dental.root_canal.grading import Grading

Kind = Literal["cephalogram", "periapical"]
ENTRY_POINTS = "napari_dental.methods"
TRAINED_FOLDER, TRAINED_FILE = "methods", "method.json"
KIND_NAMES = {"cephalogram": "lateral cephalogram", "periapical": "periapical radiograph"}


@dataclass(frozen=True)
class Method:
    """A function ``(Radiograph, Options) -> Result``, named by its import path.

    ``models`` are the weights files that it reads, and ``weights`` their folder, for a method
    that a user trained.
    """

    name: str
    kind: Kind
    function: str
    description: str
    models: tuple[str, ...] = ()
    weights: Path | None = None


_NETWORKS = tuple(f"cephalogram-{part}" for part in ("locator", "head", "patches", "shapes"))
_ROOT_STAGES = ("root-finder", "root-landmarks")

# The first method of each kind is its default.
METHODS = (
    Method(
        "network",
        "cephalogram",
        "napari_dental.cephalogram.network.method:trace",
        "Heatmap networks with uncertainty; the most accurate and the fastest",
        (*_NETWORKS, "cephalogram-calibration"),
    ),
    Method(
        "pictorial-dbm",
        "cephalogram",
        "napari_dental.cephalogram.sketcher.method:trace",
        "The paper's pictorial model and deep Boltzmann machines",
        ("cephalogram-detector", "cephalogram-dbm"),
    ),
    Method(
        "active-shape",
        "cephalogram",
        "napari_dental.cephalogram.active_shape:trace",
        "An active shape model started in the pictorial model's boxes",
        ("cephalogram-detector", "cephalogram-asm"),
    ),
    Method(
        "mean-shape",
        "cephalogram",
        "napari_dental.cephalogram.sketcher.method:trace_mean_shape",
        "Each structure's mean contour in the pictorial model's box",
        ("cephalogram-detector",),
    ),
    Method(
        "agmb",
        "periapical",
        "napari_dental.root_canal.method:grade",
        "The paper's AGMB-Transformer on the crop, the fitted curve and the tip",
        (*_ROOT_STAGES, "root-agmb"),
    ),
    Method(
        "threshold",
        "periapical",
        "napari_dental.root_canal.method:grade_by_threshold",
        "The 0-2 mm rule on the distance from tip to apex",
        _ROOT_STAGES,
    ),
    Method(
        "image-only",
        "periapical",
        "napari_dental.root_canal.method:grade_image_only",
        "The same classifier without the curve and the tip; a baseline",
        (*_ROOT_STAGES, "root-image-only"),
    ),
    Method(
        "unet",
        "periapical",
        "napari_dental.root_canal.method:grade_with_unet",
        "The AGMB-Transformer with a U-Net's boundary in place of the fitted curve; a baseline",
        (*_ROOT_STAGES, "root-unet", "root-agmb"),
    ),
)


@cache
def _installed_methods() -> list[Method]:
    """Return those of other packages. One that is broken must not take the rest with it."""
    from importlib.metadata import entry_points

    methods = []
    for point in entry_points(group=ENTRY_POINTS):
        try:
            if not isinstance(method := point.load(), Method):
                raise TypeError("it is not a napari_dental.Method")
            methods.append(method)
        except Exception as error:
            logging.getLogger(__name__).warning("The method %s is left out: %s", point.name, error)
    return methods


def _trained_methods() -> list[Method]:
    from napari_dental.storage import user_folder

    bases, methods = {method.name: method for method in METHODS}, []
    with suppress(OSError):
        for path in sorted(user_folder(TRAINED_FOLDER).glob(f"*/{TRAINED_FILE}")):
            with suppress(ValueError, KeyError):
                base, folder = bases[json.loads(path.read_bytes())["base"]], path.parent
                about = f"{base.name}, fine-tuned on your own images"
                methods.append(replace(base, name=folder.name, description=about, weights=folder))
    return methods


def methods_for(kind: Kind) -> dict[str, Method]:
    """Return the methods for one kind of radiograph, the default first; ours keep their names."""
    methods: dict[str, Method] = {}
    for method in (*METHODS, *_installed_methods(), *_trained_methods()):
        if method.kind == kind:
            methods.setdefault(method.name, method)
    return methods


def find_method(kind: Kind, name: str | None) -> Method:
    """Return the named method, or the default."""
    methods = methods_for(kind)
    if name is not None and name not in methods:
        raise DentalError(f"unknown method '{name}'; use one of {', '.join(methods)}")
    return methods[name or next(iter(methods))]


@contextmanager
def naming_wrong_image(image: Radiograph, kind: Kind) -> Iterator[None]:
    """Complete a refusal with the image's name and what it is not."""
    try:
        yield
    except WrongImageError as error:
        cause = f": {error}" if error.args else ""
        raise WrongImageError(f"{image.name}: not a {KIND_NAMES[kind]}{cause}") from error


def run(method: Method, image: Radiograph, options: Options) -> Result:
    """Run a method, on the CPU if the GPU runs out of memory."""
    import torch

    from napari_dental.learning.device import is_out_of_memory
    from napari_dental.learning.weight_files import fingerprints, training_images
    from napari_dental.radiograph.image import Radiograph
    from napari_dental.radiograph.locations import remember

    if not isinstance(image, Radiograph):
        raise TypeError(
            f"expected a Radiograph, not {type(image).__name__}; "
            "use napari_dental.read(path) or Radiograph.from_array(pixels)"
        )
    function = pkgutil.resolve_name(method.function)
    options, started = replace(options, weights=method.weights or options.weights), time.monotonic()
    with torch.inference_mode(), naming_wrong_image(image, method.kind):
        try:
            result = function(image, options)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            result = None
        if result is None:  # outside the handler, whose traceback holds the GPU's memory
            result = function(image, replace(options, device="cpu"))
            result = result.warned("The GPU ran out of memory, so this ran on the CPU.")
    remember(image.sha256, image.path)
    return result.replace(
        method=method.name,
        seconds=round(time.monotonic() - started, 3),
        weights=fingerprints(method.models, options.weights),
        trained_on_image=image.sha256 in training_images(method.models, options.weights),
    )


def trace(image: Radiograph, method: str | None = None, **options: Any) -> Tracing:
    """Trace a lateral cephalogram. Keywords are those of :class:`Options`, such as ``device``."""
    return cast("Tracing", run(find_method("cephalogram", method), image, Options(**options)))


def grade(image: Radiograph, method: str | None = None, **options: Any) -> Grading:
    """Grade every filled root of a periapical. Keywords are those of :class:`Options`."""
    return cast("Grading", run(find_method("periapical", method), image, Options(**options)))
