"""The layers that show a result. This is where ``[x, y]`` and napari's (row, column) meet."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Layer, Points, Shapes, Vectors
from napari.qt import QtViewer
from numpy.typing import ArrayLike
from qtpy.QtWidgets import QApplication

from napari_dental.geometry import Array
from napari_dental.result import SAME_PX

CLICK_SLOP_PX = 4


def swap(points: ArrayLike) -> Array:
    """Turn ``[x, y]`` points into (row, column), or back."""
    return np.asarray(points, float).reshape(-1, 2)[:, ::-1]


def moved(before: ArrayLike, after: Array) -> list[int]:
    """Return the positions at which two equally long lists of points differ."""
    return np.flatnonzero(abs(np.reshape(before, (-1, 2)) - after).max(1) > SAME_PX).tolist()


def survivors(before: Sequence[ArrayLike], after: Sequence[Array]) -> list[int]:
    """Return the positions of the shapes or points that a deletion left, by where they lie.

    napari's own names can slip onto a neighbour when something is deleted.
    """
    kept: list[int] = []
    for index, old in enumerate(before):
        new = after[len(kept)].reshape(-1, 2) if len(kept) < len(after) else None
        if new is not None and np.size(old) == new.size and not moved(old, new):
            kept.append(index)
    return kept


def _set_data(layer: Points | Vectors, data: Array) -> None:
    layer.data = data
    if not layer.visible:  # napari would go on indexing the rows that it last showed
        layer.set_view_slice()


class Overlay:
    """Named layers that lie exactly on one image layer, made when first needed.

    ``on_edit(layer, final)`` is called while a person drags in an editable layer, and at the end.
    """

    def __init__(self, viewer: ViewerModel, on_edit: Callable[[Layer, bool], None]) -> None:
        self.viewer = viewer
        self.layers: dict[str, Layer] = {}
        self._on_edit = on_edit
        self._drawing = False
        self._hidden: list[Layer] = []
        viewer.layers.events.removing.connect(self._before_removal)

    def _before_removal(self) -> None:
        """Make the canvas's OpenGL context current.

        napari frees a removed layer's buffers in whichever one is, and the next frame can crash.
        """
        for widget in QApplication.allWidgets():
            if isinstance(widget, QtViewer) and widget.viewer is self.viewer:
                widget.canvas.native.makeCurrent()

    @contextmanager
    def drawing(self) -> Iterator[None]:
        """Keep our own changes from being taken for a person's."""
        was, self._drawing = self._drawing, True
        try:
            yield
        finally:
            self._drawing = was

    def layer[L: Layer](self, name: str, kind: type[L], editable: bool = False, **style: Any) -> L:
        """Return a layer, adding it again if a person removed it."""
        layer = self.layers.get(name)
        if not isinstance(layer, kind) or layer not in self.viewer.layers:
            layer = self.layers[name] = kind(name=name, ndim=2, **style, **self._placement)
            layer.metadata.update(self._metadata)
            self.viewer.add_layer(layer)
            if editable:
                self._listen(layer)
        return layer

    def _listen(self, layer: Layer) -> None:
        def dragged(_: Any) -> None:
            if not self._drawing:
                self._on_edit(layer, False)

        def released(event: Any) -> None:
            if not self._drawing and event.action in ("changed", "added", "removed"):
                self._on_edit(layer, True)

        layer.events.set_data.connect(dragged)
        layer.events.data.connect(released)
        if isinstance(layer, Shapes):
            layer.mouse_move_callbacks.append(_select_under_pointer)

    def lie_on(self, image: Image, metadata: dict[str, Any]) -> None:
        """Give every layer the image's position, scale and units, and the metadata."""
        self._metadata = metadata
        self._placement = {
            "scale": image.scale[-2:],
            "translate": image.translate[-2:],
            "rotate": image.rotate[-2:, -2:],
            "affine": image.affine.affine_matrix[-3:, -3:],
            "units": image.units[-2:],
        }
        with self.drawing():
            for layer in self.layers.values():
                layer.metadata.update(metadata)
                for name, value in self._placement.items():
                    if not np.array_equal(getattr(layer, name), value) or name == "affine":
                        setattr(layer, name, value)

    def lines(self, name: str, lines: Sequence[Array], colours: Any, width: float | None) -> None:
        """Show polylines as vectors, which redraw fast enough to follow a drag."""
        layer = self.layer(name, Vectors, vector_style="line", opacity=1.0)
        pieces = [np.stack([swap(line[:-1]), swap(np.diff(line, axis=0))], 1) for line in lines]
        with self.drawing():
            _set_data(layer, np.concatenate([np.zeros((0, 2, 2)), *pieces]))
            if width and layer.edge_width != width:
                layer.edge_width = width
            if pieces:
                each = np.array([colours] * len(pieces) if isinstance(colours, str) else colours)
                palette, index = np.unique(each, return_inverse=True)
                rgba = np.array([_rgba(colour) for colour in palette])
                layer.edge_color = np.repeat(rgba[index], [len(piece) for piece in pieces], axis=0)

    def shapes(self, layer: Shapes, shapes: dict[str, tuple[str, Any]], **style: Any) -> None:
        """Replace a layer's shapes with named ones, each a napari shape type and its vertices."""
        with self.drawing():
            mode = layer.mode
            layer.selected_data = set()
            layer.data = []
            if shapes:
                kinds, vertices = zip(*shapes.values(), strict=True)
                layer.add([swap(v) for v in vertices], shape_type=list(kinds), **style)
                layer.features = {"name": list(shapes)}
            layer.mode = mode

    def points(
        self, layer: Points, points: Sequence[tuple[str, Any]], sides: dict[str, str], **style: Any
    ) -> None:
        """Replace a layer's points with named ones, labelled on the right or on their ``sides``."""
        names = [name for name, _ in points]
        labels = [_beside(name, sides.get(name, "right")) for name in names]
        with self.drawing():
            layer.selected_data = set()
            _set_data(layer, swap([point for _, point in points]))
            layer.features = {"name": np.array(names, object), "label": np.array(labels, object)}
            layer.feature_defaults = {"name": "", "label": ""}
            for name, value in style.items() if points else ():
                setattr(layer, name, value)
            layer.refresh_text()

    def activate(self, name: str, mode: str) -> None:
        """Make a layer the one that the mouse edits."""
        if (layer := self.layers.get(name)) is not None and layer in self.viewer.layers:
            self.viewer.layers.selection.active = layer
            layer.visible, layer.mode = True, mode

    def look_at(self, name: str, point: ArrayLike, extent_px: float) -> None:
        """Centre the view on a point of a layer, with that many pixels across."""
        if (layer := self.layers.get(name)) is not None:
            camera = self.viewer.scene.camera
            camera.center = layer.data_to_world(swap(point)[0])
            camera.zoom = min(self.viewer.canvas.size) / (extent_px * abs(layer.scale[-1]))

    def hide(self) -> None:
        """Hide the layers until they show another image's result; new ones are slower."""
        self._hidden += [layer for layer in self.layers.values() if layer.visible]
        for layer in self._hidden:
            layer.visible = False

    def show_over(self, image: Image) -> None:
        """Undo :meth:`hide`, and lift the layers above an image."""
        listed = self.viewer.layers
        indices = sorted(listed.index(layer) for layer in self.layers.values() if layer in listed)
        if indices and indices[0] < listed.index(image):
            listed.move_multiple(indices, len(listed))
        while self._hidden:
            self._hidden.pop().visible = True

    def clear(self) -> None:
        """Remove the layers from the viewer."""
        layers, self.layers, self._hidden = self.layers, {}, []
        if listed := [layer for layer in layers.values() if layer in self.viewer.layers]:
            with self.viewer.layers.batched_update():
                for layer in listed:
                    self.viewer.layers.remove(layer)


def on_click(action: Callable[[tuple[float, ...]], None]) -> Callable[..., Generator[None]]:
    """Return a viewer's drag callback that passes on a click's position, and ignores a pan."""

    def callback(_viewer: ViewerModel, event: Any) -> Generator[None]:
        position, pressed = event.position, event.pos
        yield
        while event.type == "mouse_move":
            yield
        if max(abs(event.pos - pressed)) <= CLICK_SLOP_PX:
            action(position)

    return callback


def label_style(size: int = 9, colour: str = "#00b4ff") -> dict[str, Any]:
    """Return the text settings of a points layer, in a colour that shows on bone and on air."""
    return {
        "features": {"name": np.array([], object), "label": np.array([], object)},
        "text": {"string": "{label}", "size": size, "color": colour, "anchor": "center"},
    }


def _beside(name: str, side: str) -> str:
    """Pad a centred label to one side, by a distance that does not grow with the zoom."""
    gap = " " * (2 * len(name) + 4)
    forms = {
        "right": gap + name,
        "left": name + gap,
        "above": f"{name}\n\n ",
        "below": f" \n\n{name}",
    }
    return forms[side]


def _rgba(colour: str) -> Array:
    return np.array([*bytes.fromhex(colour[1:]), 255]) / 255


def _select_under_pointer(layer: Shapes, event: Any) -> None:
    """Select a path on hover, since napari moves only the vertices of selected shapes."""
    if layer.mode in ("direct", "vertex_insert", "vertex_remove") and not event.is_dragging:
        index = (layer.get_value(event.position, world=True) or [None])[0]
        if index is not None and set(layer.selected_data) != {index}:
            layer.selected_data = {index}
