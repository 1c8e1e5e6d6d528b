"""Counts the templates that each dense descriptor puts over 2 px wrong, on SAR and optical pairs."""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from measuring import print_table

from aerloom.formats.rasters import open_raster
from aerloom.geometry.robust import cauchy_weights
from aerloom.matching.correlation import Tiling, correlated
from aerloom.matching.greying import read_grey
from aerloom.matching.picture import Picture
from aerloom.matching.siamese import Siamese
from aerloom.networks.running import load_model
from aerloom.registration.consensus import peaks_near
from aerloom.registration.methods import CLASSICAL
from aerloom.registration.probing import Probe
from aerloom.runtime.libraries import lean_libraries

HAND_MADE = ("orientation", "mind", "cfog", "hopc", "mutual-information", "phase-correlation")
TEMPLATE_PX, REACH_PX, LARGEST_SHIFT_PX, WRONG_PX = 64, 16, 8, 2
DEGREES = (2, 6)  # of the truth; hills shift a radar image by pixels, which the lower cannot follow
VOTERS = ("orientation", "mind", "cfog")  # and the first network, with as many votes as these together


def every_tile(network, first, second, tiling):
    """Without the heads, which would leave some templates unanswered."""
    return correlated(*(values[..., :-1] for values in network.describe(first, second)), tiling)


def picture(path):
    with open_raster(path) as raster:
        return Picture.of(*read_grey(raster, raster.bands))


def shifts_found(scorer, first, second, side, reach):
    starts = [np.arange(40, length - side - 40 + 1, TEMPLATE_PX) for length in first.shape[::-1]]
    corners = np.dstack(np.meshgrid(*starts)).reshape(-1, 2)
    probe = Probe(
        1, corners + (side - 1) / 2, scorer(first, second, Tiling(corners, side, reach)).astype(np.float32)
    )
    return probe.centres, peaks_near(probe, np.zeros((len(corners), 2)), np.inf).shifts


def terms(points, shape, degree):
    x, y = np.moveaxis(2 * points / shape[::-1] - 1, -1, 0)
    orders = np.add.outer(*[np.arange(degree + 1)] * 2).ravel()
    return np.polynomial.chebyshev.chebvander2d(x, y, [degree] * 2)[..., orders <= degree]


def votes_of(scorers, first, second):
    """Return the places and shifts of large templates, by both kinds of descriptor."""
    votes = [shifts_found(scorer, first, second, 2 * TEMPLATE_PX, 24) for scorer in scorers]
    return [np.concatenate(part) for part in zip(*votes, *[votes[-1]] * (len(VOTERS) - 1), strict=True)]


def smooth_fit(design, shifts):
    misses = shifts - np.median(shifts, axis=0)
    for scale in np.geomspace(4, 0.7, 15):
        roots = cauchy_weights(np.hypot(*misses.T), scale)[:, None]
        fitted = np.linalg.lstsq(design * roots, shifts * roots)[0]
        misses = shifts - design @ fitted
    return fitted


def measure(models, numbered):
    number, paths = numbered
    optical, sar = map(picture, paths)
    networks = {
        name: Siamese.for_pictures(load_model("siamese", path), optical, sar) for name, path in models.items()
    }
    scorers = {name: CLASSICAL[name].scorer for name in HAND_MADE}
    scorers |= {name: partial(every_tile, network) for name, network in networks.items()}
    with lean_libraries():
        first, second = optical.shrunk(1), sar.shrunk(1)
        points, shifts = votes_of([scorers[name] for name in (*VOTERS, next(iter(models)))], first, second)
        # The known shift is a whole number of pixels; the truth adds a fraction of its own to each template.
        shift = np.random.default_rng(number).integers(-LARGEST_SHIFT_PX, LARGEST_SHIFT_PX + 1, 2)
        offset = shift - np.rint(np.median(shifts, axis=0)).astype(int)
        moved = np.roll(second, offset, axis=(1, 0))
        fits = {degree: smooth_fit(terms(points, first.shape, degree), shifts) for degree in DEGREES}
        results = {}
        for name, scorer in scorers.items():
            start = time.process_time()
            centres, found = shifts_found(scorer, first, moved, TEMPLATE_PX, REACH_PX)
            truths = [terms(centres, first.shape, degree) @ fitted + offset for degree, fitted in fits.items()]
            results[name] = np.linalg.norm(found - truths, axis=2), time.process_time() - start
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("optical", type=Path, help="a folder of optical images that no model was trained on")
    parser.add_argument("sar", type=Path, help="their SAR images, of the same names and within 20 px of them")
    parser.add_argument("--weights", type=Path, nargs="+", help="by default, the shipped model")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    models = {path.stem: path for path in options.weights} if options.weights else {"siamese": None}
    pairs = [(path, options.sar / path.name) for path in sorted(options.optical.iterdir())]
    with ProcessPoolExecutor(options.jobs) as pool:
        results = list(pool.map(partial(measure, models), enumerate(pairs)))
    rows = []
    for name in results[0]:
        errors = np.concatenate([result[name][0] for result in results], axis=1)
        row = {"descriptor": f"`{name}`", "templates": errors.shape[1]}
        for degree, own in zip(DEGREES, errors, strict=True):
            row[f"degree {degree}: over 2 px, over 5 px"] = f"{np.mean(own > WRONG_PX):.1%}, {np.mean(own > 5):.1%}"
        rows.append(row | {"CPU s an image": f"{np.mean([result[name][1] for result in results]):.2f}"})
    print_table(rows)


if __name__ == "__main__":
    main()
