"""The landing camera's lens: from a calibration file, or from its field of view."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aerloom.errors import InputError
from aerloom.geometry.lens import Lens, focal_of
from aerloom.reporting.records import Record, read_record

FORMAT = 1
DISTORTION = ("k1", "k2", "p1", "p2", "k3")  # in OpenCV's order


@dataclass(frozen=True)
class Optics:
    focal: float  # in lengths of the frame's long side
    calibrated: Lens | None = None
    size: tuple[int, int] | None = None

    @classmethod
    def of(cls, calibration: str | os.PathLike[str] | None, fov: float | None) -> Optics:
        if (calibration is None) == (fov is None):
            raise InputError(
                "Describe the camera in one way: --calibration, from `aerloom calibrate`, or --fov, the degrees "
                "across its picture's long side."
            )
        return cls(focal_of(fov or 0)) if calibration is None else _read(Path(calibration))

    def lens_for(self, width: int, height: int) -> Lens:
        if self.size and self.size != (width, height):
            raise InputError(
                f"The calibration is for {self.size[0]} x {self.size[1]} and the camera gives {width} x {height}. A "
                "camera's other modes often crop its sensor, so calibrate in this one."
            )
        return self.calibrated or Lens.for_size(width, height, self.focal)


def calibration_record(lens: Lens, width: int, height: int) -> Record:
    side = max(width, height)
    return {
        "format": FORMAT,
        "job": "calibrate",
        "width": width,
        "height": height,
        "focal_px": [round(lens.focal * side, 3), round(lens.focal * (1 + lens.aspect) * side, 3)],
        "centre_px": [round(lens.cx * side + (width - 1) / 2, 3), round(lens.cy * side + (height - 1) / 2, 3)],
        "distortion": [round(getattr(lens, name), 6) for name in DISTORTION],
    }


def _read(path: Path) -> Optics:
    record = read_record(path, "calibrate", FORMAT)
    try:
        width, height = int(record["width"]), int(record["height"])
        side = max(width, height, 1)
        focal, vertical = np.array(record["focal_px"], float) / side
        cx, cy = (np.array(record["centre_px"], float) - [(width - 1) / 2, (height - 1) / 2]) / side
        terms = dict(zip(DISTORTION, map(float, record["distortion"]), strict=True))
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{path} needs width, height, two focal_px, two centre_px and five of distortion."
        ) from error
    is_lens = 0.1 < focal < 10 and 0.5 < vertical / focal < 2 and math.hypot(cx, cy) < 0.3
    if not (is_lens and all(abs(term) < 100 for term in terms.values())):
        raise InputError(f"The numbers in {path} describe no lens; focal_px and centre_px are in pixels.")
    lens = Lens.for_size(width, height, focal, aspect=vertical / focal - 1, cx=cx, cy=cy, **terms)
    return Optics(focal, lens, (width, height))
