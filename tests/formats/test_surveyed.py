"""Control and position files, as people save them."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import SHARED
from pyproj import CRS

from aerloom import InputError
from aerloom.formats import surveyed
from aerloom.formats.control_points import read_control_points
from aerloom.formats.positions import read_positions

PHOTOS = {
    Path(f"/flight/DJI_000{number}.JPG"): SimpleNamespace(width=4000, height=3000, taken_s=10 * number)
    for number in (1, 2, 3)
}
GPS, NO_GPS = np.array([[7.5, 46.5], [7.501, 46.501]]), np.empty((0, 2))
CONTROL = """WGS84 UTM 32N
384902.25 5150695.5 150.25 100.5 200.25 DJI_0001.JPG west
384902.25 5150695.5 150.25 3100 210 DJI_0002.JPG west
384960.75 5150720.5 0.0 900.5 2000.75 DJI_0003.JPG CHK-east
"""
GEO = """EPSG:4326
DJI_0001.JPG 7.5001 46.5002 210.5 0 0 0 0.02 0.05
DJI_0002.JPG 7.5003 46.5004 211.25 0 0 0 0.5 1.5
"""
SPELLINGS = {
    "tabs": lambda text: text.replace(" ", "\t").replace("\n", "\t\t\n"),
    "commas": lambda text: text.replace(" ", ","),
    "commas and spaces": lambda text: text.replace(" ", ", "),
    "semicolons": lambda text: text.replace(" ", ";"),
    "decimal commas": lambda text: text.replace(" ", ";").replace(".", ",").replace(",JPG", ".JPG"),
    "decimal commas and spaces": lambda text: text.replace(".", ",").replace(",JPG", ".JPG"),
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "a title and blank rows": lambda text: "Survey of 2 June 2026\n\n" + text.replace("\n", "\n\n;;;\n# checked\n"),
    "lower case": lambda text: text.replace("DJI", "dji").replace("JPG", "jpg").replace("EPSG", "epsg"),
    "no suffix": lambda text: text.replace(".JPG", ""),
    "folders": lambda text: text.replace("DJI", "D:\\flight\\DJI"),
}


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "list.txt").write_bytes(text.encode())
        return tmp_path / "list.txt"

    return save


def control(path, gps=GPS, checkpoints=()):
    return [
        (
            at.label,
            at.longitude,
            at.latitude,
            str(at.height_m),
            at.is_checkpoint,
            [(m.photo, m.pixel) for m in at.marks],
        )
        for at in read_control_points(path, PHOTOS, gps, checkpoints)
    ]


def fixes(path, gps=GPS):
    return {photo.name: fix for photo, fix in read_positions(path, PHOTOS, gps).fixes.items()}


def test_control_points(saved):
    west, east = read_control_points(saved(CONTROL), PHOTOS, GPS, ())
    assert (west.longitude, west.latitude) == pytest.approx((7.5, 46.5), abs=1e-3)
    assert (west.height_m, west.is_checkpoint, [mark.line for mark in west.marks]) == (150.25, False, [2, 3])
    assert np.isnan(east.height_m)
    assert east.is_checkpoint
    assert control(saved(CONTROL), checkpoints=["WEST"])[0][4]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_change_nothing(saved, spelling):
    for read, text in ((control, CONTROL), (fixes, GEO)):
        assert read(saved(SPELLINGS[spelling](text))) == read(saved(text))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("WGS84 UTM 32N", "PUWG1992", "Line 1 .* PUWG1992 is not a known"),
        ("WGS84 UTM 32N", "WGS84 longlat", "Line 1 .* not a known"),
        ("WGS84 UTM 32N\n", "", "system is missing"),
        ("32N", "33N", "Line 2 .* far from the photos"),
        ("384960.75 5150720.5", "5150720.5 384960.75", "Line 4 .* swapped"),
        ("DJI_0003", "DJI_0009", "Line 4 .* DJI_0009.JPG is not among"),
        ("3100 210", "210 3100", "Line 3 .* outside"),
        ("150.25 3100", "151.25 3100", "Line 3 .* other coordinates on line 2"),
        ("0.0 900.5", "900.5", "Line 4 .* not a control point"),
    ],
)
def test_faulty_control_is_named(saved, old, new, words):
    with pytest.raises(InputError, match=words):
        control(saved(CONTROL.replace(old, new)))


def test_heights_in_feet(saved):
    point, *_ = read_control_points(saved("EPSG:2263\n987000 212000 100 1 1 DJI_0001"), PHOTOS, NO_GPS, ())
    assert point.height_m == pytest.approx(30.48, abs=0.001)


@pytest.mark.parametrize(
    "text",
    [
        "# Pix4D\nDJI_0001.JPG,46.5002,7.5001,210.5,0,0,0,0.02,0.05\nDJI_0002.JPG,46.5004,7.5003,211.25,0,0,0,0.5,1.5",
        f"# CoordinateSystem: {CRS(4326).to_wkt('WKT1_GDAL')}\n"
        "#Label,X/Longitude,Y/Latitude,Z/Altitude,Accuracy_X/Y_(m),Accuracy_Z_(m),X_est,Y_est\n"
        "DJI_0001,7.5001,46.5002,210.5,0.02,0.05,1,2\nDJI_0003,,,,,,1,2\nDJI_0002,7.5003,46.5004,211.25,0.5,1.5,1,2",
        "1\t543905.155\t[2435]\t  58,N\t -118,E\t 149,V\t46.5002,Lat\t7.5001,Lon\t210.5,Ellh\t0.01, 0.02, 0.05\t50,Q\n"
        "2\t543906.155\t[2435]\t  58,N\t -118,E\t -49,V\t46.5004,Lat\t7.5003,Lon\t211.25,Ellh\t0.5, 0.4, 1.5\t16,Q\n",
    ],
    ids=["Pix4D", "Metashape", "MRK"],
)
def test_all_position_files_agree(saved, text):
    assert fixes(saved(text)) == fixes(saved(GEO))


def test_an_mrk_south_and_west_of_zero(saved):
    row = "2\t5.1\t[2435]\t58,N\t-118,E\t149,V\t-33.5,Lat\t-70.25,Lon\t-12.5,Ellh\t0.01, 0.01, 0.02\t34,Q"
    fix = fixes(saved(row), NO_GPS)["DJI_0002.JPG"]
    assert (fix.latitude, fix.longitude, fix.altitude_m) == (-33.5, -70.25, -12.5)
    assert fix.horizontal_sigma_m > 0.1  # the solution was not fixed


@pytest.mark.slow
def test_faulty_positions_are_named(saved):
    with pytest.raises(InputError, match=r"Line 3 .* swapped"):
        fixes(saved(GEO.replace("7.5003 46.5004", "46.5004 7.5003")))
    with pytest.raises(InputError, match=r"none of the photos: line 2 .* IMG_0001"):
        fixes(saved(GEO.replace("DJI", "IMG")))
    with pytest.raises(InputError, match="not in degrees"):
        fixes(saved("DJI_0001.JPG,384902.25,5150695.5,210"))
    (stray,) = read_positions(saved(GEO.replace("0002", "0007")), PHOTOS, GPS).strays
    assert "line 3" in stray


@pytest.mark.skipif(not SHARED.is_dir(), reason="the sample files are not here")
def test_real_files():
    folder = SHARED / "data/formats"
    for name, count in (("gcp_list_copr.txt", 10), ("gcp_list_boruszyn.txt", 3)):
        words = (folder / name).read_text().split()
        photos = dict.fromkeys(Path(word) for word in words if word.endswith(".jpg"))
        assert len(read_control_points(folder / name, photos, NO_GPS, ())) >= count
    photos = {Path(f"DJI_20260914100000_{number:04d}_D.JPG"): None for number in range(1, 5)}
    found = read_positions(folder / "dji_timestamp.MRK", photos, NO_GPS).fixes
    assert [(photo.stem[-6:-2], fix.altitude_m) for photo, fix in found.items()] == [
        ("0001", 126.645),
        ("0003", 126.662),
        ("0004", 126.684),
    ]


@pytest.mark.parametrize("line", ["DJI_[1].JPG", "+ notes"])
def test_other_words_are_not_looked_up_as_a_coordinate_system(line, monkeypatch):
    monkeypatch.setattr(surveyed, "CRS", None)
    assert surveyed.read_crs(line) is None
