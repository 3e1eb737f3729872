"""Reading ``.dental.json`` files, which :meth:`Result.save` writes."""

import json
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from napari_dental.cephalogram.tracing import Tracing
from napari_dental.errors import DentalError
from napari_dental.result import FORMAT, first_problem
from napari_dental.root_canal.grading import Grading


def schema() -> dict[str, Any]:
    """Return the JSON schema of the files."""
    either: Any = Annotated[Tracing | Grading, Field(discriminator="kind")]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"napari-dental result, format {FORMAT}",
        **TypeAdapter(either).json_schema(mode="serialization"),
    }


def read_json(path: Path) -> Any:
    """Parse a JSON file, naming it in any error."""
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise DentalError(f"{path.name}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise DentalError(f"{path.name}: damaged, or not valid JSON: {error}") from error


def load(path: str | PathLike[str]) -> Tracing | Grading:
    """Read a saved tracing or grading."""
    path = Path(path)
    try:
        match read_json(path):
            case {"format": int(version)} if version > FORMAT:
                raise DentalError(
                    f"{path.name}: format {version} is from a newer napari-dental; please upgrade"
                )
            case {"format": _, "kind": "cephalogram"} as data:
                return Tracing.model_validate(data)
            case {"format": _, "kind": "periapical"} as data:
                return Grading.model_validate(data)
    except ValidationError as error:
        raise DentalError(f"{path.name}: damaged result: {first_problem(error)}") from error
    raise DentalError(f"{path.name}: not a napari-dental result")
