"""The boxes in which a method and a device are chosen."""

from collections.abc import Callable

from magicgui.widgets import ComboBox
from psygnal import SignalInstance
from qtpy.QtWidgets import QWidget

from napari_dental.methods import Kind, methods_for

# Emitted when a training adds a method, so that every open widget offers it.
method_added = SignalInstance()


def on_method_added(refresh: Callable[[], object], owner: QWidget) -> None:
    """Call a widget's method after each training, for as long as the widget lives."""
    method_added.connect(refresh)
    owner.destroyed.connect(lambda: method_added.disconnect(refresh, missing_ok=True))


def method_choice(kind: Callable[[], Kind]) -> ComboBox:
    """Return a box of the methods for a kind of radiograph."""
    box = ComboBox(name="method", choices=lambda _: list(methods_for(kind())))
    box.tooltip = "\n".join(f"{m.name}: {m.description}" for m in methods_for(kind()).values())
    on_method_added(box.reset_choices, box.native)
    return box


def device_choice() -> ComboBox:
    """Return a box of the devices."""
    return ComboBox(name="device", choices=["auto", "cpu", "cuda", "mps"])
