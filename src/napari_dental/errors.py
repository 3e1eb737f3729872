"""The failures that a user can act on."""


class DentalError(Exception):
    """A failure whose message is written for the user.

    It must not derive from ``RuntimeError``, which napari's workers swallow.
    """


class WrongImageError(DentalError):
    """The picture is not the kind of radiograph that the method reads."""
