"""Takes the target out of a video for a while, in four ways."""

import cv2
import numpy as np

KINDS = ("plain cover", "textured cover", "pan away", "cut away")
PAN_FRAMES = 8


def without_target(kind, frame, box, since, until):
    """Return a frame and its true box, `since` frames into an absence that lasts for `until` more."""
    height, width = frame.shape[:2]
    gone = np.full(4, np.nan)
    if np.isnan(box[0]):
        return frame, gone
    (left, top), (right, bottom) = (
        (box[:2] - 0.25 * box[2:]).clip(0).astype(int),
        (box[:2] + 1.25 * box[2:]).astype(int),
    )
    if kind == "pan away":
        # The view leaves over the nearer side and comes back; what the camera never filmed is black.
        progress = min(since + 1, until, PAN_FRAMES) / PAN_FRAMES
        shift = round(progress * (-right if left + right < width else width - left))
        moved = box + [shift, 0, 0, 0]
        inside = min(moved[0] + moved[2], width) - max(moved[0], 0)
        frame = cv2.warpAffine(
            frame, np.array([[1.0, 0, shift], [0, 1, 0]]), (width, height), flags=cv2.INTER_NEAREST
        )
        return frame, moved if inside > box[2] / 2 else gone
    parts = frame[:, :left], frame[:, right:], frame[:top], frame[bottom:]
    elsewhere = max(parts, key=np.size)
    if kind == "cut away":
        return cv2.resize(elsewhere, (width, height)), gone
    frame = frame.copy()
    cover = frame[top:bottom, left:right]
    if kind == "plain cover":
        cover[:] = cover.mean(axis=(0, 1))
    else:
        rows, columns = cover.shape[:2]
        middle = elsewhere[max(len(elsewhere) - rows, 0) // 2 :, max(elsewhere.shape[1] - columns, 0) // 2 :]
        cover[:] = cv2.resize(middle[:rows, :columns], (columns, rows))
    return frame, gone
