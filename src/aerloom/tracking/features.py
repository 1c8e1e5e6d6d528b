"""Histograms of oriented gradients (Dalal and Triggs 2005, normalised after Felzenszwalb 2010) and colour, by cell."""

import numpy as np

from aerloom.arrays import Array
from aerloom.runtime.compiling import compiled

CELL_PX = 4
COLOUR_BINS = 4096
DIRECTIONS = 6
HOG_CHANNELS = 2 * DIRECTIONS
CHANNELS = HOG_CHANNELS + 4
NOISE, FAINT = 0.04, 0.1  # gradients below these, absolutely and of the patch's mean energy, are not amplified
CLIP, VIVID_LEVELS = 0.45, 20.0
SIGNED, GREY, CHROMA, LIKENESS = 0.55, 0.45, 0.4, 0.9  # the other channels' weights beside the unsigned gradients

_AXES = np.array([np.cos(np.arange(6) * np.pi / 6), np.sin(np.arange(6) * np.pi / 6)], np.float32).T.copy()
_TENT = np.array([1, 3, 5, 7, 7, 5, 3, 1], np.float32) / 32
_NO_LIKENESS = np.zeros(COLOUR_BINS, np.float32)
f32 = np.float32


def describe(patch: Array, likeness: Array | None = None) -> Array:
    """Return (CHANNELS, rows, columns) for an RGB patch, given a table of how typical each colour is of the target."""
    cells = _pooled(patch, _NO_LIKENESS if likeness is None else likeness)
    _normalise(cells)
    return cells


@compiled
def colour_bin(red: int, green: int, blue: int) -> int:
    return (red >> 4) << 8 | (green >> 4) << 4 | blue >> 4


@compiled
def _pooled(patch: Array, likeness: Array) -> Array:
    """Every inner loop runs along a row of one channel, so that it compiles to vector instructions."""
    height, width = patch.shape[:2]
    rows, columns = height // CELL_PX, width // CELL_PX
    cells = np.empty((CHANNELS, rows, columns), f32)
    planes = np.empty((3, 3, width + 2), f32)  # the last three rows
    sums = np.zeros((2, CHANNELS, width + 4), f32)  # the two rows of cells that a row of pixels counts for
    values = np.empty((CHANNELS, width), f32)
    dx, dy, least = np.empty(width, f32), np.empty(width, f32), np.empty(width, f32)
    _split(patch[0].ravel(), planes[0])
    planes[2] = planes[0]
    for y in range(height):
        above, here, below = planes[(y + 2) % 3], planes[y % 3], planes[(y + 1) % 3]
        _split(patch[min(y + 1, height - 1)].ravel(), below)
        least[:] = -1
        for band in range(3):  # the band with the strongest gradient speaks for the pixel
            up, middle, down = above[band], here[band], below[band]
            for x in range(width):
                across, along = middle[x + 2] - middle[x], down[x + 1] - up[x + 1]
                energy = across * across + along * along
                stronger = energy > least[x]
                dx[x] = across if stronger else dx[x]
                dy[x] = along if stronger else dy[x]
                least[x] = energy if stronger else least[x]
        for x in range(width):
            least[x] = np.sqrt(least[x]) * _AXES[1, 0]
        for direction in range(DIRECTIONS):
            cos, sin = _AXES[direction]
            plain, signed = values[direction], values[DIRECTIONS + direction]
            for x in range(width):
                along = dx[x] * cos + dy[x] * sin
                share = max(abs(along) - least[x], f32(0))
                plain[x] = share
                signed[x] = share if along > 0 else -share
        for band in range(3):
            colour, middle = values[HOG_CHANNELS + band], here[band]
            for x in range(width):
                colour[x] = middle[x + 1]
        like, pixels = values[CHANNELS - 1], patch[y].ravel()
        for x in range(width):
            like[x] = likeness[np.uint32(colour_bin(pixels[3 * x], pixels[3 * x + 1], pixels[3 * x + 2]))]

        row, phase = divmod(y + 2, CELL_PX)
        rising, falling = _TENT[phase], _TENT[CELL_PX + phase]
        if y < 2:
            rising += _TENT[y]  # in place of the rows above the patch
        if y >= height - 2:
            falling += _TENT[CELL_PX + phase + 2]
        for channel in range(CHANNELS):
            lower, upper, value = sums[row % 2, channel], sums[1 - row % 2, channel], values[channel]
            for x in range(width):
                lower[x + 2] += rising * value[x]
                upper[x + 2] += falling * value[x]
        if phase == CELL_PX - 1 or y == height - 1:
            for channel in range(CHANNELS):
                done = sums[1 - row % 2, channel]
                done[0] = done[1] = done[2]
                done[width + 2] = done[width + 3] = done[width + 1]
                pooled = cells[channel, max(row - 1, 0)]
                for column in range(columns):
                    total = f32(0)
                    for offset in range(2 * CELL_PX):
                        total += _TENT[offset] * done[CELL_PX * column + offset]
                    pooled[column] = total
                done[:] = 0
    return cells


@compiled
def _split(pixels: Array, planes: Array) -> None:
    width = len(pixels) // 3
    red, green, blue = planes[0], planes[1], planes[2]
    for x in range(width):
        red[x + 1], green[x + 1], blue[x + 1] = pixels[3 * x], pixels[3 * x + 1], pixels[3 * x + 2]
    for band in range(3):
        planes[band, 0], planes[band, width + 1] = planes[band, 1], planes[band, width]


@compiled
def _normalise(cells: Array) -> None:
    rows, columns = cells.shape[1:]
    count = rows * columns
    flat = cells.reshape(CHANNELS, count)
    energy = np.zeros(count, f32)
    for direction in range(DIRECTIONS):
        plain = flat[direction]
        for cell in range(count):
            energy[cell] += plain[cell] * plain[cell]
    floor = f32(FAINT * energy.mean() + NOISE**2)
    grid, gain = energy.reshape(rows, columns), np.empty(count, f32)
    across = np.empty(columns + 2, f32)
    for row in range(rows):
        up, middle, down = grid[max(row - 1, 0)], grid[row], grid[min(row + 1, rows - 1)]
        for column in range(columns):
            across[column + 1] = up[column] + f32(2) * middle[column] + down[column]
        across[0], across[columns + 1] = across[1], across[columns]
        out = gain[row * columns :]
        for column in range(columns):
            around = across[column] + f32(2) * across[column + 1] + across[column + 2]
            out[column] = f32(1) / np.sqrt(around / f32(16) + floor)
    clip, signed = f32(CLIP), f32(SIGNED)
    for direction in range(DIRECTIONS):
        plain, sided = flat[direction], flat[DIRECTIONS + direction]
        for cell in range(count):
            scale = min(gain[cell], clip / (plain[cell] + f32(1e-6)))
            plain[cell] *= scale
            sided[cell] *= scale * signed
    red, green, blue = flat[HOG_CHANNELS], flat[HOG_CHANNELS + 1], flat[HOG_CHANNELS + 2]
    for cell in range(count):
        r, g, b = red[cell], green[cell], blue[cell]
        red[cell], green[cell], blue[cell] = (r + g + b) / f32(3), r - g, (r + g) / f32(2) - b
    for channel in range(CHANNELS):
        values = flat[channel]
        mean = values.sum() / f32(count)
        for cell in range(count):
            values[cell] -= mean
    spread = f32(0)
    for cell in range(count):
        spread += red[cell] * red[cell]
    spread = np.sqrt(spread / f32(count)) * f32(1.5) + f32(2)
    grey, chroma, like, vivid, last = f32(GREY), f32(CHROMA), f32(LIKENESS), f32(VIVID_LEVELS), flat[CHANNELS - 1]
    for cell in range(count):
        red[cell] *= grey / np.sqrt(red[cell] * red[cell] + spread * spread)
        scale = chroma / np.sqrt(green[cell] * green[cell] + blue[cell] * blue[cell] + vivid * vivid)
        green[cell] *= scale
        blue[cell] *= scale
        last[cell] *= like
