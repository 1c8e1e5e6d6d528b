"""The best first guess of a photo's lens, from its tags."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np
from numpy.polynomial.polynomial import polyval
from PIL.ExifTags import Base

from aerloom.formats.vendors import DJI, PIX4D, number, number_list, numbers, tags_of
from aerloom.formats.xmp import Xmp
from aerloom.geometry.lens import Lens

LensSource = Literal["factory", "tags", "guess"]

TYPICAL_FOCAL = 0.7  # in long sides: a 25 mm equivalent
PLAUSIBLE_FOCAL = (0.25, 6.0)
WIDEST_FISHEYE_RAY = 1.5
FULL_FRAME_DIAGONAL_MM = 43.27
MM_PER_RESOLUTION_UNIT = {2: 25.4, 3: 10.0, 4: 1.0, 5: 0.001}


def read_lens(exif: Mapping[int, Any], xmp: Xmp, width: int, height: int) -> tuple[Lens, LensSource]:
    equivalent = equivalent_focal(number(exif.get(Base.FocalLengthIn35mmFilm)) or 0, width, height)
    for terms, source in _candidates(exif, xmp, width, height):
        focal = terms["focal"]
        # An editor that resizes a photo can leave tags in pixels of the old size; the equivalent has no size.
        agrees = equivalent is None or 0.8 < focal / equivalent < 1.25
        if agrees and PLAUSIBLE_FOCAL[0] < focal < PLAUSIBLE_FOCAL[1]:
            return Lens.for_size(width, height, **terms), source
    return Lens.for_size(width, height, equivalent or TYPICAL_FOCAL), "tags" if equivalent else "guess"


def _candidates(
    exif: Mapping[int, Any], xmp: Xmp, width: int, height: int
) -> Iterator[tuple[dict[str, float], LensSource]]:
    dji = tags_of(DJI, xmp)
    tagged_sides = [number(exif.get(tag)) or 0 for tag in (Base.ExifImageWidth, Base.ExifImageHeight)]
    full_side = 2 * (number(dji.get("CalibratedOpticalCenterX")) or 0) or max(tagged_sides) or max(width, height)
    unit_mm = MM_PER_RESOLUTION_UNIT.get(exif.get(Base.FocalPlaneResolutionUnit, 2), 25.4)
    pixels_per_mm = (number(exif.get(Base.FocalPlaneXResolution)) or 0) / unit_mm
    # Calibrations describe the sensor, which is wider than tall: they do not fit pixels turned upright.
    if width >= height:
        for terms in (_dji_terms(dji, full_side), _pix4d_terms(xmp, pixels_per_mm, full_side, height / width)):
            if terms and max(abs(terms["cx"]), abs(terms["cy"]), abs(terms.get("aspect", 0))) < 0.1:
                yield terms, "factory"
    if focal_px := number(dji.get("CalibratedFocalLength")):
        yield {"focal": focal_px / full_side}, "tags"
    yield {"focal": (number(exif.get(Base.FocalLength)) or 0) * pixels_per_mm / full_side}, "tags"


def _dji_terms(tags: dict[str, str], full_side: float) -> dict[str, float] | None:
    values = numbers(tags.get("DewarpData", "").rpartition(";")[2], 9)
    if values is None or values[0] <= 0 or number(tags.get("DewarpFlag")) == 1:
        return None
    fx, fy, cx, cy, k1, k2, p1, p2, k3 = values
    pinhole = {"focal": fx / full_side, "aspect": fy / fx - 1, "cx": cx / full_side, "cy": cy / full_side}
    return {**pinhole, "k1": k1, "k2": k2, "k3": k3, "p1": p1, "p2": p2}


def _pix4d_terms(xmp: Xmp, pixels_per_mm: float, full_side: float, shape: float) -> dict[str, float] | None:
    tags = tags_of(PIX4D, xmp)
    focal = number(tags.get("PerspectiveFocalLength"))
    centre_mm = numbers(tags.get("PrincipalPoint", ""), 2)
    distortion = numbers(tags.get("PerspectiveDistortion", ""), 5)
    if not centre_mm:
        return None
    sides_per_mm = pixels_per_mm / full_side
    centre = {"cx": centre_mm[0] * sides_per_mm - 0.5, "cy": centre_mm[1] * sides_per_mm - shape / 2}
    if not (focal and distortion):
        fisheye = _fisheye_terms(tags, full_side, math.hypot(1, shape) / 2)
        return fisheye and fisheye | centre
    in_pixels = tags.get("PerspectiveFocalLengthUnits", "mm") != "mm"
    return {
        "focal": focal / full_side if in_pixels else focal * sides_per_mm,
        **centre,
        **dict(zip(("k1", "k2", "k3", "p1", "p2"), distortion, strict=True)),
    }


def _fisheye_terms(tags: dict[str, str], full_side: float, corner: float) -> dict[str, float] | None:
    """Pix4D's fisheye radius is a polynomial of the angle in quarter turns. Ours can follow a mild one."""
    polynomial, matrix = (
        number_list(tags.get("FisheyePolynomial", "")),
        numbers(tags.get("FisheyeAffineMatrix", ""), 4),
    )
    if not (polynomial and matrix):
        return None
    rays = np.linspace(0, WIDEST_FISHEYE_RAY, 100)
    radii = polyval(np.arctan(rays) * 2 / np.pi, polynomial) * matrix[0] / full_side
    if radii.max() < corner:
        return None
    inside = radii < 1.05 * corner
    focal, *radial = np.linalg.lstsq(rays[inside, None] ** [1, 3, 5, 7], radii[inside])[0].tolist()
    return {"focal": focal} | {f"k{order}": term / focal for order, term in enumerate(radial, 1)} if focal else None


def equivalent_focal(equivalent_mm: float, width: int, height: int) -> float | None:
    # A 16:9 photo is a crop of the sensor, and cameras state the whole sensor's equivalent.
    shape = min(width, height) / max(width, height)
    diagonal = math.hypot(1, shape if shape > 0.6 else 0.75)
    focal = equivalent_mm * diagonal / FULL_FRAME_DIAGONAL_MM
    return focal if PLAUSIBLE_FOCAL[0] < focal < PLAUSIBLE_FOCAL[1] else None
