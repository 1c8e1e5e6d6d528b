"""Videos of a drawn target over made-up ground, with its true box."""

from functools import cache

import cv2
import numpy as np

WIDTH, HEIGHT = 400, 300


@cache
def backdrop(seed=0):
    random = np.random.default_rng(seed)
    layers = [
        cv2.resize(random.normal(0, spread, (HEIGHT // size, WIDTH // size, 3)), (WIDTH, HEIGHT), interpolation=2)
        for size, spread in ((50, 14), (10, 9), (3, 5))
    ]
    return (sum(layers) + [110, 125, 100]).clip(0, 255).astype(np.uint8)


@cache
def emblem():
    picture = np.full((96, 96, 3), (200, 60, 50), np.uint8)
    cv2.circle(picture, (34, 36), 22, (240, 240, 230), -1)
    cv2.rectangle(picture, (52, 56), (88, 84), (30, 30, 60), -1)
    cv2.line(picture, (8, 88), (88, 8), (250, 220, 60), 7)
    return picture


def shot(x=None, y=None, side=48):
    """Return a frame with the target's corner at x, y, or without the target, and its box."""
    frame = backdrop().copy()
    if x is None:
        return frame, None
    x, y, side = round(x), round(y), round(side)
    frame[y : y + side, x : x + side] = cv2.resize(emblem(), (side, side), interpolation=cv2.INTER_AREA)
    return frame, (x, y, side, side)


def stroll(count=30, side=48):
    return [shot(60 + 3 * step, 80 + 25 * np.sin(step / 6), side) for step in range(count)]


def save(path, shots, codec="mp4v"):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 25, (WIDTH, HEIGHT))
    for frame, _ in shots:
        writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    writer.release()
    return path
