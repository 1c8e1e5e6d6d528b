"""Pairs of images of generated ground, as two sensors would see it, with exact truth."""

from functools import cache

import cv2
import numpy as np
import rasterio

from aerloom.formats.rasters import open_dataset
from aerloom.simulation.landscape import generate_landscape
from aerloom.simulation.terrain import Terrain

UTM = {"crs": "EPSG:32632", "transform": rasterio.Affine(10, 0, 500_000, 0, -10, 5_000_000)}


@cache
def ground(seed=0, side=400):
    random = np.random.default_rng(seed)
    land = generate_landscape(np.full(2, side * 0.5), 0.5, Terrain.generate(0, 100, random), 0.5, random)
    picture = land.texture
    for target in land.targets:  # they lie on the same grid in every landscape
        cv2.circle(picture, np.rint(land.to_texels(target[:2])).astype(int), 19, (120, 130, 80), -1)
    for _ in range(side**2 // 1500):
        corner = random.integers(side, size=2)
        cv2.line(
            picture,
            corner,
            corner + random.integers(-25, 25, 2),
            random.integers(40, 240, 3).tolist(),
            3,
            cv2.LINE_AA,
        )
    return cv2.GaussianBlur(picture, (0, 0), 0.7)


def other_sensor(picture, seed=0):
    """Brightness that is no monotonic function of the picture's, with noise."""
    grey = picture.astype(np.float32) @ np.float32([0.6, -0.1, 0.5])
    return (130 + 90 * np.cos(grey / 40) + np.random.default_rng(seed).normal(0, 3, grey.shape)).astype(np.float32)


def turned(degrees=0, scale=1, shift=(0, 0), side=400):
    """Return the matrix from the reference's pixels to those of a moving image `scale` times as large."""
    matrix = np.vstack([cv2.getRotationMatrix2D((side / 2, side / 2), degrees, scale), [0, 0, 1]])
    matrix[:2, 2] += np.add(shift, (scale - 1) * side / 2)
    return matrix


def warped(image, matrix, size=(400, 400), border=np.nan):
    shrink = 1 / np.sqrt(abs(np.linalg.det(matrix[:2, :2])))
    image = cv2.GaussianBlur(image, (0, 0), 0.4 * shrink) if shrink > 1.3 else image
    return cv2.warpPerspective(image, matrix, size, flags=cv2.INTER_CUBIC, borderValue=[border] * 4)


def error_px(result, matrix, low=120, high=280):
    points = np.dstack(np.meshgrid(*[np.linspace(low, high, 5)] * 2)).reshape(-1, 2)
    found = result.to_reference(cv2.perspectiveTransform(points[None], matrix)[0])
    return np.sqrt(((found - points) ** 2).sum(axis=1).mean())


def save(path, pixels, **profile):
    bands = np.moveaxis(np.atleast_3d(pixels), 2, 0)
    with open_dataset(
        path, "w", "GTiff", bands.shape[2], bands.shape[1], len(bands), dtype=bands.dtype, **profile
    ) as file:
        file.write(bands)
    return path


def save_pairs(folder, count=4, side=160, sensors=("optical", "thermal")):
    """Write aligned pairs as `aerloom train` takes them."""
    for sensor in sensors:
        (folder / sensor).mkdir(parents=True)
    for number in range(count):
        picture = ground(10 + number)[:side, :side]
        other = cv2.normalize(other_sensor(picture), None, 30, 250, cv2.NORM_MINMAX, cv2.CV_8U)
        for sensor, pixels in zip(sensors, (picture, other), strict=True):
            cv2.imwrite(str(folder / sensor / f"{number}.png"), pixels)
    return folder


def moved(place, right=0, down=0, coarser=1):
    a, _, c, _, e, f = list(place["transform"])[:6]
    return place | {"transform": rasterio.Affine(a * coarser, 0, c + a * right, 0, e * coarser, f + e * down)}
