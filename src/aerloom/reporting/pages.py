"""Self-contained HTML pages: pictures, style and script are all inside the one file."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import jinja2
import numpy as np
import simplejpeg
from PIL import Image, ImageColor

from aerloom.arrays import Array

PICTURE_QUALITY = 85
HEAT = ("#10082e", "#5a1478", "#b5305f", "#f0742a", "#fbc93a", "#fffde0")
GREENNESS = ("#8c2d12", "#e08a3c", "#f7efa8", "#79bd5c", "#0b5a2e")


@dataclass(frozen=True)
class Picture:
    """Data URLs of a JPEG, and of the black and white PNG that masks it."""

    pixels: str
    mask: str
    scale: Scale | None = None


@dataclass(frozen=True)
class Scale:
    """Colours that stand for values, evenly spaced from `low` to `high`."""

    colours: Sequence[str]
    low: float
    high: float


def write_page(path: Path, template: str, content: Mapping[str, object]) -> None:
    path.write_text(page_text(template, content), encoding="utf-8", errors="replace")


def page_text(template: str, content: Mapping[str, object]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("aerloom.reporting"),
        autoescape=True,
        optimized=False,  # each template runs once
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(content)


def embed_picture(pixels: Array, valid: Array) -> Picture:
    """Show the first three bands, or the first as grey. Types other than 8 bits are stretched to fit."""
    pixels, space = (pixels[..., :3], "RGB") if pixels.shape[2] >= 3 else (pixels[..., :1], "GRAY")
    if pixels.dtype != np.uint8:
        low, high = _usual_range(pixels, valid, 0.5)
        pixels = _stretched(pixels, low, high)
    jpeg = simplejpeg.encode_jpeg(
        np.ascontiguousarray(pixels), PICTURE_QUALITY, space, "420" if space == "RGB" else "Gray"
    )
    mask = cv2.imencode(".png", valid, [cv2.IMWRITE_PNG_BILEVEL, 1])[1].tobytes()
    return Picture(_data_url("jpeg", jpeg), _data_url("png", mask))


def embed_scale(values: Array, valid: Array, colours: Sequence[str]) -> Picture:
    """Show one band in colours."""
    (low,), (high,) = _usual_range(values, valid, 0.2)
    stops = np.array([ImageColor.getrgb(colour) for colour in colours])
    table = np.transpose([np.interp(range(256), np.linspace(0, 255, len(stops)), part) for part in stops.T])
    picture = embed_picture(table.astype(np.uint8)[_stretched(values, low, high)[..., 0]], valid)
    return replace(picture, scale=Scale(colours, float(low), float(high)))


def _usual_range(pixels: Array, valid: Array, percent: float) -> Array:
    """Return each band's lowest and highest value, without the `percent` most extreme at either end."""
    values = pixels[::3, ::3][valid[::3, ::3] > 0].astype(np.float32)
    return np.nanpercentile(
        values if len(values) else np.zeros((1, pixels.shape[2])), [percent, 100 - percent], axis=0
    ).astype(np.float32)


def _stretched(pixels: Array, low: Array, high: Array) -> Array:
    return (
        np.nan_to_num((pixels - low) * (255 / np.maximum(high - low, 1e-12)), copy=False)
        .clip(0, 255)
        .astype(np.uint8)
    )


def palette_url(classes: Array, colours: list[str]) -> str:
    """Show class 1 in the first colour and so on; class 0 is transparent."""
    image = Image.fromarray(classes.astype(np.uint8))
    image.putpalette([part for colour in ["black", *colours] for part in ImageColor.getrgb(colour)])
    file = io.BytesIO()
    image.save(file, "PNG", transparency=0, compress_level=3)
    return _data_url("png", file.getvalue())


def _data_url(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
