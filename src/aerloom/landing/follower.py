"""Finds a pad in a video, stays on that one, and measures it in every frame that shows its edges."""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.landing import artwork
from aerloom.landing.blobs import Scope
from aerloom.landing.bridge import Bridge
from aerloom.landing.finders import SURE_SUPPORT, Finder, Found, sizes_apart
from aerloom.landing.fitting import Fit, best_of, fitted
from aerloom.landing.ground_motion import ground_motion
from aerloom.landing.look import Look
from aerloom.landing.pads import KEPT_PADS, Pad, pad_named
from aerloom.landing.view import View, similarity
from aerloom.landing.whereabouts import Whereabouts

CHECK_EVERY, SPEED_EVERY, MOST_REFUTED = 25, 20, 2
LEAST_SUPPORT, FRESH_S = 0.45, 0.2  # a pad that was measured this lately needs no more of its edges
TRACKED_S, REMEMBERED_S = 1.5, 10.0
THOROUGH_EVERY, FOUND_FROM_PX = 6, {True: 36, False: 100}  # the second by whether the pad is of our own printing
RELEARN_ZOOM, LARGEST_LOOK_PX = 1.3, 640
MOST_WEAK_ZOOM, SUDDEN_LOSS = 0.05, 0.15  # from one frame to the next, of size and of support
PLAIN_PX = 40  # from this size on, the classifier must recognise a pad that is whole in view


class Sight(NamedTuple):
    homography: Array
    fit: Fit | None  # None while only the tracker has the pad
    confidence: float


class Follower:
    def __init__(self, pad: Pad) -> None:
        self.pad, self.finder, self.look = pad, Finder(pad), pad.look
        self._whereabouts: Whereabouts | None = None
        self._motion, self._bridge = np.eye(3), Bridge()
        self._measured_s, self._count, self._refuted = -np.inf, 0, 0
        self._known_px = 0.0  # the largest size at which the look is known to be right
        self._before: View
        self._before_s, self._support = 0.0, 1.0

    def step(self, view: View, time_s: float) -> Sight | None:
        unseen_s, step_s = time_s - self._measured_s, max(time_s - self._before_s, 1e-3)
        if unseen_s > REMEMBERED_S:
            self._whereabouts, self._bridge, self._known_px = None, Bridge(), 0.0
        self._count += 1
        fit = tracked = last = None
        if self._whereabouts:
            last = self._whereabouts.expected
            fit, tracked = self._followed(view, self._whereabouts, unseen_s, step_s)
        is_doubted = fit is None or fit.support < min(SURE_SUPPORT, self._support - SUDDEN_LOSS)
        if is_doubted or self._count % CHECK_EVERY == 0:
            fit = self._checked(view, fit, unseen_s)
        if fit:
            if last is not None and self._measured_s == self._before_s:
                self._note_motion(view, last, fit.homography, step_s)
            self._see(fit)
            self._measured_s, self._support = time_s, fit.support
            self._bridge.teach(view, fit.homography)
        self._before, self._before_s = view, time_s
        return Sight(fit.homography, fit, fit.support) if fit else tracked

    def _note_motion(self, view: View, before: Array, now: Array, step_s: float) -> None:
        assert self._whereabouts
        self._motion = _similarity_between(before, now)
        if self._count % SPEED_EVERY == 0 and (ground := ground_motion(self._before, view)) is not None:
            self._whereabouts.note_speed(ground @ before, now, step_s)

    def _see(self, fit: Fit) -> Whereabouts:
        self._whereabouts = self._whereabouts or Whereabouts(fit.homography)
        self._whereabouts.see(fit.homography)
        return self._whereabouts

    def _followed(
        self, view: View, whereabouts: Whereabouts, unseen_s: float, step_s: float
    ) -> tuple[Fit | None, Sight | None]:
        """Try the pad's own motion in the picture, then the ground's, then the tracker's."""
        is_fresh, last_px = unseen_s < FRESH_S and self._refuted < MOST_REFUTED, view.size_px(whereabouts.expected)

        def tried(guess: Array) -> Fit | None:
            """Half of the edges can also be met at a wrong size, with the ring on the sheet's border."""
            fit = fitted(view, self.look, guess)
            is_in_step = fit and is_fresh and abs(view.size_px(fit.homography) / last_px - 1) < MOST_WEAK_ZOOM
            return _at_least(fit, LEAST_SUPPORT if is_in_step else SURE_SUPPORT)

        fits = [tried(self._motion @ whereabouts.expected)]
        if fits[0] and fits[0].support >= min(SURE_SUPPORT, self._support - 0.05):
            return fits[0], None
        self._motion, tracked = np.eye(3), None
        whereabouts.carry(ground_motion(self._before, view), step_s)
        fits.append(tried(whereabouts.expected))
        rough = self._bridge.follow(view) if not any(fits) and unseen_s < TRACKED_S else None
        if rough and whereabouts.is_ours(rough[0], unseen_s):
            tracked = Sight(rough[0], None, rough[1])
            fits.append(tried(rough[0]))
        return best_of(fits), tracked

    def _checked(self, view: View, fit: Fit | None, unseen_s: float) -> Fit | None:
        """Search the whole frame, and let what the classifier confirms correct the track."""
        pads, whereabouts = (
            self.finder.find(view, self._scope(view, fit)),
            self._see(fit) if fit else self._whereabouts,
        )
        ours = [
            pad for pad in pads if not whereabouts or whereabouts.is_ours(pad.homography, 0 if fit else unseen_s)
        ]
        expected = whereabouts.expected if whereabouts else np.eye(3)  # at first, the one nearest the camera's axis
        if found := min(ours, key=lambda pad: sizes_apart(expected, pad.homography), default=None):
            fit, self._refuted = self._corrected(view, fit, found), 0
        elif fit:
            fit = self._unless_refuted(view, fit)
        if fit and found:
            self._learn(fit, found)
        whereabouts = self._see(fit) if fit else whereabouts
        if whereabouts and whereabouts.is_placed and (fit or unseen_s < FRESH_S):
            whereabouts.note_others([pad.homography for pad in pads if pad is not found])
        return fit

    def _scope(self, view: View, fit: Fit | None) -> Scope:
        """The finest level takes most of the time. Pads of a known size may not need it; else the marks take turns."""
        is_ours = self.look is self.pad.look and self.pad.kind != "picture"
        known = fit.homography if fit else self._whereabouts and self._whereabouts.expected
        if isinstance(known, np.ndarray) and (fit or self._count % THOROUGH_EVERY > 1):
            level = int(math.log2(max(min(view.size_px(known), view.height / 2) / FOUND_FROM_PX[is_ours], 1)))
            return Scope(level, (False,) if is_ours and self.pad.kind == "letter" else (False, True))
        return Scope(0, (self._count % 2 == 0,)) if self._count > 1 else Scope()

    def _corrected(self, view: View, fit: Fit | None, found: Found) -> Fit | None:
        size_px = view.size_px(found.homography)
        if found.fit:
            # A symmetric pad may have been found half a turn round, so a track that agrees is kept.
            is_agreed = fit and self.look is self.pad.look and fit.support > found.fit.support - 0.1
            self.look, self._known_px = self.pad.look, max(size_px, self._known_px * (self.look is self.pad.look))
            return fit if is_agreed else found.fit
        if not fit and self._whereabouts:
            fit = self._regained(view, found)
        # An H of other proportions is its own model, traced anew as it shows more. That is done through the track,
        # so the aim point stays.
        homography = fit.homography if fit else found.homography
        shows_more = size_px > RELEARN_ZOOM * self._known_px and self._known_px < LARGEST_LOOK_PX
        is_outdated = shows_more or (not fit and self.look is not self.pad.look)
        if not (is_outdated and view.holds(view.to_pixels(homography, self.pad.outline)).all()):
            return fit
        self.look, self._known_px = _traced(view, homography, self.pad.outline), size_px
        return fit or _at_least(fitted(view, self.look, homography), SURE_SUPPORT)

    def _regained(self, view: View, found: Found) -> Fit | None:
        fits = (fitted(view, self.look, found.homography @ similarity(angle=angle)) for angle in (0, np.pi))
        return _at_least(best_of(fits), LEAST_SUPPORT)

    def _unless_refuted(self, view: View, fit: Fit) -> Fit | None:
        """Part of a pad may be hidden for long. A whole view that the classifier turns down again is no pad."""
        is_plain = view.size_px(fit.homography) > PLAIN_PX and fit.support < SURE_SUPPORT
        if is_plain and any(sizes_apart(fit.homography, other) < 0.1 for other, _ in self.finder.rejected):
            self._refuted += 1
        return fit if self._refuted < MOST_REFUTED or fit.support >= SURE_SUPPORT else None

    def _learn(self, fit: Fit, found: Found) -> None:
        if found.features is not None and fit.support >= SURE_SUPPORT:
            self.finder.classifier.learn(found.features, is_mark=True)
            for homography, features in self.finder.rejected:
                if sizes_apart(fit.homography, homography) > 1:
                    self.finder.classifier.learn(features, is_mark=False)


@lru_cache(KEPT_PADS)
def warm_up(pad: Pad) -> None:
    """Load or compile every pixel loop now, since that takes seconds and must not happen in flight."""
    shown = np.pad(cv2.resize(pad.draw(512), (128, 128), interpolation=cv2.INTER_AREA), 56, "edge")
    follower = Follower(pad)
    for step, picture in enumerate([shown] * 14 + [np.full_like(shown, 128)] * 3):
        follower.step(View(cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)), step / 30)
    Finder(pad_named("h")).find(View(cv2.cvtColor(shown, cv2.COLOR_GRAY2RGB)))


def _at_least(fit: Fit | None, support: float) -> Fit | None:
    return fit if fit and fit.support >= support else None


def _similarity_between(before: Array, now: Array) -> Array:
    """Only this part of the motion is carried forward; the rest is mostly noise."""
    (was, was_axis), (place, axis) = (
        (complex(*h[:2, 2]) / h[2, 2], (complex(h[0, 0] + h[1, 1], h[1, 0] - h[0, 1])) / h[2, 2])
        for h in (before, now)
    )
    turn = axis / was_axis
    shift = place - turn * was
    return similarity(abs(turn), float(np.angle(turn)), shift.real, shift.imag)


def _traced(view: View, homography: Array, outline: Array) -> Look:
    size_px = view.size_px(homography)
    axis = artwork.places(round(min(size_px, LARGEST_LOOK_PX) * artwork.SHEET))
    pixels = view.to_pixels(homography, np.dstack(np.meshgrid(axis, axis)))
    return Look(view.sample(pixels, size_px * float(axis[1] - axis[0])), outline)
