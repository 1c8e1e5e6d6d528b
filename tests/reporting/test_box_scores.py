import numpy as np
import pytest

from aerloom import InputError, evaluate_boxes
from aerloom.formats.boxes import read_boxes

GONE = [np.nan] * 4
TABLE = [[1.5, 2, 30, 40], GONE, [5, 6, 70, 80]]


def test_figures_worked_out_by_hand():
    square = (0, 0, 100, 100)
    truth = [square, square, square, square, GONE, GONE]
    boxes = [square, (25, 0, 100, 100), None, (500, 0, 100, 100), square, None]
    scores = evaluate_boxes(boxes, truth)
    # The overlaps are 1, 0.6, 0.6 (held) and 0, and exceed 20, 12, 12 and 0 of the 21 thresholds.
    assert [scores[name] for name in ("precision", "success", "box_while_absent", "none_while_present")] == [
        25,
        75,
        50,
        25,
    ]
    assert scores["auc"] == pytest.approx(100 * 44 / 84, abs=0.01)


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2,30,40\nNaN,NaN,NaN,NaN\n5,6,70,80",
        "1.5\t2\t30\t40\r\n0\t0\t0\t0\r\n5\t6\t70\t80\r\n\r\n",
        "1.5 2 30 40\nnan nan nan nan\n5 6 70 80",
        "\ufeffSecond flight\n\nFrame;W;H;X;Y\nno.;px;px;px;px\n2;70;80;5;6\n0;30;40;1,5;2\n1;;;;\n",
    ],
)
def test_tables_as_they_are_saved(tmp_path, text):
    (tmp_path / "boxes.txt").write_text(text, encoding="utf-8")
    np.testing.assert_array_equal(read_boxes(tmp_path / "boxes.txt"), TABLE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no boxes"),
        ("1,2,3", "Line 1"),
        ("0,1,2,3,4", "Line 1"),
        ("frame,x,y,w,h\n0,1,2,3,4\n2,1,2,3,4", "skip"),
    ],
)
def test_unclear_tables(tmp_path, text, message):
    (tmp_path / "boxes.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_boxes(tmp_path / "boxes.txt")


def test_tracks_of_different_lengths():
    with pytest.raises(InputError, match="2 frames in the track and 3 in the truth"):
        evaluate_boxes(TABLE[:2], TABLE)
