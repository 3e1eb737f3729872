from pathlib import Path

import pytest
from hypothesis import settings

import napari_dental as nd
from napari_dental.samples import SAMPLES

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the labelled radiographs in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def data(shared):
    return shared / "data"


@pytest.fixture(scope="session")
def head():
    return nd.read(SAMPLES["cephalogram"])


@pytest.fixture(scope="session")
def tracing(head):
    return nd.trace(head, device="cpu")


@pytest.fixture(scope="session")
def tooth():
    return nd.read(SAMPLES["correct"])


@pytest.fixture(scope="session")
def grading(tooth):
    return nd.grade(tooth, device="cpu")
