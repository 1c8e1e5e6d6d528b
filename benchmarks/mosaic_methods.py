"""Measures the mosaic's methods on two flights, the warps on pairs, and moving cars. Prints Markdown tables."""

import argparse
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from measuring import listed, print_table
from PIL import Image

import aerloom
from aerloom.mosaicking.footage import Footage
from aerloom.mosaicking.linked import link, see
from aerloom.mosaicking.methods import DEFAULTS, SLOTS, WARPS
from aerloom.mosaicking.options import Options
from aerloom.mosaicking.request import settle
from aerloom.mosaicking.stitch import stitch_photos
from aerloom.mosaicking.telemetry import read_telemetry
from aerloom.mosaicking.warps.mesh import lines_in
from aerloom.runtime.libraries import lean_libraries
from aerloom.runtime.workers import one_worker
from aerloom.simulation.accuracy import car_sightings

FIGURES = {
    "CPU s": ("cpu_seconds", 1),
    "photos": ("photos_matched", 0),
    "correct": ("correct_match_rate", 2),
    "RMSE": ("held_out_rmse_px", 1),
    "median": ("held_out_median_px", 2),
    "PSNR": ("psnr_db", 1),
    "SSIM": ("ssim", 3),
    "seam": ("seam_rmse", 1),
    "entropy": ("entropy", 2),
    "gradient": ("average_gradient", 1),
    "deviation": ("standard_deviation", 0),
    "energy": ("energy_gradient", 0),
}
PAIRS = 20


def flights(options, work):
    panorama = aerloom.simulate_flight(work / "panorama", photos=12, pattern="panorama").folder
    page = work / "table.html"
    tables = [
        aerloom.compare(folder, page, overwrite=True).record["rows"]
        for folder in (options.brighton, options.yongzhou)
    ]
    rows = [
        *zip(*tables, strict=True),
        aerloom.compare(panorama, page, warp="spherical", overwrite=True).record["rows"],
    ]
    print_table([
        {"method": " ".join(f"{slot} `{row[0][slot]}`" for slot in SLOTS if row[0][slot] != getattr(DEFAULTS, slot))}
        | {heading: " / ".join(f"{each[key]:.{digits}f}" for each in row) for heading, (key, digits) in FIGURES.items()}
        for row in rows
        if not row[0]["error"]
    ])  # fmt: skip


def linked_of(pair, work):
    request = settle(pair, work / "unused.tif", Options(), Footage())
    seen = see(request.maps[0].batch, request.intake, DEFAULTS, one_worker())
    return link(seen, read_telemetry([shot.photo for shot in seen.shots]).without_fixes(), DEFAULTS, one_worker())


def line_bend(placement):
    lines = lines_in(placement.shot)
    places = placement.places_of(np.linspace(lines[:, 0], lines[:, 1], 9).reshape(-1, 2)) @ [1, 1j]
    places = places.reshape(9, -1) - places[: len(lines)]
    return np.abs((places * np.exp(-1j * np.angle(places[-1]))).imag).max(axis=0) / placement.footprint_m


def far_stretch(placement, points):
    """How far the outer half of what no other photo sees departs in scale from the overlap, as a logarithm."""
    warp = placement.warp
    distances, logs = warp.mesh.distances_to(points)[:-1, :-1], np.log(warp.stretches)
    return np.abs(logs[distances > distances.max() / 2] - logs[distances < 0.03].mean()).max(axis=1).mean()


def pair_figures(linked, warp):
    stitch = stitch_photos(linked, warp, None, None, one_worker())
    bends = np.concatenate([line_bend(placement) for placement in stitch.placements])
    stretch = np.mean([far_stretch(at, stitch.ties.points[:, at.index]) for at in stitch.placements])
    return 1000 * np.sqrt(np.mean(stitch.check.errors**2)), 1000 * bends.mean(), np.expm1(stretch)


def pairs(options, work):
    """Neighbours in the order of taking, spread over each flight. Lengths are in thousandths of a photo's side."""
    for folder in (options.ochota, options.yongzhou):
        photos = sorted(folder.glob("*.jpg"))
        starts = np.linspace(1, len(photos) - 2, PAIRS).astype(int)
        figures = {warp: np.full((PAIRS, 3), np.nan) for warp in WARPS if warp not in ("spherical", "learned")}
        for number, start in enumerate(starts):
            linked = linked_of(photos[start : start + 2], work)
            for warp, table in figures.items():
                with suppress(aerloom.AlignmentError):
                    table[number] = pair_figures(linked, warp)
        rows = []
        for warp, table in figures.items():
            cuts, eases = (1 - table[:, column] / figures["homography"][:, column] for column in (0, 2))
            rows.append({
                folder.name: f"`{warp}`",
                "pairs": np.isfinite(cuts).sum(),
                "RMSE": f"{np.sqrt(np.nanmean(table[:, 0] ** 2)):.2f}",
                "median cut": f"{np.nanmedian(cuts):.0%}",
                "cut by 30 %": (cuts >= 0.3).sum(),
                "bend of lines": f"{np.nanmean(table[:, 1]):.2f}",
                "far side's stretch": f"{np.nanmean(table[:, 2]):.1%}",
                "less than homography": (eases > 1e-3).sum(),
            })  # fmt: skip
        print_table(rows)


def two_megapixels(options, work):
    moved = [work / "first.jpg", work / "second.jpg"]
    for source, copy in zip(sorted(options.ochota.glob("*.jpg"))[20:22], moved, strict=True):
        picture = Image.open(source)
        picture.thumbnail((1632, 1632))
        picture.save(copy, quality=92)
    turned = aerloom.simulate_flight(work / "turn", photos=10, pattern="panorama", width=1632).photos[:2]
    rows = []
    for warp in (warp for warp in WARPS if warp != "learned"):  # it has links of its own, and its own benchmark
        pair = turned if warp == "spherical" else moved
        linked, times = linked_of(pair, work), []
        for _ in range(5):
            clock = [time.process_time()]
            stitch_photos(linked, warp, None, None, one_worker())
            clock.append(time.process_time())
            aerloom.mosaic(pair, work / "pair.tif", warp=warp, overwrite=True)
            times.append(np.diff([*clock, time.process_time()]))
        row = {"2 megapixels": f"`{warp}`", "CPU s: the warp, the whole mosaic": listed(np.median(times, axis=0))}
        if warp != "spherical":
            row["far stretch after a turn of 36 degrees"] = f"{pair_figures(linked_of(turned, work), warp)[2]:.0%}"
        rows.append(row)
    print_table(rows)


def cars(options, work):
    faults = {"graph-cut": [], "nearest": []}
    for seed in range(1000, 1020):
        flight = aerloom.simulate_flight(
            work / "cars",
            photos=40,
            width=800,
            moving_cars=20,
            seed=seed,
            gps_noise=0,
            altitude_noise=0,
            overwrite=True,
        )
        for seam, counts in faults.items():
            aerloom.mosaic(flight.folder, work / "cars.tif", seam=seam, geojson=True, overwrite=True)
            shares = np.array(car_sightings(work / "cars.seams.geojson", flight.truth))
            counts.append([((shares > 0) & (shares < 1)).any(axis=1).sum(), ((shares > 0).sum(axis=1) > 1).sum()])
    for seam, counts in faults.items():
        clean = sum(not any(each) for each in counts)
        print(
            f"--seam {seam}: cars cut, doubled: {listed(np.sum(counts, axis=0), 0)}; {clean} flights have neither"
        )


def main():
    parts = {part.__name__: part for part in (flights, pairs, two_megapixels, cars)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--brighton", type=Path, default=Path(__file__).parents[2] / "shared/data/flights/brighton")
    parser.add_argument("--yongzhou", type=Path, required=True)
    parser.add_argument("--ochota", type=Path, required=True)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work, lean_libraries():
        for name in options.only:
            parts[name](options, Path(work))


if __name__ == "__main__":
    main()
