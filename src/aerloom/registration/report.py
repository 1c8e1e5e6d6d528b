"""The report of a registration."""

from pathlib import Path

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.windows import Window
from aerloom.registration.result import Registration
from aerloom.registration.warp import Warp
from aerloom.reporting.pages import Picture, embed_picture, write_page

PREVIEW_SIDE_PX = 1400


def write_report(path: Path, registration: Registration, name: str, source_name: str) -> None:
    ties, grid, warp = registration.tie_points, registration.reference, registration.warp
    whole = Window(0, 0, grid.width, grid.height)
    shown = Window.around(warp.to_reference(registration.moving.spread_pixels(0.1)).clip(-1e8, 1e8)) & whole
    step = max(shown.shape) // PREVIEW_SIDE_PX + 1
    window, pictures = shown.in_blocks(step), {}
    if registration.sources:
        pair = registration.sources.pair
        before = Warp(np.eye(3), warp.location)
        middle = ties.reference.mean(axis=0)
        reference, after = pair.images(warp, warp.zoom_at(middle), window, step)
        images = {
            "reference": reference,
            "after": after,
            "before": pair.moving_image(before, before.zoom_at(middle), window, step),
        }
        pictures = {key: _picture(image) for key, image in images.items()}
    height, width = window.scaled(step).shape
    lengths = np.hypot(*ties.residuals.T)
    enlargement = max(round(max(height, width) / 100 / max(float(np.median(lengths)), 1e-3) / 2), 1)
    starts = ties.reference + 0.5 - [window.left * step, window.top * step]
    lines = np.column_stack(
        [starts, starts + ties.residuals * np.where(ties.agreeing, enlargement, 1)[:, None], lengths]
    ).round(2)
    left, top = window.left * step, window.top * step
    content = {
        "name": name,
        "source_name": source_name,
        "registration": registration,
        "view": {
            "width": width,
            "height": height,
            "gsd_m": 1,
            "unit": "px",
            "bounds": [left, top + height, left + width, top],
        },
        "pictures": pictures,
        "ties": list(zip(lines.tolist(), ties.agreeing.tolist(), strict=True)),
        "enlargement": enlargement,
    }
    write_page(path, "register.html", content)


def _picture(image: Array) -> Picture:
    return embed_picture(image[..., None], np.isfinite(image).view(np.uint8))
