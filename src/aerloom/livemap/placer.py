"""Places each key frame against those that it overlaps in the map so far."""

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.camera import Camera
from aerloom.geometry.lens import Lens
from aerloom.geometry.rotations import tilt_deg
from aerloom.geometry.surface import Surface
from aerloom.livemap.keys import Key
from aerloom.livemap.reckoning import Reckoning
from aerloom.livemap.refining import LEARNING_KEYS, refine, start_over
from aerloom.matching.keypoints import Keypoints
from aerloom.matching.matches import match_keypoints
from aerloom.mosaicking.layout import LOOKING_DOWN, NOMINAL_HEIGHT
from aerloom.mosaicking.links import Link, try_link
from aerloom.mosaicking.placement import FARTHEST
from aerloom.mosaicking.shots import Shot
from aerloom.mosaicking.verdict import MOST_TILT_DEG, too_oblique
from aerloom.runtime.workers import Workers

STARTING_KEYS = 4
REFINE_EVERY, RECENT_KEYS = 3, 8
OLDER_NEIGHBOURS, REACH = 2, 0.75  # the latter in footprints
SOUGHT, POOLED_KEYPOINTS = 4, 150
FIT, LINK_FIT = 0.02, 0.06  # radians
LOST = "matches nothing in the map so far"


class Placer:
    def __init__(self, workers: Workers) -> None:
        self.keys: list[Key] = []
        self.reckoning, self._workers = Reckoning(), workers
        self._middles = np.empty((0, 2))
        self._final = 0  # the keys before this one no longer move

    def place(self, shot: Shot) -> Key | str:
        """Return the new key, or why there is none."""
        tilt, earlier = (_tagged_tilt(at) for at in (shot, self.keys[-1].shot if self.keys else None))
        # Some firmware writes a level camera into every photo, so the tag alone decides only where it changes.
        if tilt > MOST_TILT_DEG and self.keys and earlier <= MOST_TILT_DEG:
            return too_oblique(tilt)
        found = self._locate(shot) if self.keys else None
        if found is None and len(self.keys) < STARTING_KEYS:
            # The first frames may show the take-off, and then nothing will ever match them.
            return self._start(shot) if len(shot.keypoints.points) > 50 else LOST
        camera, links = found or (self.reckoning.camera(shot, self.keys), [])
        if camera is None:
            return LOST
        if (tilt := float(tilt_deg(camera.attitude))) > MOST_TILT_DEG:
            return too_oblique(tilt)
        key = Key(
            len(self.keys), shot, camera, self.keys[links[0].photos[0] if links else -1].surface, bool(links), links
        )
        self.keys.append(key)
        if len(self.keys) <= STARTING_KEYS and (tilt := start_over(self.keys)) > MOST_TILT_DEG:
            self.keys.clear()
            return too_oblique(tilt)
        self._note([key] if len(self.keys) > STARTING_KEYS else self.keys)
        return key

    def refine(self) -> list[Key]:
        """Adjust the recent keys if that is due, and return those whose place has become final."""
        count = len(self.keys)
        if count <= STARTING_KEYS or count % REFINE_EVERY:
            return []
        refine(self.keys, self._final, self.reckoning, self._workers)
        self._note(self.keys[self._final :])
        self.reckoning.learn(self.keys)
        first, self._final = self._final, 0 if count < LEARNING_KEYS else count - RECENT_KEYS + REFINE_EVERY
        for key in self.keys[first : self._final]:
            key.links = []
        return self.keys[first : self._final]

    def _start(self, shot: Shot) -> Key:
        camera = Camera(shot.photo.lens, LOOKING_DOWN, np.array([0, 0, NOMINAL_HEIGHT]))
        self.keys[:] = [Key(0, shot, camera, Surface.level(), True)]
        self._note(self.keys)
        return self.keys[0]

    def _note(self, keys: list[Key]) -> None:
        self._middles = np.resize(self._middles, (len(self.keys), 2))
        for key in keys:
            self._middles[key.number] = _middle(key.camera, key.surface)

    def _locate(self, shot: Shot) -> tuple[Camera, list[Link]] | None:
        last, lens = self.keys[-1], shot.photo.lens
        # The same camera keeps the lens that was learned for it.
        lens = next((key.camera.lens for key in self.keys[::-1] if key.shot.photo.lens == lens), lens)

        def linked(numbers: list[int], is_expected: bool) -> list[Link]:
            links = (
                try_link(
                    (key.number, len(self.keys)), [key.shot.keypoints, shot.keypoints], [key.camera.lens, lens]
                )
                for key in map(self.keys.__getitem__, numbers)
            )
            return [link for link in links if link and (is_expected or link.is_beyond_chance)]

        links = linked([last.number], False)
        if not links and (guess := self.reckoning.camera(shot, self.keys)):
            links = linked(self._around(_middle(guess, last.surface), last, SOUGHT), False)
        links = links or linked(self._likeliest(shot.keypoints), False)
        if not links or not (found := self._resect(lens, links)):
            return None
        near = self._around(_middle(found[0], last.surface), last, OLDER_NEIGHBOURS)
        tried = {link.photos[0] for link in links} | {last.number}
        more = [number for number in dict.fromkeys([max(last.number - 1, 0), *near]) if number not in tried]
        return self._resect(lens, links + linked(more, True)) or found

    def _around(self, middle: Array, like: Key, count: int) -> list[int]:
        """Return the nearest key of each of `count` earlier passes."""
        distances = np.hypot(*(self._middles[: max(len(self.keys) - STARTING_KEYS, 0)] - middle).T)
        # Where the drone has only just been, the distance grows with the age. A pass is a dip in it.
        is_dip = (np.diff(distances, prepend=np.inf) < 0) & (np.diff(distances, append=-np.inf) >= 0)
        dips = np.flatnonzero(is_dip & (distances < REACH * like.placement.footprint_m))
        nearest = dips[np.argsort(distances[dips])][:count].tolist()
        return nearest + [number - 2 for number in nearest if number > 1][: count - len(nearest)]

    def _likeliest(self, keypoints: Keypoints) -> list[int]:
        own = [key.shot.keypoints for key in self.keys]
        pooled = Keypoints(
            *(
                np.concatenate([getattr(at, part)[:POOLED_KEYPOINTS] for at in own])
                for part in ("points", "descriptors", "dark")
            )
        )
        owners = np.arange(len(own)).repeat([min(len(at.dark), POOLED_KEYPOINTS) for at in own])
        first = Keypoints(
            *(part[: 2 * POOLED_KEYPOINTS] for part in (keypoints.points, keypoints.descriptors, keypoints.dark))
        )
        votes = np.bincount(owners[match_keypoints(first, pooled, 0.95)[:, 1]], minlength=len(own))
        return [number for number in np.argsort(-votes, kind="stable")[:SOUGHT].tolist() if votes[number]]

    def _resect(self, lens: Lens, links: list[Link]) -> tuple[Camera, list[Link]] | None:
        """Return the camera that sees the linked keys' ground where its matches say, and the links that agree."""
        grounds, rays = [], []
        for link in links:
            key, own = self.keys[link.photos[0]], link.pairings.get()
            points = own.points[own.on_ground]
            points = points[:: len(points) // 60 + 1]
            places = key.surface.under(key.camera, points[:, 0], FARTHEST)
            grounds.append(np.column_stack([places, key.surface.at(*places.T)]))
            rays.append(lens.to_rays(points[:, 1]).astype(float))
        ground, seen, origin = np.concatenate(grounds), np.concatenate(rays), grounds[0].mean(axis=0)
        kept = np.ones(len(seen), bool)
        for _ in range(2):
            is_found, turn, shift = cv2.solvePnP(
                ground[kept] - origin, seen[kept], np.eye(3), None, flags=cv2.SOLVEPNP_SQPNP
            )
            if not is_found:
                return None
            attitude = cv2.Rodrigues(turn)[0].T
            position = origin - attitude @ shift.ravel()
            offsets = (ground - position) @ attitude
            misses = np.hypot(*(offsets[:, :2] / np.maximum(offsets[:, 2:], 1e-6) - seen).T)
            kept = misses <= max(FIT, np.median(misses))
        parts = np.split(misses, np.cumsum([len(part) for part in rays])[:-1])
        agreeing = [link for link, part in zip(links, parts, strict=True) if np.median(part) < LINK_FIT]
        return (Camera(lens, attitude, position), agreeing) if agreeing and position[2] > origin[2] else None


def _middle(camera: Camera, surface: Surface) -> Array:
    return surface.under(camera, np.zeros((1, 2)), FARTHEST)[0]


def _tagged_tilt(shot: Shot | None) -> float:
    return 0.0 if shot is None or shot.photo.attitude is None else float(tilt_deg(shot.photo.attitude))
