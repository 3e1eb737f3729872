"""Set up napari-dental in .venv, then run it.

python3 run.py              opens napari with a sample
python3 run.py test         runs the tests; further arguments go to pytest
python3 run.py lint         runs ruff and mypy
python3 run.py ARGUMENTS    the same as napari-dental ARGUMENTS
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent
# Not 3.15, for which python-gdcm and scikit-image have no release yet.
VERSION = (ROOT / ".python-version").read_text().strip()
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# What Qt, OpenGL and a virtual screen need on Debian and Ubuntu.
SYSTEM_PACKAGES = (
    *("python3-venv", "xvfb", "xauth", "fonts-dejavu-core", "libfontconfig1", "libdbus-1-3"),
    *("libgl1", "libegl1", "libgl1-mesa-dri", "libglx-mesa0", "libxkbcommon-x11-0"),
    *("libxcb-cursor0", "libxcb-icccm4", "libxcb-image0", "libxcb-keysyms1", "libxcb-randr0"),
    *("libxcb-render-util0", "libxcb-shape0", "libxcb-xinerama0"),
)


def call(*command: object, cwd: Path | None = ROOT) -> None:
    """Run a command, and stop with its status if it fails."""
    if status := subprocess.call([str(part) for part in command], cwd=cwd):
        sys.exit(status)


def install_system_packages() -> None:
    """Install those that a Debian-like system lacks."""
    if not shutil.which("apt-get"):
        return
    query = ["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n"]
    listed = subprocess.check_output(query, text=True).splitlines()
    if missing := [name for name in SYSTEM_PACKAGES if f"{name} installed" not in listed]:
        print("Installing system packages:", *missing, flush=True)
        sudo = ["sudo"] if os.geteuid() else []
        call(*sudo, "apt-get", "update", "-qq")
        call(*sudo, "apt-get", "install", "-y", "-qq", *missing)


def create_environment() -> None:
    """Make .venv with the Python in .python-version; uv finds or fetches it if this is another."""
    if ".".join(map(str, sys.version_info[:2])) == VERSION:
        call(sys.executable, "-m", "venv", "--clear", VENV)
        return
    with TemporaryDirectory() as folder:
        python = Path(folder, PYTHON.relative_to(VENV))
        call(sys.executable, "-m", "venv", folder)
        call(python, "-m", "pip", "install", "--quiet", "uv")
        call(
            python,
            "-m",
            "uv",
            "venv",
            "--clear",
            "--seed",
            "--no-project",
            "--python",
            VERSION,
            VENV,
        )


def set_up() -> None:
    """Install everything, unless that was done for this pyproject.toml."""
    stamp = VENV / "installed"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + VERSION.encode()).hexdigest()
    # An editable install reaches the manifest and the samples through links, which a Windows
    # checkout or a downloaded archive may lack.
    editable = (ROOT / "src/napari_dental/napari.yaml").is_symlink()
    if not stamp.exists() or stamp.read_text() != wanted:
        install_system_packages()
        create_environment()
        call(PYTHON, "-m", "pip", "install", *["--editable"] * editable, ".[qt,test,lint]")
        stamp.write_text(wanted)
    elif not editable:
        call(PYTHON, "-m", "pip", "install", "--quiet", "--no-deps", ".")


def main(arguments: list[str]) -> None:
    """Set up, and run what the arguments ask for."""
    set_up()
    match arguments:
        case ["test", *rest]:
            call(PYTHON, "-m", "pytest", *rest)
        case ["lint"]:
            call(PYTHON, "-m", "ruff", "check")
            call(PYTHON, "-m", "ruff", "format", "--check")
            call(PYTHON, "-m", "mypy")
        case _:
            call(PYTHON.with_name("napari-dental"), *(arguments or ["--sample"]), cwd=None)


if __name__ == "__main__":
    main(sys.argv[1:])
