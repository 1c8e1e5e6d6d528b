"""Ties the map's own frame to the GPS, and places from their telemetry the frames that match nothing."""

from itertools import accumulate

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.formats.photo import Fix, Photo
from aerloom.geometry.camera import Camera
from aerloom.geometry.earth import LocalFrame, PlacedFrame
from aerloom.geometry.robust import cauchy_weights, fit_similarity, sigma_of
from aerloom.geometry.rotations import from_rotation_vectors
from aerloom.livemap.keys import Key
from aerloom.livemap.telemetry_errors import Model, fit_errors
from aerloom.mosaicking.layout import LOOKING_DOWN
from aerloom.mosaicking.shots import Shot

FEWEST_FIXES, BEST_GPS_M = 3, 0.3
LEAST_LEVERAGE = 4  # the flight's radius over the GPS's error
MOST_SAMPLES = 200
SWERVE = 0.3  # radians


class Reckoning:
    def __init__(self) -> None:
        self.frame: PlacedFrame | None = None
        self.gps_sigma_m = 0.0
        self.is_learned = False
        """Whether the network corrected the telemetry when it was last needed."""
        self._origin: LocalFrame | None = None
        self._fixes: dict[Fix, complex] = {}
        self._model: Model | None = None
        self._mount, self._height = np.eye(3), 1.0  # the model gives turns from this one, and moves in heights

    def learn(self, keys: list[Key]) -> None:
        located = [key for key in keys if key.is_matched and key.shot.photo.fix]
        if len(located) < FEWEST_FIXES:
            return
        places, fixes = (
            np.array([key.camera.position[:2] for key in located]) @ [1, 1j],
            np.array([self._fix(key.shot.photo) for key in located]),
        )
        weights = None
        for _ in range(4):
            factor, shift = fit_similarity(places, fixes, weights)
            misses = abs(factor * places + shift - fixes)
            weights = cauchy_weights(misses, 3 * sigma_of(misses, 2) + 0.1)
        self.gps_sigma_m = sigma_of(misses, 2) + BEST_GPS_M
        if self._origin and abs(factor) * places.std() > LEAST_LEVERAGE * self.gps_sigma_m:
            self.frame, self._model = (
                PlacedFrame(self._origin.longitude, self._origin.latitude, factor, shift),
                None,
            )

    def places(self, keys: list[Key]) -> Array:
        """Return (n, 2) where the GPS puts some keys in the map's frame; NaN where it does not."""
        if not self.frame:
            return np.full((len(keys), 2), np.nan)
        fixes = np.array([self._fix(key.shot.photo) if key.shot.photo.fix else np.nan for key in keys], complex)
        return ((fixes - self.frame.shift) / self.frame.factor)[:, None].view(float)

    def camera(self, shot: Shot, keys: list[Key]) -> Camera | None:
        located = (
            [key for key in keys[-MOST_SAMPLES:] if key.shot.photo.fix] if self.frame and shot.photo.fix else []
        )
        is_matched = np.array([key.is_matched for key in located[1:]], bool)
        if not is_matched.any():
            return None
        attitudes, positions, features = self._stated([*(key.shot.photo for key in located), shot.photo])
        height = located[-1].placement.height_m
        if self._model is None:
            turns = attitudes[:-1].mT @ np.array([key.camera.attitude for key in located[1:]])
            self._mount, self._height = turns[is_matched][-1], height
            turns = np.array([cv2.Rodrigues(self._mount.T @ turn)[0].ravel() for turn in turns])
            moves = (np.array([key.camera.position for key in located[1:]]) - positions[:-1]) / height
            self._model, self.is_learned = fit_errors(
                features[:-1][is_matched], np.hstack([turns, moves])[is_matched]
            )
        error = self._model(features[-1])
        attitude = attitudes[-1] @ self._mount @ from_rotation_vectors(error[:3])
        return Camera(located[-1].camera.lens, attitude, positions[-1] + error[3:] * self._height)

    def _stated(self, photos: list[Photo]) -> tuple[Array, Array, Array]:
        """Return the attitudes and positions that the telemetry states from the second photo on, and how it flew."""
        assert self.frame
        places = (np.array(list(map(self._fix, photos))) - self.frame.shift) / self.frame.factor
        ups = np.array(
            [
                photo.above_takeoff_m if photo.above_takeoff_m is not None else photo.fix and photo.fix.altitude_m
                for photo in photos
            ],
            float,
        )
        steps = np.diff(places)
        # Without a compass, a camera mostly points along its course, but does not follow each small swerve.
        held = np.array(
            list(
                accumulate(
                    steps, lambda way, step: way + step if abs(np.angle(step * way.conjugate())) < SWERVE else step
                )
            )
        )
        along = from_rotation_vectors(np.outer(np.angle(held), [0, 0, 1])) @ LOOKING_DOWN
        to_map = self.frame.true_attitude(np.eye(3)).T
        tagged = [photo.attitude for photo in photos[1:] if photo.attitude is not None]
        attitudes = to_map @ np.array(tagged) if len(tagged) == len(along) else along
        courses, headings = steps / (abs(steps) + 1e-9), attitudes[:, 0, 0] + 1j * attitudes[:, 1, 0]
        features = np.column_stack([courses, headings, courses * headings.conj()]).view(float)
        positions = np.column_stack([places.real, places.imag, np.nan_to_num(ups) / self.frame.unit_m])
        return attitudes, positions[1:], features

    def _fix(self, photo: Photo) -> complex:
        assert photo.fix
        if photo.fix not in self._fixes:
            self._origin = self._origin or LocalFrame(photo.fix.longitude, photo.fix.latitude)
            self._fixes[photo.fix] = complex(
                *self._origin.from_degrees(np.array([photo.fix.longitude]), np.array([photo.fix.latitude]))[0]
            )
        return self._fixes[photo.fix]
