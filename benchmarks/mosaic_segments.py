"""Trains segmenters on 40 masks, and measures them on other photos and on maps of moving cars."""

import argparse
import csv
import tempfile
from pathlib import Path

import cv2
import numpy as np
from measuring import print_table
from mosaic_methods import FIGURES
from PIL import Image

import aerloom
from aerloom.geometry.camera import Camera
from aerloom.geometry.lens import Lens
from aerloom.geometry.sampling import nearest, resized
from aerloom.networks.segmenter import Segmenter
from aerloom.simulation.accuracy import car_sightings
from aerloom.simulation.control import frames_of
from aerloom.simulation.landscape import CAR_M

MASKS = 40
ROAD = {"photos": MASKS, "width": 800, "moving_cars": 20, "gps_noise": 0, "altitude_noise": 0, "overwrite": True}


def trained(images, masks, model):
    if not model.exists():
        result = aerloom.train("segment", [images, masks], model, workers=1)
        print(result.summary(), f"It took {result.record['seconds']:.0f} s.")
    return Segmenter.load(model)


def overlap_counts(segmenter, photos, masks):
    """Return the intersection and the union, in the masks' own pixels."""
    counts = np.zeros(2)
    for photo in photos:
        truth = np.array(Image.open(masks / f"{photo.stem}.png")) > 0
        labels = segmenter.labels(np.array(Image.open(photo).convert("RGB")))
        found = resized(labels.astype(np.float32), truth.shape) > 0.5
        counts += (found & truth).sum(), (found | truth).sum()
    return counts


def has_clear_view(flight, masks, car, photo):
    """Say whether some photo shows all the ground that a car covers in this one, with no vehicle on it."""
    lens, truth = Lens(**flight.truth["lens"]), flight.truth["cars"][car]
    cameras = [Camera(lens, np.array(at["attitude"]), np.array(at["position"])) for at in flight.truth["photos"]]
    outline = np.dstack(np.meshgrid(*np.linspace(-0.5, 0.5, 9) * np.c_[CAR_M[:2]])).reshape(-1, 2) @ [1, 1j]
    outline *= np.exp(1j * np.angle(complex(*truth["velocity"])))
    ground = truth["places"][photo] + np.column_stack([outline.real, outline.imag, np.zeros(len(outline))])
    for path, points in zip(flight.photos, frames_of(ground, cameras), strict=True):
        if np.isfinite(points).all():
            mask = np.array(Image.open(masks / f"{path.stem}.png"))
            if not nearest(mask, *(points * mask.shape[1] + np.array(mask.shape[::-1]) / 2).T).any():
                return True
    return False


def cars(options, work):
    """The simulator draws the masks. Each flight is over another landscape, and five give eight masks each."""
    model = work / "cars.onnx"
    for seed in range(0 if model.exists() else 5):
        masks = work / f"learned_masks/{seed}"
        aerloom.simulate_flight(
            work / f"learned/{seed}",
            vehicle_masks=masks,
            seed=seed,
            **ROAD | {"photos": MASKS // 5, "moving_cars": 6},
        )
    segmenter, counts, shown = trained(work / "learned", work / "learned_masks", model), np.zeros(2), {}
    for seed in range(4000, 4000 + options.flights):
        flight = aerloom.simulate_flight(work / "road", vehicle_masks=work / "masks", seed=seed, **ROAD)
        counts += overlap_counts(segmenter, flight.photos, work / "masks")
        for seam in ("graph-cut", "nearest"):
            for segment in (None, model):
                aerloom.mosaic(
                    flight.folder, work / "map.tif", seam=seam, segment=segment, geojson=True, overwrite=True
                )
                shares = np.array(car_sightings(work / "map.seams.geojson", flight.truth))
                needless = sum(has_clear_view(flight, work / "masks", *at) for at in np.argwhere(shares > 0))
                shown.setdefault((seam, bool(segment)), []).append(
                    [(shares > 0).sum(), ((shares > 0) & (shares < 1)).sum(), needless]
                )
    rows = aerloom.compare(flight.folder, work / "table.html", segment=model, overwrite=True).record["rows"]
    print_table([{heading: f"{row[key]:.{digits}f}" for heading, (key, digits) in FIGURES.items()} for row in rows])
    print(f"IoU of the cars in {options.flights * MASKS} other photos: {counts[0] / counts[1]:.3f}")
    print_table([
        {"--seam": seam, "--segment": is_used, "sightings, cut ones, with a clear view": np.sum(each, 0)}
        for (seam, is_used), each in shown.items()
    ])  # fmt: skip


def pads(options, work):
    """Real photos. A mask is the ellipse in the box that the set's author drew. Every second one is learned."""
    masks, learned, photos = work / "pad_masks", work / "pad_masks_learned", []
    for folder in (masks, learned):
        folder.mkdir(exist_ok=True)
    with (options.pads / "boxes.csv").open() as file:
        for row in sorted(csv.DictReader(file), key=lambda row: row["file"]):
            photos.append(options.pads / row["file"])
            x, y, width, height = (float(row[name]) for name in ("x", "y", "width", "height"))
            mask = np.zeros(Image.open(photos[-1]).size[::-1], np.uint8)
            cv2.ellipse(mask, ((x + width / 2, y + height / 2), (width, height), 0), 255, -1)
            for folder in (masks, learned)[: 1 + (len(photos) % 2 and len(photos) < 2 * MASKS)]:
                Image.fromarray(mask).save(folder / f"{photos[-1].stem}.png")
    shared, union = overlap_counts(trained(options.pads, learned, work / "pads.onnx"), photos[1::2], masks)
    print(f"IoU of the pad in {len(photos[1::2])} other photos: {shared / union:.3f}")


def main():
    parts = {part.__name__: part for part in (cars, pads)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pads", type=Path, default=Path(__file__).parents[2] / "shared/data/pads")
    parser.add_argument("--flights", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="a folder in which the models are kept, and found again")
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        for name in options.only:
            parts[name](options, options.keep or Path(work))


if __name__ == "__main__":
    main()
