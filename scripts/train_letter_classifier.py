"""Trains the classifier that confirms an H, on drawn pads alone, and writes `landing/letter_weights.txt`."""

import itertools
from pathlib import Path

import cv2
import numpy as np

from aerloom import landing
from aerloom.landing.classifier import Classifier
from aerloom.landing.letters import TURNS, letter_in
from aerloom.landing.rings import rings_of
from aerloom.landing.view import View
from aerloom.runtime.libraries import lean_libraries

PADS, TEXTURES, STIFFNESS = 18_000, 600, 0.006
SIDE, RADIUS = 320, 120
OTHER_SIGNS = "ABCDEFGKLMNOPRSTUVWXYZ02345689+#*=@&"


def box(ink, middle, half):
    cv2.rectangle(
        ink, *(np.rint(SIDE / 2 + np.add(middle, way * np.array(half))).astype(int) for way in (-1, 1)), 1, -1
    )


def draw_h(ink, height, random, parts=(True,) * 4):
    """The parts are the halves of its legs."""
    width = height * random.uniform(0.62, 1.0 if all(parts) else 1.4)
    leg = width * random.uniform(0.16, 0.6)
    bar = min(leg * random.uniform(0.6, 1.7), 0.62 * height)
    for right, down in itertools.compress(itertools.product((-1, 1), repeat=2), parts):
        box(ink, (right * (width - leg / 2), down * height / 2), (leg / 2, height / 2))
    box(ink, (0, random.normal(0, 0.03) * height), (width, bar / 2))
    if bar > 0.4 * height and random.random() < 0.5:  # a small mark inside the bar
        cv2.circle(ink, (SIDE // 2, SIDE // 2), round(0.35 * bar), 0.5, -1)


def draw_other(ink, height, random):
    kind = random.random()
    if kind < 0.05:
        draw_h(ink, height, random, random.permutation([True, True, False, False]))
    elif kind < 0.6:
        sign = np.zeros((SIDE, SIDE), np.uint8)
        cv2.putText(sign, random.choice(list(OTHER_SIGNS)), (60, 220), cv2.FONT_HERSHEY_SIMPLEX, 6, 255, 1)
        sign = cv2.dilate(sign, np.ones([random.integers(1, 16)] * 2, np.uint8))
        x, y, across, down = cv2.boundingRect(sign)
        rows, columns = round(height), round(height * random.uniform(0.62, 1.0))
        place = np.s_[SIDE // 2 - rows : SIDE // 2 + rows, SIDE // 2 - columns : SIDE // 2 + columns]
        ink[place] = cv2.resize(sign[y : y + down, x : x + across], (2 * columns, 2 * rows)) / 255
    elif kind < 0.7:
        cv2.circle(ink, (SIDE // 2, SIDE // 2), round(height), 1, random.choice([-1, round(height / 3)]))
    elif kind < 0.8:
        box(ink, (0, 0), (height * random.uniform(0.3, 1), height))
    else:
        spots = cv2.resize(
            random.normal(0, 1, [random.integers(3, 7)] * 2), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC
        )
        spots = cv2.warpAffine(
            spots, cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), 0, 2 * height / SIDE), (SIDE, SIDE)
        )
        ink[:] = spots.clip(0, 0.5) * 2


def photographed(ink, random):
    """Return a frame of a drawing, and the direction in it of the drawing's x axis."""
    radius_px, angle, squeeze = (
        np.exp(random.uniform(np.log(11), np.log(70))),
        random.uniform(0, 7),
        random.uniform(0.5, 1),
    )
    turn = cv2.getRotationMatrix2D((0, 0), np.degrees(angle), 1)[:, :2] * [[1], [squeeze]]
    matrix = np.column_stack([turn, (np.eye(2) - turn) @ [SIDE / 2, SIDE / 2]])
    side = round(SIDE * radius_px / RADIUS)
    small = cv2.resize(cv2.warpAffine(ink, matrix, (SIDE, SIDE)), (side, side), interpolation=cv2.INTER_AREA)
    small = cv2.GaussianBlur(np.pad(small, 12), (0, 0), random.uniform(0.3, 1.4), sigmaY=random.uniform(0.3, 1.4))
    shadow = cv2.resize(random.uniform(random.uniform(0.5, 1), 1, (3, 3)), small.shape)
    grey = ((glare := random.uniform(200, 310)) - random.uniform(0.45, 0.85) * glare * small) * shadow
    return (grey + random.normal(0, random.uniform(0, 3), grey.shape)).clip(0, 255).astype(np.uint8), turn[:, 0]


def letters(grey):
    view = View(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB))
    return view, list(filter(None, (letter_in(view, ring) for ring in rings_of(view.grey))))


def main():
    random, marks, others = np.random.default_rng(0), [], []
    for number in range(PADS):
        ink, is_h = np.zeros((SIDE, SIDE), np.float32), number % 3 == 0
        inner = RADIUS * random.uniform(0.78, 0.98)
        (draw_h if is_h else draw_other)(ink, inner * random.uniform(0.18, 0.68), random)
        cv2.circle(ink, (SIDE // 2, SIDE // 2), round((RADIUS + inner) / 2), 1, round(RADIUS - inner))
        grey, axis = photographed(ink, random)
        view, found = letters(grey)
        for letter in found:
            features = letter.features(view)
            size_px = view.size_px(letter.homography)
            if not is_h:  # in a few pixels, many signs cannot be told from an H
                others += [features[random.integers(2) :: 2]] * (letter.size * size_px > 13 or number % 4 == 0)
            elif not letter.is_light and 9 < letter.size * size_px < len(grey):
                right, down = np.linalg.solve(view.middle_and_axes(letter.homography)[1] / size_px, axis)
                off = np.abs((TURNS - np.arctan2(down, right) + np.pi / 2) % np.pi - np.pi / 2)
                marks.append(features[off.argmin()])
                others.append(features[off > 0.7][::3])
    for _ in range(TEXTURES):
        noise = sum(
            cv2.GaussianBlur(random.normal(0, 1, (300, 300)), (0, 0), s) * s for s in random.uniform(1, 6, 2)
        )
        view, found = letters((128 + noise * random.uniform(40, 200)).clip(0, 255).astype(np.uint8))
        others += [letter.features(view) for letter in found]
    marks, others = np.array(marks), np.vstack(others)
    classifier = Classifier.train(marks, others, STIFFNESS)
    np.savetxt(Path(landing.__file__).with_name("letter_weights.txt"), classifier.trained, "%.4f")
    print(
        f"{len(marks)} views of an H: {np.percentile(classifier.scores(marks), [1, 5, 50]).round(2)} at 1, 5, 50 %"
    )
    print(
        f"{len(others)} others: {np.percentile(classifier.scores(others), [99, 99.9, 100]).round(2)} at 99, 99.9, 100 %"
    )


if __name__ == "__main__":
    with lean_libraries():
        main()
