"""Properties of the readers of text: what was written comes back, and nonsense gets a sentence and never a crash."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aerloom import InputError
from aerloom.formats.boundary import read_boundary
from aerloom.formats.boxes import read_boxes
from aerloom.formats.checkpoints import read_checkpoints
from aerloom.formats.control_points import read_control_points
from aerloom.formats.positions import read_positions
from aerloom.formats.subtitles import read_subtitles

PHOTOS, NO_GPS = {Path(f"/flight/IMG_{number}.JPG"): None for number in range(6)}, np.empty((0, 2))
READERS = {
    "boundary": read_boundary,
    "boxes": read_boxes,
    "checkpoints": read_checkpoints,
    "control": lambda path: read_control_points(path, PHOTOS, NO_GPS, []),
    "positions": lambda path: read_positions(path, PHOTOS, NO_GPS),
    "subtitles": read_subtitles,
}
WORDS = [
    *("1", "46.5", "-0", "1e999", "nan", "7,5", "9" * 30, "IMG_1.JPG", "EPSG:4326", "x", "y", "width", "height"),
    *(
        " ",
        ",",
        ";",
        "\t",
        '"',
        "#",
        "\n",
        "\n",
        "\r",
        "Ellh,",
        "00:00:01,000 --> 00:00:02,000",
        "latitude:",
        "[",
        "{",
    ),
]

styles = st.tuples(
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", "."), (" ", "."), (", ", ".")]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    st.sampled_from(["", "\ufeff", "Survey of the farm\n\n"]),
    st.sampled_from([str, str.upper, str.lower]),
)


def numbers(low, high, count):
    row = st.tuples(*[st.integers(low * 1000, high * 1000).map(lambda value: value / 1000 + 0.0001)] * count)
    return st.lists(row, min_size=1, max_size=6, unique_by=lambda own: own[:2])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("texts") / "file.txt"

    def save(rows, style):
        (separator, point), end, start, case = style
        cells = (
            [cell if isinstance(cell, str) else f"{cell:.4f}".replace(".", point) for cell in row] for row in rows
        )
        path.write_bytes((start + case(end.join(map(separator.join, cells)))).encode())
        return path

    return save


@given(numbers(1, 4000, 4), styles)
def test_boxes_and_checkpoints_come_back(saved, rows, style):
    assert np.allclose(read_boxes(saved([("x", "y", "width", "height"), *rows], style)), rows)
    header = "moving_y", "moving_x", "reference_y", "reference_x"
    assert np.allclose(read_checkpoints(saved([header, *rows], style)), np.fliplr(rows))


@given(numbers(-80, 80, 3), styles)
def test_positions_and_control_points_come_back(saved, rows, style):
    named = [(path.name, *row) for path, row in zip(PHOTOS, rows, strict=False)]
    fixes = read_positions(saved([("EPSG:4326",), *named], style), PHOTOS, NO_GPS).fixes.values()
    assert np.allclose([(fix.longitude, fix.latitude, fix.altitude_m) for fix in fixes], rows)
    marks = [(*place, 10.5, 20.5, name) for name, *place in named]
    points = read_control_points(saved([("EPSG:4326",), *marks], style), PHOTOS, NO_GPS, [])
    assert np.allclose([(point.longitude, point.latitude, point.height_m) for point in points], rows)


@pytest.mark.parametrize("header", ["left,top,right,bottom", "cx,cy,w,h", "frame,x,y,width"])
def test_boxes_of_another_kind_are_not_taken_for_ours(saved, header):
    with pytest.raises(InputError, match="header on line 1"):
        read_boxes(saved([header.split(","), (1, 2, 3, 4)], ((",", "."), "\n", "", str)))


def test_a_row_of_units_is_passed_over(saved):
    style, row = ((",", "."), "\n", "", str), (1, 2, 3, 4)
    rows = [("frame", "x", "y", "w", "h"), ("-", *["px"] * 4), (0, *row)]
    assert read_boxes(saved(rows, style)).tolist() == [list(row)]
    rows = [("reference_x", "reference_y", "moving_x", "moving_y"), ["px"] * 4, row]
    assert read_checkpoints(saved(rows, style)).tolist() == [list(row)]


@pytest.mark.parametrize("reader", ["boxes", "checkpoints", "control", "positions", "subtitles"])
def test_another_encoding_is_named(tmp_path, reader):
    (tmp_path / "a").write_text("00:00:01,000 --> 00:00:02,000", "utf-16")
    with pytest.raises(InputError, match="UTF-8"):
        READERS[reader](tmp_path / "a")


def test_endless_numbers_in_subtitles_are_none(saved):
    cues = f"{'9' * 5000}:00:01,000 --> 00:00:02,000 [latitude: {'4' * 400}] [longitude: 7.5]"
    assert not read_subtitles(saved([[cues]], (("", "."), "", "", str))).has_fixes


@pytest.mark.parametrize("reader", READERS)
@given(words=st.lists(st.sampled_from(WORDS), max_size=40))
def test_nonsense_is_read_or_refused(saved, reader, words):
    with suppress(InputError):
        READERS[reader](saved([["".join(words)]], (("", "."), "", "", str)))


@given(
    st.recursive(
        st.sampled_from([None, 0, 7.5, float("nan"), 10**400, "Polygon", "MultiPolygon", "Feature"]),
        lambda inner: (
            st.lists(inner) | st.dictionaries(st.sampled_from(["type", "coordinates", "geometry", "crs"]), inner)
        ),
    )
)
def test_any_json_is_a_boundary_or_refused(saved, document):
    with suppress(InputError):
        assert read_boundary(saved([[json.dumps(document)]], (("", "."), "", "", str)))
