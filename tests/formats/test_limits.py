"""Input past a limit is refused with its name, in little memory."""

import struct
import subprocess
import sys

import numpy as np
import pytest
from helpers import COMMAND
from PIL import Image

from aerloom import InputError
from aerloom.formats import folders
from aerloom.formats.photo import read_photo
from aerloom.formats.rasters import open_raster
from aerloom.formats.xmp import parse_xmp
from aerloom.runtime.inputs import read_input
from aerloom.runtime.limits import MAX_TEXT_BYTES

RDF = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description>{}</rdf:Description></rdf:RDF>'
ENTITIES = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(12))
NESTED = f'<!DOCTYPE a [<!ENTITY e0 "ha">{ENTITIES}]>{RDF.format("<a>&e12;</a>")}'


def claiming_a_size(path, height=60_000, width=60_000):
    Image.new("RGB", (80, 64)).save(path)
    path.write_bytes(
        path.read_bytes().replace(struct.pack(">BHH", 8, 64, 80), struct.pack(">BHH", 8, height, width))
    )


def with_entities(path):
    Image.new("RGB", (80, 64)).save(path, xmp=NESTED.encode())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize(
    ("write", "limit"), [(claiming_a_size, "limit of 250 megapixels"), (with_entities, "declares entities")]
)
def test_a_bomb_is_refused_under_a_cap_of_2_gb(tmp_path, write, limit):
    write(tmp_path / "a.jpg")
    capped = ["sh", "-c", 'ulimit -v 2000000 && exec "$@"', "sh", *COMMAND]
    done = subprocess.run(
        [*capped, "mosaic", "a.jpg", "-o", "map.tif"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 2 and limit in done.stderr


@pytest.mark.parametrize(
    ("packet", "limit"),
    [
        (NESTED.encode("utf-16"), "declares entities"),
        (RDF.format("<a>" * 50_000 + "</a>" * 50_000).encode(), "limit of 64 levels"),
        (RDF.format("<a>1</a>" * 200_000).encode(), "limit of 1 MB"),
    ],
    ids=["entities", "depth", "size"],
)
def test_xmp_has_limits(packet, limit):
    with pytest.raises(InputError, match=limit):
        parse_xmp(packet)


def test_a_photo_of_200_megapixels_is_within_the_limit(tmp_path):
    claiming_a_size(tmp_path / "a.jpg", 12_240, 16_320)
    assert read_photo(tmp_path / "a.jpg").width == 16_320


@pytest.mark.parametrize("filling", [b"\xff\xe5\xff\xff" + bytes(65_533), b"\xff\xe5\0\2", b"\0"], ids=len)
def test_a_header_without_end_has_a_limit(tmp_path, filling):
    (tmp_path / "a.jpg").write_bytes(b"\xff\xd8" + filling * (70_000_000 // len(filling)))
    with pytest.raises(InputError, match="limit of 64 MB"):
        read_photo(tmp_path / "a.jpg")


def test_bands_have_a_limit():
    with pytest.raises(InputError, match="limit of 4,096"):
        open_raster(np.zeros((2, 2, 5000), np.uint8))


def test_the_number_of_photos_and_the_size_of_a_text_have_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "MAX_PHOTOS", 3)
    for name in "abcd":
        (tmp_path / f"{name}.jpg").touch()
    with pytest.raises(InputError, match="more than 3 image files"):
        folders.find_images([tmp_path])
    with (tmp_path / "geo.txt").open("wb") as file:
        file.truncate(MAX_TEXT_BYTES + 1)
    with pytest.raises(InputError, match="larger than 500 MB"):
        read_input(tmp_path / "geo.txt")
