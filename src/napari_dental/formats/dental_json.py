"""Reading ``.dental.json`` files, which :meth:`Result.save` writes."""

import json
from os import PathLike
from pathlib import Path

from pydantic import ValidationError

from napari_dental.cephalogram.tracing import Tracing
from napari_dental.errors import DentalError
from napari_dental.result import FORMAT, first_problem
from napari_dental.root_canal.grading import Grading


def load(path: str | PathLike[str]) -> Tracing | Grading:
    """Read a saved tracing or grading."""
    path = Path(path)
    try:
        match json.loads(path.read_bytes()):
            case {"format": int(version)} if version > FORMAT:
                raise DentalError(
                    f"{path.name}: format {version} is from a newer napari-dental; please upgrade"
                )
            case {"format": _, "kind": "cephalogram"} as data:
                return Tracing.model_validate(data)
            case {"format": _, "kind": "periapical"} as data:
                return Grading.model_validate(data)
    except OSError as error:
        raise DentalError(f"{path.name}: {error.strerror}") from error
    except ValidationError as error:
        raise DentalError(f"{path.name}: damaged result: {first_problem(error)}") from error
    except ValueError as error:
        raise DentalError(f"{path.name}: not valid JSON: {error}") from error
    raise DentalError(f"{path.name}: not a napari-dental result")
