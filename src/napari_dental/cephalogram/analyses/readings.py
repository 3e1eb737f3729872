"""A tracing's measurements beside an analysis's norms, as tables show them."""

from dataclasses import dataclass

from napari_dental.cephalogram.analyses.definitions import Analyses, Norm
from napari_dental.cephalogram.analyses.measuring import Measurement
from napari_dental.cephalogram.tracing import Tracing

UNIT_SIGNS = {"deg": "°", "mm": " mm", "px": " px", "%": " %"}
MODEL_LABELLED_MARK = "†"
MODEL_LABELLED_NOTE = "† rests on a model-labelled point that no person has confirmed."


def value_in_words(measurement: Measurement, sign: str = "") -> str:
    """Format a value with its error, or say which points it lacks."""
    if measurement.value is None:
        return f"needs {', '.join(measurement.missing)}" if measurement.missing else "undefined"
    error = f" ± {measurement.error:.1f}" if measurement.error else ""
    return f"{measurement.value:{sign}z.1f}{error}{UNIT_SIGNS[measurement.unit]}"


def marked_label(analyses: Analyses, name: str, measurement: Measurement) -> str:
    """Return a measurement's label, marked if it rests on a model-labelled point."""
    label = analyses.measurements[name].label or name
    return f"{label} {MODEL_LABELLED_MARK}" if measurement.model_labelled else label


@dataclass(frozen=True)
class Reading:
    """One row of an analysis. ``norm`` is the patient's norm, or why there is none."""

    name: str
    label: str
    measurement: Measurement
    norm: Norm | str

    @property
    def difference(self) -> float | None:
        """The value minus the norm's mean."""
        if isinstance(self.norm, str) or self.measurement.value is None:
            return None
        return self.measurement.value - self.norm.mean

    @property
    def deviation(self) -> float | None:
        """The difference in units of the norm's spread."""
        if self.difference is None or isinstance(self.norm, str) or not self.norm.spread:
            return None
        return self.difference / self.norm.spread

    def cells(self) -> list[str]:
        """Return the label, the value, the norm and the difference, in words."""
        norm = self.norm
        if isinstance(norm, Norm):
            norm = f"{norm.mean:.4g}" + (f" ± {norm.spread:g}" if norm.spread else "")
        difference = "" if self.difference is None else f"{self.difference:+z.1f}"
        return [self.label, value_in_words(self.measurement), norm, difference]


def readings(tracing: Tracing, analyses: Analyses) -> dict[str, list[Reading]]:
    """Return the rows of every analysis."""
    measured = tracing.measure(analyses)
    return {
        title: [
            Reading(
                name,
                marked_label(analyses, name, measured[name]),
                measured[name],
                "needs a scale"
                if measured[name].unit == "px" and norms
                else analysis.norm(name, tracing.age, tracing.sex),
            )
            for name, norms in analysis.norms.items()
        ]
        for title, analysis in analyses.analyses.items()
    }
