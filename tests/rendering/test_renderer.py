from dataclasses import dataclass

import cv2
import numpy as np
import pytest
import rasterio
from helpers import read_map
from rio_cogeo.cogeo import cog_validate

from aerloom.formats import cog
from aerloom.formats.tiff import map_tags
from aerloom.formats.tile_codecs import TileCodec
from aerloom.geometry.earth import LocalFrame
from aerloom.geometry.grid import grid_around
from aerloom.geometry.windows import Window
from aerloom.rendering import renderer, resampling
from aerloom.rendering.layers import Nodes, Source
from aerloom.runtime.workers import local_workers

FRAME = LocalFrame(9, 45)
GRID = grid_around(np.array([[0.0, 0], [1500, 1100]]), FRAME, FRAME.utm(), 1.0, cog.TILE_PX)
CENTRE, RADIUS = 520, 480


@dataclass
class Disc:
    """A source pasted pixel for pixel, and valid within a circle."""

    source: np.ndarray
    weight: float = 1.0
    gain: float = 1.0
    zoom: int = 1
    window = Window(0, 0, 1040, 1040)

    def nodes(self, columns, rows):
        x, y = np.meshgrid(columns.astype(np.float32), rows.astype(np.float32))
        gain = np.full((*x.shape, self.source.shape[2]), self.gain, np.float32)
        return Nodes(
            x * self.zoom,
            y * self.zoom,
            RADIUS - np.hypot(x - CENTRE, y - CENTRE),
            np.full_like(x, self.weight),
            gain,
        )

    def read(self, window, coarsest):
        return Source(self.source[: window.bottom], (0, 0), (1, 1))


@pytest.fixture
def rendered(tmp_path):
    def run(*layers, compress="deflate"):
        example = layers[0].source
        codec = TileCodec.choose(compress, example.shape[2], example.dtype.name)
        with local_workers(2) as workers:
            target = renderer.Target(tmp_path / "out.tif", (GRID.height, GRID.width), map_tags(GRID), codec)
            renderer.render(layers, target, 8, workers)
        assert cog_validate(tmp_path / "out.tif", strict=True, quiet=True) == (True, [], [])
        return read_map(tmp_path / "out.tif")

    return run


def noise(bands=3, dtype="uint8"):
    return np.random.default_rng(0).uniform(10, 240, (1100, 1100, bands)).astype(dtype)


@pytest.mark.parametrize(
    ("compress", "bands", "dtype"),
    [
        ("deflate", 3, "uint8"),
        ("lzw", 1, "uint16"),
        ("zstd", 5, "int16"),
        ("none", 2, "uint8"),
        (None, 1, "float32"),
        (None, 3, "uint16"),
    ],
)
def test_lossless_outputs_hold_the_source_exactly(rendered, compress, bands, dtype):
    source = noise(bands, dtype)
    pixels, valid = rendered(Disc(source), compress=compress)
    assert pixels.dtype == dtype
    assert np.allclose(pixels[valid], source[valid[:1100, :1100]], rtol=0, atol=1e-3)
    assert not pixels[~valid].any()


def test_the_mask_follows_the_edge_to_the_pixel(rendered):
    _, valid = rendered(Disc(noise()))
    radii = np.hypot(*(np.indices(valid.shape) - CENTRE))
    assert valid[radii < RADIUS - 0.1].all()
    assert not valid[radii > RADIUS + 0.1].any()


def test_neither_jpeg_nor_overviews_darken_the_edge(rendered, tmp_path):
    rendered(Disc(np.full((1100, 1100, 3), [200, 150, 90], np.uint8)), compress="jpeg")
    for level in (None, 0, 1):
        with rasterio.open(tmp_path / "out.tif", overview_level=level) as raster:
            colours = raster.read()[:, raster.dataset_mask() > 0].T
        assert np.abs(colours - np.array([200, 150, 90])).max() <= 3


def test_overviews_are_means_of_the_level_below(rendered, tmp_path):
    pixels, _ = rendered(Disc(noise()))
    with rasterio.open(tmp_path / "out.tif", overview_level=0) as raster:
        overview, valid = np.moveaxis(raster.read(), 0, 2), raster.dataset_mask() > 0
    assert valid.sum() == pytest.approx(np.pi * RADIUS**2 / 4, rel=0.01)
    assert np.array_equal(
        overview[valid], cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)[valid]
    )


def test_weights_add_layers_up(rendered):
    pixels, valid = rendered(
        *(Disc(np.full((1100, 1100, 1), value, np.uint8), weight) for value, weight in ((100, 0.25), (200, 0.75)))
    )
    assert (pixels[valid] == 175).all()


def test_brightening_keeps_highlights_apart(rendered):
    ramp = np.broadcast_to((np.arange(1100) % 256).astype(np.uint8)[:, None], (1100, 1100, 1)).copy()
    row = rendered(Disc(ramp, gain=1.3))[0][CENTRE, 256:512, 0].astype(int)
    assert row[100] == 130
    assert (row[5:] > row[:-5]).all()


def test_shrinking_does_not_alias(rendered):
    stripes = np.broadcast_to((np.arange(3300) % 2 * 200).astype(np.uint8)[:, None], (3300, 3300, 1)).copy()
    pixels, valid = rendered(Disc(stripes, zoom=3))
    assert np.abs(pixels[valid] - 100.0).max() < 5


def test_a_large_layer_in_parts_and_bigtiff_change_no_pixel(rendered, monkeypatch, tmp_path):
    plain = rendered(Disc(noise()))
    monkeypatch.setattr(renderer, "LARGEST_AREA_PX", cog.TILE_PX)
    monkeypatch.setattr(cog, "CLASSIC_TIFF_BYTES", 1000)
    assert all(np.array_equal(*both) for both in zip(rendered(Disc(noise())), plain, strict=True))
    assert (tmp_path / "out.tif").read_bytes()[:4] == b"II+\0"


def test_bytes_are_interpolated_alike_on_any_processor(monkeypatch):
    random, results = np.random.default_rng(0), []
    image, (x, y) = (
        random.integers(0, 256, (40, 50, 3), np.uint8),
        random.uniform(-3, 53, (2, 64, 64)).astype(np.float32),
    )
    for has_it in (False, True):
        monkeypatch.setattr(resampling, "HAS_AVX512", has_it)
        results.append(resampling._bicubic(image, x, y).astype(int))
    assert np.abs(results[0] - results[1]).max() <= 1
