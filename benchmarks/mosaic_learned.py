"""Measures the learned features, matcher and warp on a flight that they were not trained on. Prints Markdown tables.

The truth is the flight's own solution with the default methods. Lengths are in pixels of the size that is matched.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from measuring import print_table

from aerloom.courses.flights import overlaps_in
from aerloom.geometry.grey import to_bytes, to_grey
from aerloom.geometry.lens import pixels_to_frame
from aerloom.geometry.sampling import at_shape, blurred
from aerloom.geometry.transforms import transformed
from aerloom.geometry.windows import Window
from aerloom.matching.attention import match_by_attention
from aerloom.matching.keypoints import Finder
from aerloom.matching.matches import match_keypoints
from aerloom.matching.pair_warp import predict_warp
from aerloom.matching.picture import Picture
from aerloom.mosaicking.linkers import small_picture
from aerloom.mosaicking.links import try_link
from aerloom.mosaicking.methods import FEATURES, MATCHERS
from aerloom.mosaicking.shots import more_keypoints
from aerloom.runtime.workers import local_workers

CORRECT_PX, ENOUGH, LEAST_SHARED = 5, 20, 0.1
WARPED_PAIRS, WARPED_SHARE = 40, 0.3
CONDITIONS = {"as taken": (0, 0), "blur of 3 px": (3, 0), "noise of 15 levels": (0, 15), "both": (3, 15)}


def timed(work, *arguments):
    started = time.process_time()
    return work(*arguments), time.process_time() - started


def shots_of(overlaps):
    return {at.index: at.shot for overlap in overlaps for at in (overlap.first, overlap.second)}


def correct(overlap, first, second, keys):
    if not len(keys):
        return np.zeros(0, bool)
    misses = overlap.followed(first.points[keys[:, 0]])[0] - second.points[keys[:, 1]]
    return np.hypot(*misses.T) * overlap.second.shot.side_px < CORRECT_PX


def own_keypoints(overlap):
    return overlap.first.shot.keypoints, overlap.second.shot.keypoints


def features(overlaps, names=("hessian", "sift", "learned")):
    overlaps = [overlap for overlap in overlaps if overlap.shared >= LEAST_SHARED]
    usual = [correct(at, *own_keypoints(at), match_keypoints(*own_keypoints(at))).sum() for at in overlaps]
    weak = [overlap for overlap, count in zip(overlaps, usual, strict=True) if count < ENOUGH]
    print(f"{len(weak)} of {len(overlaps)} pairs have fewer than {ENOUGH} correct matches by default.\n")
    shots, rows = shots_of(weak), []
    count = max((len(shot.keypoints.dark) for shot in shots.values()), default=0)
    found, seconds = {name: {} for name in names}, {name: [] for name in (*names, "plain")}
    for index, shot in shots.items():
        pixels = shot.near_size(shot.side_px)
        grey = to_grey(pixels)
        for name in names:
            found[name][index], taken = timed(Finder(FEATURES[name]).find, pixels, grey, [shot.side_px], count)
            seconds[name].append(taken)
        if len(seconds["plain"]) < 20:
            plain = to_bytes(at_shape(grey, small_picture(shot, shot.side_px).window.shape))
            seconds["plain"].append(timed(cv2.SIFT.create(count).detectAndCompute, plain, None)[1])
    for name in names if weak else []:
        row = {"features": f"`{name}`", "CPU ms a photo": round(1000 * np.median(seconds[name]))}
        for matcher, match in MATCHERS.items():
            pairs = [(at, found[name][at.first.index], found[name][at.second.index]) for at in weak]
            counts = np.array([correct(*pair, match(*pair[1:])).sum() for pair in pairs])
            row[f"recovered with `{matcher}`"] = f"{np.mean(counts >= ENOUGH):.0%}"
        rows.append(row)
    if weak:
        print_table(rows)
        print(f"OpenCV's SIFT with its own settings: {1000 * np.median(seconds['plain']):.0f} CPU ms a photo.\n")


def matcher(overlaps):
    """Each matcher is cut or extended to the number of matches that the other gives by default."""
    counts, seconds = [], []
    for overlap in (overlap for overlap in overlaps if overlap.shared >= LEAST_SHARED):
        pair = own_keypoints(overlap)
        attended, taken = timed(match_by_attention, *pair)
        by_ratio = correct(overlap, *pair, match_keypoints(*pair, ratio=1))
        by_attention = correct(overlap, *pair, match_by_attention(*pair, least_chance=0))
        sizes = [
            min(size, len(by_ratio), len(by_attention)) for size in (len(match_keypoints(*pair)), len(attended))
        ]
        counts.append([(size, by_ratio[:size].sum(), by_attention[:size].sum()) for size in sizes])
        seconds.append(taken)
    counts, rows = np.array(counts), []
    is_weaker = counts[:, 0, 1] <= np.median(counts[:, 0, 1])
    for label, chosen in (("all", counts), ("the weaker half", counts[is_weaker])):
        for leader, (size, ratio, attention) in zip(("ratio", "attention"), chosen.sum(axis=0), strict=True):
            rows.append({
                "pairs": f"{label}, {len(chosen)}",
                "as many matches as": f"`{leader}`: {size / len(chosen):.0f} a pair",
                "correct with `ratio`": f"{ratio / size:.1%}",
                "with `attention`": f"{attention / size:.1%}",
            })  # fmt: skip
    print_table(rows)
    print("CPU ms a pair, median and 95 %:", *np.round(1000 * np.percentile(seconds, [50, 95])))


def false_links(overlaps):
    """A link beyond chance is believed even without a GPS."""
    strangers = [overlap for overlap in overlaps if not overlap.shared]
    learned = {
        at: more_keypoints(shot, Finder(FEATURES["learned"]), (1,), 3200)
        for at, shot in shots_of(strangers).items()
    }
    for name, pair_of in (
        ("hessian", own_keypoints),
        ("learned", lambda at: (learned[at.first.index], learned[at.second.index])),
    ):
        for matcher, match in MATCHERS.items():
            false = list(filter(None, (false_link(overlap, pair_of(overlap), match) for overlap in strangers)))
            sure = sum(link.is_beyond_chance for link in false)
            print(f"{name}, {matcher}: {len(false)} false links in {len(strangers)} pairs, {sure} beyond chance")


def false_link(overlap, pair, match):
    link = try_link((0, 1), pair, [at.shot.photo.lens for at in (overlap.first, overlap.second)], matcher=match)
    if not link:
        return None
    first, second = link.pairings.get().points[link.pairings.get().on_ground].swapaxes(0, 1)
    return link if np.median(np.hypot(*(overlap.carried(first) - second).T)) > 0.05 else None


def true_corners(overlap, shapes):
    """Return the corners of the rectangle around the overlap, and where the best homography takes them."""
    pixels = Window(0, 0, *shapes[0][::-1]).in_blocks(16).centres(16).reshape(-1, 2)
    x, y = overlap.followed(pixels_to_frame(pixels, *shapes[0][::-1]))[0].T
    inside = overlap.second.margin_at(x, y) > 0
    matrix = cv2.findHomography(
        pixels[inside], np.column_stack(overlap.second.lens.to_pixels(x, y, shapes[1]))[inside]
    )[0]
    corners = cv2.boxPoints(cv2.minAreaRect(pixels[inside].astype(np.float32)))
    return corners, transformed(matrix, corners)


def by_network(first, second):
    found = predict_warp(Picture.of_values(first), Picture.of_values(second))
    return found.matrix if found and found.is_sure else None


def by_sift(first, second):
    ours, theirs = (FEATURES["sift"].detect(grey, 2000) for grey in (first, second))
    keys = match_keypoints(ours, theirs)
    if len(keys) < 8:
        return None
    matrix, inliers = cv2.findHomography(ours.points[keys[:, 0]], theirs.points[keys[:, 1]], cv2.USAC_MAGSAC, 3)
    return matrix if np.count_nonzero(inliers) >= 12 else None


def warp(overlaps, methods=(("learned", by_network), ("SIFT", by_sift)), count=WARPED_PAIRS):
    random, rows = np.random.default_rng(0), []
    chosen = [overlap for overlap in overlaps if overlap.shared >= WARPED_SHARE][:count]
    strangers = [overlap for overlap in overlaps if not overlap.shared][:count]
    greys = {
        at: small_picture(shot, shot.side_px).levels[0].astype("f4")
        for at, shot in shots_of(chosen + strangers).items()
    }

    def pair_of(overlap, blur=0, noise=0):
        clean = (greys[at.index] for at in (overlap.first, overlap.second))
        return [
            (blurred(grey, blur) if blur else grey) + noise * random.standard_normal(grey.shape, "f4")
            for grey in clean
        ]

    truths = [true_corners(overlap, [grey.shape for grey in pair_of(overlap)]) for overlap in chosen]
    pooled = {name: [] for name, _ in methods}
    for condition, faults in CONDITIONS.items():
        pairs = list(map(partial(pair_of, blur=faults[0], noise=faults[1]), chosen))
        for name, method in methods:
            matrices, seconds = zip(*(timed(method, *pair) for pair in pairs), strict=True)
            errors = np.array([
                np.inf if matrix is None else np.hypot(*(transformed(matrix, corners) - truth).T).mean()
                for matrix, (corners, truth) in zip(matrices, truths, strict=True)
            ])  # fmt: skip
            pooled[name] += errors.tolist()
            rows.append({
                f"{len(chosen)} pairs": condition,
                "method": name,
                "median corner error": f"{np.median(errors):.2f}",
                "under 3 px": f"{np.mean(errors < 3):.0%}",
                "refused": np.isinf(errors).sum(),
                "over 20 px": (np.isfinite(errors) & (errors > 20)).sum(),
                "CPU s": f"{np.median(seconds):.2f}",
            })  # fmt: skip
    print_table(rows)
    print("Median of all four:", *(f"{name} {np.median(errors):.2f}" for name, errors in pooled.items()))
    accepted = sum(by_network(*pair_of(overlap)) is not None for overlap in strangers)
    print(f"The network accepts {accepted} of {len(strangers)} pairs that share no ground.")


def main():
    parts = {part.__name__: part for part in (features, matcher, false_links, warp)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flight", type=Path)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    options = parser.parse_args()
    with local_workers(1) as workers:
        overlaps = overlaps_in(options.flight, workers)
        for name in options.only:
            parts[name](overlaps)


if __name__ == "__main__":
    main()
