from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

import napari_dental as nd
from napari_dental.cli import main
from napari_dental.samples import SAMPLES

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).parents[2] / "shared"


def _move_home(patch, folder):
    patch.setattr("platformdirs.user_data_path", lambda *_, **__: folder / "napari-dental")
    patch.setenv("XDG_DATA_HOME", str(folder))
    return folder / "napari-dental"


@pytest.fixture(scope="session", autouse=True)
def _spare_the_real_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        yield _move_home(patch, tmp_path_factory.mktemp("home"))


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path_factory):
    """An empty data folder for the user."""
    return _move_home(monkeypatch, tmp_path_factory.mktemp("home"))


@pytest.fixture
def command():
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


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
