import ast
import subprocess
import sys
from pathlib import Path

import napari_dental

PACKAGE = Path(napari_dental.__file__).parent
# Each may import only those before it.
ORDER = (
    *("errors", "options", "samples", "geometry", "metrics", "storage", "radiograph", "result"),
    *("learning", "cephalogram", "root_canal", "methods", "training", "formats", "batch"),
    *("comparison", "tuning", "teaching", "evaluation", "viewer", "cli"),
)


def imports():
    for path in PACKAGE.rglob("*.py"):
        owner = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((owner, (module + alias.name).split(".")) for alias in node.names)


def test_imports_point_one_way():
    upward = {
        (owner, name[1])
        for owner, name in imports()
        if name[0] == "napari_dental" and ORDER.index(name[1]) > ORDER.index(owner)
    }
    assert upward == set()


def test_only_the_viewer_imports_qt_or_napari():
    gui = {"napari", "qtpy", "magicgui", "superqt"}
    assert {owner for owner, name in imports() if name[0] in gui} == {"viewer"}


def test_the_command_line_starts_without_the_heavy_libraries():
    code = "import sys, napari_dental.cli; print({'torch', 'napari', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
