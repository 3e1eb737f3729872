import base64
import io
import re

import nrrd
import numpy as np
import pydicom
import pytest
from PIL import Image, ImageDraw

import napari_dental as nd
from napari_dental.samples import SAMPLES

SECRETS = ("Lovelace", "ID-4711", "18151210")
EVERYTHING = ("--export", "csv,slicer,report,svg")


@pytest.fixture
def planted(tmp_path, tooth):
    """A patient's name in the DICOM header, EXIF, a folder's name and the pixels."""
    (folder := tmp_path / "in" / "Lovelace Ada").mkdir(parents=True)
    dataset = pydicom.dcmread(SAMPLES["over"])
    dataset.PatientName, dataset.PatientID, dataset.PatientBirthDate = SECRETS
    dataset.save_as(folder / "a.dcm")
    picture, exif = Image.fromarray(tooth.pixels).convert("L"), Image.Exif()
    ImageDraw.Draw(picture).text((4, 4), "Lovelace", fill=255)
    exif[0x010E] = " ".join(SECRETS)
    picture.save(folder / "b.jpg", quality=95, exif=exif, comment="Lovelace")
    return folder


def leaks(folder):
    """Search names and contents, with the pictures in reports unpacked."""
    found = []
    for path in folder.iterdir():
        content = path.name.encode() + path.read_bytes()
        content += b"".join(map(base64.b64decode, re.findall(rb'base64,([^"]+)', content)))
        found += [(path.name, secret) for secret in SECRETS if secret.encode() in content]
    return found


def test_by_default_no_header_or_folder_reaches_an_output(command, planted, tmp_path):
    assert command("grade", planted.parent, "--out", tmp_path / "out", *EVERYTHING).exit_code == 0
    assert len(list((tmp_path / "out").iterdir())) == 11
    assert leaks(tmp_path / "out") == []


@pytest.mark.parametrize("reviewed_first", [False, True])
def test_one_switch_also_hides_names_notes_and_burnt_in_text(
    command, planted, tmp_path, home, reviewed_first
):
    (planted / "b.jpg").rename(planted / "Lovelace.jpg")
    (sheet := tmp_path / "s.csv").write_text("file,patient,name\nLovelace.jpg,P1,Ada Lovelace")
    out, grade = tmp_path / "out", ("grade", planted, "--sheet", sheet)
    if reviewed_first:
        command(*grade, "--out", work := tmp_path / "work")
        result = nd.load(path := work / "Lovelace.dental.json")
        result.replace(blanked=[(0, 0, 70, 20)], note="Ms Lovelace").save(path)
        command("export", work, "--out", out, "--anonymise", *EVERYTHING)
    else:
        command(*grade, "--out", out, "--anonymise", "--blank", 0, 0, 70, 20, *EVERYTHING)

    assert leaks(out) == []
    key = dict(line.split(",") for line in (home / "case-codes.csv").read_text().splitlines())
    code = next(code for code, file in key.items() if file == str(planted / "Lovelace.jpg"))
    assert f"{code},P1" in (out / "results.csv").read_text(encoding="utf-8")
    pixels = nrrd.read(str(out / f"{code}.nrrd"), index_order="C")[0][0]
    assert np.ptp(pixels[:21, :71]) == 0 < np.ptp(pixels[21:42, :71])
    packed = re.search(r'base64,([^"]+)', (out / f"{code}.html").read_text(encoding="utf-8"))[1]
    assert np.array(Image.open(io.BytesIO(base64.b64decode(packed))))[:16, :64].max() < 8


def test_codes_never_share_a_folder_with_names_or_with_their_key(command, planted, tmp_path):
    run = ("grade", planted, "--out", out := tmp_path / "out")
    assert "outside" in command(*run, "--anonymise", "--key", out / "key.csv").stderr
    command(*run)
    assert "has no case code" in command(*run, "--anonymise").stderr
