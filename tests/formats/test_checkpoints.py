import pytest

from aerloom import InputError
from aerloom.formats.checkpoints import read_checkpoints


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2,3,4\n5,6,7,-8.25",
        "\ufeffreference_x;reference_y;moving_x;moving_y\r\n1,5;2;3;4\r\n;;;\r\n5;6;7;-8,25\r\n",
        "Survey of 3 May\n\n1.5\t2\t3\t4\t\n# a note\n5\t6\t7\t-8.25\n",
        'Name, Moving X, Moving Y, Reference X, Reference Y\n"a, b", 3, 4, 1.5, 2\nc, 7, -8.25, 5, 6\n',
        "  1,5   2 3 4\n5 6  7 -8,25\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert read_checkpoints(tmp_path / "a.csv").tolist() == [[1.5, 2, 3, 4], [5, 6, 7, -8.25]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1,2,3,4\n1,2,x,4", "Line 2"),
        ("1,2,3,4,5", "a header"),
        ("1,2,3", "Line 1"),
        ("1,2,3,4\n#N/A,2,3,4", "Line 2"),
        ("", "no checkpoints"),
        ("x1,y1,x2,y2\n1,2,3,4", "header"),
    ],
)
def test_an_unclear_table_is_refused(tmp_path, text, words):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        read_checkpoints(tmp_path / "a.csv")
