"""Measures `register` where the truth is known exactly, on georeferenced rasters, and on very large ones."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import rasterio
import rasterio.shutil
from measuring import print_table, timed
from rasterio.vrt import WarpedVRT

import aerloom
from aerloom.formats.georeference import Georeference

HERE = Path(__file__).parent
GEOTIFFS = {"spain": ("sentinel2", "sentinel1"), "cape": ("sentinel2", "aerial"), "landsat7": ("july", "november")}


def rms(vectors):
    return float(np.sqrt((vectors**2).sum(axis=-1).mean()))


def misplaced(source, target, error, crs):
    """Copy a raster with its place moved by `error` in its CRS's units, reproject it, and return that place."""
    moved = target.with_name("moved.tif") if crs else target
    rasterio.shutil.copy(source, moved, driver="GTiff")
    with rasterio.open(moved, "r+") as raster:
        raster.transform = rasterio.Affine.translation(*error) * raster.transform
    with rasterio.open(moved) as raster:
        if crs:
            cubic = {"resampling": rasterio.enums.Resampling.cubic, "tolerance": 1e-6}
            with WarpedVRT(raster, crs=crs, nodata=raster.nodata or 0, **cubic) as warped:
                rasterio.shutil.copy(warped, target, driver="GTiff")
        return Georeference.of(raster)


def found_places(reference, moving, work, random):
    """Return where points of the moving image end up on the reference, for several errors of its place."""
    with rasterio.open(reference) as ours, rasterio.open(moving) as theirs:
        our_place, pixels = Georeference.of(ours), Georeference.of(theirs).spread_pixels(-0.15, 5)
    origin, *steps = our_place.to_crs(np.eye(3, 2, -1), theirs.crs.to_wkt())
    places = []
    for crs in (None, None, "EPSG:3857", "EPSG:3857", "EPSG:6933", "EPSG:6933"):
        error = random.uniform(20, 50) * np.exp(2j * np.pi * random.random())
        wrong = misplaced(moving, work / "moving.tif", np.array([error.real, error.imag]) @ (steps - origin), crs)
        result = aerloom.register(reference, work / "moving.tif")
        places.append(result.to_reference(result.moving.from_world(wrong.to_crs(pixels, result.moving.crs))))
    return np.array(places), pixels


def georeferenced(folder, work, arosics):
    rows, random = [], np.random.default_rng(0)
    for name, ends in GEOTIFFS.items():
        reference, moving = (folder / f"{name}_{end}.tif" for end in ends)
        places, _ = found_places(reference, moving, work, random)
        own, true = found_places(reference, reference, work, random)
        start = time.process_time()
        results = [aerloom.register(reference, moving) for _ in range(5)]
        rows.append({
            "pair": f"{name}, {results[0].reference.width} x {results[0].reference.height}",
            "largest disagreement px": f"{max(rms(a - b) for a in places for b in places):.3f}",
            "against itself px": f"{max(rms(found - true) for found in own):.3f}",
            "CPU s": f"{(time.process_time() - start) / 5:.3f}",
        })  # fmt: skip
        if arosics:
            try:
                run = timed(arosics, HERE / "peers/arosics_local.py", reference, moving)
                rows[-1]["AROSICS CPU s"] = f"{float(run.printed.split()[-1]):.2f}"
            except subprocess.CalledProcessError:
                rows[-1]["AROSICS CPU s"] = "fails"
    print_table(rows)


def bent(image, random, shape):
    """Return the image under a smooth deformation of up to 8 px, and the place in the original of each pixel."""
    pixels = np.dstack(np.meshgrid(range(image.shape[1]), range(image.shape[0])))
    if shape == "waves":
        shifts = np.sin(2 * np.pi * (pixels[..., ::-1] / random.uniform(250, 400, 2) + random.random(2)))
    else:
        shifts = cv2.resize(random.normal(size=(4, 5, 2)), image.shape[::-1], interpolation=cv2.INTER_CUBIC)
    places = pixels + shifts * 8 / np.hypot(*shifts.T).max()
    return cv2.remap(image, places.astype(np.float32), None, cv2.INTER_CUBIC), places


def deformations(folder, pairs):
    """The pairs' own alignment is imperfect, so each is also compared with its result without a deformation."""
    rows, random = {"waves": [], "random": []}, np.random.default_rng(0)
    for pair in (pair for pair in pairs if pair["set"] == "roadscene"):
        reference, plain = (
            cv2.imread(str(folder / pair[key]), cv2.IMREAD_GRAYSCALE) for key in ("reference", "moving")
        )
        table = np.array(pair["checkpoints"], np.float32)
        truth = cv2.findHomography(table[:, 2:], table[:, :2])[0]
        undeformed = aerloom.register(reference, plain, transform="deformable")
        for shape, errors in rows.items():
            moving, places = bent(plain, random, shape)
            pixels = np.argwhere(moving[20:-20:8, 20:-20:8] > 0)[:, ::-1] * 8 + 20
            origins = places[pixels[:, 1], pixels[:, 0]]
            try:
                found = aerloom.register(reference, moving, transform="deformable").to_reference(pixels)
            except aerloom.AlignmentError:
                found = np.full(pixels.shape, np.inf)
            true = cv2.perspectiveTransform(origins[None], truth)[0]
            without = undeformed.to_reference(origins)
            misses = origins - pixels, found - without, found - true, without - true
            errors.append([np.median(np.hypot(*miss.T)) for miss in misses])
    names = (
        "deformation px",
        "left of it px",
        "from the published alignment px",
        "the same without a deformation px",
    )
    print_table([
        {"8 px of": shape, "refused": np.isinf(errors).any(axis=1).sum()}
        | dict(zip(names, np.median(errors, axis=0).round(2), strict=True))
        for shape, errors in rows.items()
    ])  # fmt: skip


def estimates(geotiffs):
    """Bands of one satellite image are aligned exactly, so a known warp of one gives exact truth."""
    ratios, errors, refused, random = [], [], 0, np.random.default_rng(0)
    for name in ("spain_sentinel2", "cape_sentinel2", "landsat7_july", "landsat7_november") * 25:
        with rasterio.open(geotiffs / f"{name}.tif") as raster:
            first, second = raster.read(random.choice(raster.indexes[1:5], 2, replace=False).tolist())[
                :, :512, :512
            ].astype(np.float32)
        middle = np.array(first.shape[::-1]) / 2 + random.uniform(-30, 30, 2)
        matrix = cv2.getRotationMatrix2D(middle, random.uniform(0, 360), np.exp(random.uniform(-0.6, 0.6)))
        moving = cv2.warpAffine(second, matrix, first.shape[::-1], flags=cv2.INTER_CUBIC, borderValue=np.nan)
        try:
            result = aerloom.register(
                first, moving + random.normal(0, random.uniform(0, 0.3) * second.std(), moving.shape)
            )
        except aerloom.AlignmentError:
            refused += 1
            continue
        points = result.tie_points.reference
        errors.append(rms(result.to_reference(points @ matrix[:, :2].T + matrix[:, 2]) - points))
        ratios.append(errors[-1] / result.quality.error_px)
    share = np.mean(np.array(ratios) < 2)
    print(
        f"Exact truth: {refused} of 100 refused; median error {np.median(errors):.2f} px; under twice the "
        f"estimate in {share:.0%}.\n"
    )


def large(work, side=10_980):
    random = np.random.default_rng(0)
    ground = sum(
        cv2.resize(random.normal(0, 150, (size, size)).astype(np.float32), (side + 40,) * 2)
        for size in (30, 300, 1500, 5000)
    )
    place = {"crs": "EPSG:32632", "transform": rasterio.Affine(10, 0, 399_960, 0, -10, 5_200_020)}
    for name, pixels in (("a", 3000 + ground[:side, :side]), ("b", 5000 - ground[17 : side + 17, 30 : side + 30])):
        with rasterio.open(
            work / f"{name}.tif",
            "w",
            "GTiff",
            side,
            side,
            1,
            dtype="uint16",
            tiled=True,
            compress="deflate",
            zlevel=1,
            **place,
        ) as file:
            file.write(pixels.astype(np.uint16), 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=HERE.parents[1] / "shared", help="the test data")
    parser.add_argument("--arosics", type=Path, help="a Python that has AROSICS")
    options = parser.parse_args()
    data = options.shared / "data"
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        # First, and made in another process: a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(large, work).result()
        run = timed(
            Path(sys.executable).with_name("aerloom"),
            "register",
            work / "a.tif",
            work / "b.tif",
            "-o",
            work / "out.tif",
            "--json",
        )
        print(
            f"10,980 px: {run.cpu_s:.1f} CPU s, {run.peak_mb:.0f} MB; found "
            f"{json.loads(run.printed)['correction_px']} for [30, 17].\n"
        )
        georeferenced(data / "geotiffs", work, options.arosics)
    deformations(
        data / "pairs", [json.loads(line) for line in (data / "pairs/pairs.jsonl").read_text().splitlines()]
    )
    estimates(data / "geotiffs")


if __name__ == "__main__":
    main()
