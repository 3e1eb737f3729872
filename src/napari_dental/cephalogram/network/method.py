"""The default tracing method."""

from napari_dental.cephalogram.assembly import Head, assemble
from napari_dental.cephalogram.network.calibration import Calibration
from napari_dental.cephalogram.network.fusion import estimate
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.learning.views import CPU
from napari_dental.learning.weights import load_model
from napari_dental.options import Options
from napari_dental.radiograph.image import Radiograph


def trace(image: Radiograph, options: Options) -> Tracing:
    """Trace a cephalogram with the networks."""
    found = estimate(image, options)
    covariances = load_model(Calibration, CPU, options.weights).covariances(found)
    return assemble(image, "network", Head(found.frame, found.shape, found.template, covariances))
