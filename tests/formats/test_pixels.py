import numpy as np
import pytest
from PIL import Image

from aerloom import InputError
from aerloom.formats.photo import read_photo
from aerloom.formats.pixels import decode, decode_and_check


@pytest.fixture(params=[False, True], ids=["baseline", "progressive"])
def photo(request, tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(403, 301, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.jpg", progressive=request.param)
    return read_photo(tmp_path / "a.jpg")


@pytest.mark.parametrize("shrink", [1, 2, 4, 8])
def test_decoding_the_top_alone_gives_the_same_rows(photo, shrink):
    whole, top = decode(photo, shrink), decode(photo, shrink, rows=104)
    assert whole.shape == (-(-403 // shrink), -(-301 // shrink), 3)
    assert len(top) < len(whole) / 2
    assert np.array_equal(top[: 104 // shrink], whole[: 104 // shrink])


@pytest.mark.parametrize("ending", [b"", b"\xff\xd9", bytes(5000)])
def test_a_file_cut_short_is_refused_rather_than_filled_with_grey(photo, ending):
    data = photo.path.read_bytes()
    photo.path.write_bytes(data[: len(data) * 2 // 3] + ending)
    with pytest.raises(InputError, match="cut short"):
        decode_and_check(photo, 4)
