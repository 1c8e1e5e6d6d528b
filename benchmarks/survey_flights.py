"""Measures control points, flights without GPS, base maps, roofs, thermal and multispectral maps."""

import argparse
import json
import random
import sys
import tempfile
import warnings
from pathlib import Path

import cv2
import numpy as np
import rasterio
from measuring import listed, print_table, timed
from PIL import Image
from rasterio.enums import Resampling

import aerloom
from aerloom.simulation.accuracy import measure_against_truth, sampled_values
from aerloom.simulation.roofs import measure_roofs

HERE = Path(__file__).parent
AERLOOM = Path(sys.executable).with_name("aerloom")
EXACT_GPS = {"gps_noise": 0, "altitude_noise": 0}


def mosaic(folder, output, *options):
    run = timed(AERLOOM, "mosaic", folder, "-o", output, "--overwrite", "--json", *options)
    return run, json.loads(run.printed)


def matched(record):
    return f"{record['counts']['matched']} of {len(record['photos'])}"


def spread(errors, digits):
    return listed(np.percentile(np.abs(errors), [50, 90, 100]), digits)


def scored(options, output, name, folder):
    checkpoints = options.shared / f"data/checkpoints/{name}.json"
    return json.loads(
        timed(sys.executable, options.shared / "tools/score_mosaic.py", output, checkpoints, folder).printed
    )


def stripped(photos, folder):
    """Copy JPEGs under shuffled names, with all their tags cut out and their pixels untouched."""
    folder.mkdir()
    for number, photo in enumerate(random.Random(0).sample(photos, len(photos))):
        data, at = photo.read_bytes(), 2
        while data[at + 1] >= 0xE0:
            at += 2 + int.from_bytes(data[at + 2 : at + 4])
        (folder / f"{number:04d}.jpg").write_bytes(data[:2] + data[at:])
    return folder


def jpegs(folder):
    return sorted(folder.glob("*.[jJ][pP][gG]"))


def simulated(options, work):
    rows = []
    for seed in options.seeds:

        def fly(seed=seed, **settings):
            return aerloom.simulate_flight(work / "flight", seed=seed, overwrite=True, **settings)

        output, row = work / "map.tif", {"seed": seed}
        flight = fly(gps_noise=3, altitude_noise=3, control_points=5)
        _, record = mosaic(flight.folder, output, "--gcp", flight.folder / "gcp_list.txt")
        row["worst checkpoint px"] = max(
            at["error_px"] for at in record["control"]["points"] if at["role"] == "checkpoint"
        )
        row["targets px"] = listed(measure_against_truth(output, flight.truth)["error_px"])

        flight = fly(building_height=10, built=1, **EXACT_GPS)
        sparse, dense = (mosaic(flight.folder, output, "--surface", name)[0] for name in ("sparse", "dense"))
        roofs = measure_roofs(output, flight.truth)
        row |= {"roof corners px": listed(roofs["corner_px"], 1), "roof edges px": listed(roofs["straight_px"], 1)}
        row["dense over sparse"] = f"{dense.cpu_s / sparse.cpu_s:.1f}"

        flight = fly(sensor="thermal", width=640, photos=60, **EXACT_GPS)
        mosaic(flight.folder, output)
        values, truth = sampled_values(output, flight.truth)
        errors = values[:, 0] - truth["thermal"]
        row["thermal K"] = spread(errors - np.median(errors), 2)

        flight = fly(sensor="multispectral", width=800, **EXACT_GPS)
        mosaic(flight.folder, output, "--index", "ndvi")
        values, truth = sampled_values(output.with_suffix(".ndvi.tif"), flight.truth)
        row["NDVI"] = spread(values[:, 0] - (truth["NIR"] - truth["Red"]) / (truth["NIR"] + truth["Red"]), 3)
        rows.append(row)
    print_table(rows)


def without_gps(options, work):
    rows = []
    for folder in options.no_gps:
        photos, output = jpegs(folder), work / "map.tif"
        run, record = mosaic(stripped(photos, work / folder.name), output)
        dense, _ = mosaic(work / folder.name, output, "--surface", "dense")
        with Image.open(photos[0]) as first:
            # As many pixels, in the simulator's shape of photo.
            width = round(np.sqrt(first.width * first.height * 4 / 3))
        flight = aerloom.simulate_flight(work / "flight", photos=len(photos), width=width, overwrite=True)
        rows.append({
            "shuffled, without tags": folder.name,
            "matched": matched(record),
            "CPU s": f"{run.cpu_s:.1f}",
            "a simulated flight of its size with GPS": f"{mosaic(flight.folder, output)[0].cpu_s:.1f}",
            "dense": f"{dense.cpu_s:.1f}",
        })  # fmt: skip
    print_table(rows)


def on_base_map(options, work):
    photos, own, base, output = (
        options.shared / "data/flights/brighton",
        work / "own.tif",
        work / "base.tif",
        work / "map.tif",
    )
    mosaic(photos, own, "--gsd", 0.05)
    with rasterio.open(own) as raster:
        shape = raster.height // 5, raster.width // 5
        window = ((0, 5 * shape[0]), (0, 5 * shape[1]))
        red, green, blue = raster.read(window=window, out_shape=shape, resampling=Resampling.average) / 255
        place = {"crs": raster.crs, "transform": raster.transform @ rasterio.Affine.scale(5)}
        with rasterio.open(base, "w", "GTiff", shape[1], shape[0], 3, dtype="uint8", **place) as file:
            file.write((255 * np.array([blue**0.6, 1 - 0.8 * red, green**1.5])).astype(np.uint8))
            file.write_mask(raster.dataset_mask(window=window, out_shape=shape))
    run, record = mosaic(stripped(jpegs(photos), work / "bare"), output, "--basemap", base, "--gsd", 0.05)
    offsets = offsets_m(own, output)
    print_table(
        [
            {
                "brighton without tags": matched(record),
                "from its own mosaic m": spread(offsets, 3),
                "CPU s": f"{run.cpu_s:.1f}",
            }
        ]
    )


def offsets_m(first, second):
    with rasterio.open(first) as ours, rasterio.open(second) as theirs:
        window = theirs.window(*ours.bounds).round_offsets().round_lengths()
        pictures = ours.read(2, masked=True), theirs.read(2, window=window, boundless=True, masked=True)
        return shifts_px(*pictures, 128) * ours.res[0]


def shifts_px(first, second, side):
    """Return how far apart two pictures are in every tile that correlates well, by OpenCV's phase correlation."""
    window, lengths = cv2.createHanningWindow((side, side), cv2.CV_32F), []
    for row, column in np.ndindex(first.shape[0] // side, first.shape[1] // side):
        tiles = [
            picture[row * side : (row + 1) * side, column * side : (column + 1) * side]
            for picture in (first, second)
        ]
        if not any(map(np.ma.is_masked, tiles)):
            shift, response = cv2.phaseCorrelate(*(np.array(tile, np.float32) for tile in tiles), window)
            lengths += [np.hypot(*shift)] * (response > 0.3)
    return np.array(lengths)


def real_sensors(options, work):
    output, rows = work / "map.tif", []
    for name, folder, more in (
        ("copr", options.copr, ["--gcp", options.copr_control]),
        ("thermal_dji", options.thermal, []),
    ):
        if folder:
            run, record = mosaic(folder, output, *more)
            score = scored(options, output, name, folder)
            figures = {"found": score["found"], "local_px": listed(score["local_px"])}
            rows.append({"flight": name, "matched": matched(record), "CPU s": f"{run.cpu_s:.1f}", **figures})
            print(*record["warnings"], sep="\n")
    if options.garfield:
        run, record = mosaic(options.garfield, output)
        with rasterio.open(output) as raster:
            bands = [np.ma.log(band + 0.01) for band in raster.read(masked=True)]
        # On the slopes' sizes, which the bands share even where their contrast is reversed.
        edges = [np.ma.hypot(np.ma.diff(band, axis=0)[:, 1:], np.ma.diff(band, axis=1)[1:]) for band in bands]
        apart = listed(np.median(shifts_px(edges[0], edge, 64)) for edge in edges[1:])
        rows.append(
            {
                "flight": "garfield",
                "matched": matched(record),
                "CPU s": f"{run.cpu_s:.1f}",
                "bands from green px": apart,
            }
        )
    print_table(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=HERE.parents[1] / "shared", help="the test data and scorers")
    parser.add_argument("--seeds", type=int, nargs="*", default=[11, 12, 13], help="of the simulated flights")
    parser.add_argument("--no-gps", type=Path, nargs="+", metavar="PHOTOS")
    for name in ("copr", "copr-control", "thermal", "garfield"):
        parser.add_argument(f"--{name}", type=Path)
    options = parser.parse_args()
    warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
    parts = {simulated: options.seeds, without_gps: options.no_gps, on_base_map: True}
    parts[real_sensors] = options.copr or options.thermal or options.garfield
    for part in filter(parts.get, parts):
        with tempfile.TemporaryDirectory() as work:
            part(options, Path(work))


if __name__ == "__main__":
    main()
