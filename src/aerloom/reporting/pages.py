"""Self-contained HTML pages: pictures, style and script are all inside the one file."""

import base64
import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import jinja2
import numpy as np
import simplejpeg
from PIL import Image, ImageColor

from aerloom.arrays import Array

PICTURE_QUALITY = 85


@dataclass(frozen=True)
class Picture:
    """Data URLs of a JPEG, and of the black and white PNG that masks it."""

    pixels: str
    mask: str


def write_page(path: Path, template: str, content: Mapping[str, object]) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("aerloom.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    path.write_text(environment.get_template(template).render(content), encoding="utf-8", errors="replace")


def embed_picture(pixels: Array, valid: Array) -> Picture:
    """Show the first three bands, or the first as grey. Types other than 8 bits are stretched to fit."""
    pixels, space = (pixels[..., :3], "RGB") if pixels.shape[2] >= 3 else (pixels[..., :1], "GRAY")
    if pixels.dtype != np.uint8:
        low, high = (
            np.nanpercentile(pixels[::3, ::3][valid[::3, ::3] > 0], [0.5, 99.5])
            if valid[::3, ::3].any()
            else (0, 1)
        )
        pixels = np.clip(np.nan_to_num((pixels - low) * 255 / max(high - low, 1e-12)), 0, 255).astype(np.uint8)
    jpeg = simplejpeg.encode_jpeg(
        np.ascontiguousarray(pixels), PICTURE_QUALITY, space, "420" if space == "RGB" else "Gray"
    )
    mask = cv2.imencode(".png", valid, [cv2.IMWRITE_PNG_BILEVEL, 1])[1].tobytes()
    return Picture(_data_url("jpeg", jpeg), _data_url("png", mask))


def palette_url(classes: Array, colours: list[str]) -> str:
    """Show class 1 in the first colour and so on; class 0 is transparent."""
    image = Image.fromarray(classes.astype(np.uint8))
    image.putpalette([part for colour in ["black", *colours] for part in ImageColor.getrgb(colour)])
    file = io.BytesIO()
    image.save(file, "PNG", transparency=0, compress_level=3)
    return _data_url("png", file.getvalue())


def _data_url(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
