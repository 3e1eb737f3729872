"""Whatever can be compared on one image: methods, results, label files and the user's layers."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Points, Shapes

from napari_dental.comparison.label_files import LabelReader, image_key, mask_labels
from napari_dental.comparison.marks import Label, Marks
from napari_dental.comparison.names import Names
from napari_dental.errors import DentalError
from napari_dental.geometry import Array
from napari_dental.methods import Method, run
from napari_dental.options import Options
from napari_dental.radiograph.image import Radiograph
from napari_dental.root_canal.grading import GRADE_WORDS
from napari_dental.viewer import images
from napari_dental.viewer.document import SHOWN, document_of
from napari_dental.viewer.overlay import swap

# A source is asked on the GUI thread, and what it returns runs off it.
Work = Callable[[], Marks]
CLOSED_SHAPES = ("polygon", "rectangle", "ellipse")


@dataclass(eq=False)
class Scene:
    """The image that marks are wanted for, with the methods' results on it so far."""

    viewer: ViewerModel
    layer: Image
    image: Radiograph
    names: Names = field(default_factory=Names)
    ran: dict[str, Marks] = field(default_factory=dict)

    def from_method(self, method: Method) -> Work:
        """Run a method once; the first call loads it, so a second is timed."""

        def work() -> Marks:
            if method.name not in self.ran:
                *_, result = (run(method, self.image, Options()) for _ in range(2))
                self.ran[method.name] = Marks.of(cast(Any, result))
            return self.ran[method.name]

        return work

    def from_document(self, kind: str) -> Work:
        """Take the result that a widget shows, as edited."""
        if (result := document_of(self.layer, self.image, kind).result) is None:
            raise DentalError(f"This slice of {self.layer.name} has no result.")
        return lambda: Marks.of(result)

    def from_file(self, path: Path) -> Work:
        """Read a result or a label file; of a table of many images, this one's rows."""
        image = self.image

        def work() -> Marks:
            held = LabelReader(self.names, image.scale.spacing_mm[1] if image.scale else None).read(
                path
            )
            own = [m for m in held if len(held) == 1 or image_key(m.image) == image_key(image.name)]
            if len(own) != 1 or own[0].sha256 not in (None, image.sha256):
                raise DentalError(f"{path.name} is not about {image.name}")
            return own[0] if own[0].result else self._scaled(own[0])

        return work

    def from_layer(self, layer: Layer) -> Work:
        """Take a layer's points, shapes or labels where they lie on the image."""
        plane = images.slice_in_view(self.viewer, layer)
        corners = [
            self._on_image(layer.data_to_world((*plane, *rc))) for rc in ((0, 0), (0, 1), (1, 0))
        ]
        linear = np.array(corners[1:]) - corners[0]
        if isinstance(layer, Labels):
            mask = np.array((layer.data[0] if layer.multiscale else layer.data)[plane])
            found: Callable[[], list[Label]] = lambda: mask_labels(mask)  # noqa: E731
        else:
            found = _drawn_labels(cast(Points | Shapes, layer), plane).copy

        def work() -> Marks:
            labels = [replace(each, points=each.points @ linear + corners[0]) for each in found()]
            return self._scaled(Marks.from_labels(self.image.name, labels, self.names))

        return work

    def _on_image(self, world: tuple[float, ...]) -> Array:
        position = (*self.viewer.dims.point[:-2], *world[-2:])
        return swap(self.layer.world_to_data(position)[-2:])[0]

    def _scaled(self, marks: Marks) -> Marks:
        scale = self.image.scale
        return replace(
            marks, spacing_mm=scale.spacing_mm if scale else None, aspect=self.image.aspect
        )


def users_layers(viewer: ViewerModel) -> list[Layer]:
    """Return the layers of marks that this plugin did not draw."""
    layers = (layer for layer in viewer.layers if isinstance(layer, Points | Shapes | Labels))
    return [layer for layer in layers if SHOWN not in layer.metadata]


def _column(layer: Points | Shapes, *wanted: str) -> list[str]:
    column = next((c for name in wanted for c in layer.features if str(c).casefold() == name), None)
    return (
        [""] * len(layer.data)
        if column is None
        else [*layer.features[column].astype("string").fillna("")]
    )


def _drawn_labels(layer: Points | Shapes, plane: tuple[int, ...]) -> list[Label]:
    """Name each point or shape by its feature ``name`` or ``label``, or else by its number."""
    forms = layer.shape_type if isinstance(layer, Shapes) else ["point"] * len(layer.data)
    names, labels = _column(layer, "name", "label"), []
    for index, (data, form, grade) in enumerate(
        zip(layer.data, forms, _column(layer, "grade"), strict=True)
    ):
        data = np.atleast_2d(data)
        if tuple(np.rint(data[0, :-2])) == plane:
            points = swap(data[:, -2:])
            if form == "ellipse":
                turn = np.linspace(0, 2 * np.pi, 48, endpoint=False)
                axes = (points[[1, 3]] - points[0]) / 2
                points = points.mean(0) + np.column_stack([np.cos(turn), np.sin(turn)]) @ axes
            # napari gives a new point the name of the last one, so a repeat is not a name.
            name = names[index]
            repeated = name in names[:index] and name.casefold() not in ("tip", "apex", "outline")
            name = str(index + 1) if repeated or not name else name
            labels.append(
                Label(name, points, form in CLOSED_SHAPES, grade if grade in GRADE_WORDS else None)
            )
    return labels
