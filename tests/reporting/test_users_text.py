"""Names with quotes, angle brackets and a leading = stay text in everything that is written."""

import csv
import json
import os
import shutil
import zipfile
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from scenes import UTM, ground, moved, other_sensor, save

import aerloom

ODD = "=1+1'\"><marquee x=y>&amp;"

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Windows forbids such names")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def shows_as_text(path):
    page = Page(path)
    return "marquee" not in page.tags and ODD in page.text


@pytest.mark.slow
def test_in_a_mosaic_with_control_points_vectors_and_kml(simulate, tmp_path):
    flight, listed = simulate(control_points=3), tmp_path / f"{ODD}.txt"
    flight.photos[0].rename(flight.folder / f"{ODD}.JPG")
    system, *lines = (flight.folder / "gcp_list.txt").read_text().splitlines()
    rows = [line.replace(flight.photos[0].name, f"{ODD}.JPG").split(maxsplit=5) for line in lines]
    with listed.open("w", newline="") as file:
        marks = ([*row[:5], name, label + ODD] for row in rows for name, label in [row[5].rsplit(maxsplit=1)])
        csv.writer(file, delimiter="\t").writerows([[system], *marks])
    result = aerloom.mosaic(flight.folder, tmp_path / f"{ODD}.kmz", gcp=listed, geojson=True)
    assert shows_as_text(result.report_path)
    for layer in ("footprints", "seams", "cameras"):
        features = json.loads((tmp_path / f"{ODD}.{layer}.geojson").read_text())["features"]
        assert f"{ODD}.JPG" in [feature["properties"]["name"] for feature in features]
    with zipfile.ZipFile(result.path) as archive:
        documents = [
            ElementTree.fromstring(archive.read(name)) for name in archive.namelist() if name.endswith(".kml")
        ]
    assert documents and not any("marquee" in element.tag for root in documents for element in root.iter())


def test_in_a_registration(tmp_path):
    save(tmp_path / f"{ODD}.tif", ground(), **UTM)
    save(tmp_path / f"{ODD}2.tif", other_sensor(ground()), **moved(UTM, 5, 3))
    aerloom.register(tmp_path / f"{ODD}.tif", tmp_path / f"{ODD}2.tif").write(tmp_path / f"{ODD}3.tif")
    assert shows_as_text(tmp_path / f"{ODD}3.report.html")


def test_in_a_comparison_that_fails_for_a_model_of_that_name(flight, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(flight.truth_path, ODD)
    result = aerloom.compare(flight.photos[:3], f"{ODD}.html", segment=ODD)
    assert shows_as_text(result.path)
    cells = [cell for row in csv.reader(result.table_path.read_text().splitlines()) for cell in row]
    assert any(ODD in cell for cell in cells) and not any(cell.startswith(("=", "+", "@", "-")) for cell in cells)
