"""The mosaic's slots, and the methods that can fill each. The first of each is the default."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.geometry.mesh_warp import Warp
from aerloom.matching.attention import match_by_attention
from aerloom.matching.enhancers import clahe, dehaze, denoise, wallis
from aerloom.matching.estimators import magsac, prosac, ransac
from aerloom.matching.features import akaze, brisk, harris, hessian, kaze, orb, sift, surf
from aerloom.matching.features.learned import learned
from aerloom.matching.keypoints import Finder
from aerloom.matching.matches import Estimator, KeyMatcher, match_keypoints
from aerloom.mosaicking.blends.blend import Blender
from aerloom.mosaicking.blends.feather import feather
from aerloom.mosaicking.blends.learned import compose_overlaps
from aerloom.mosaicking.blends.multiband import blend_bands
from aerloom.mosaicking.blends.none import cut_hard
from aerloom.mosaicking.captures import VISIBLE
from aerloom.mosaicking.colours.gain import even_tones
from aerloom.mosaicking.colours.none import own_tones
from aerloom.mosaicking.colours.wallis import wallis_tones
from aerloom.mosaicking.networks import Networks
from aerloom.mosaicking.seams import dynamic, graph_cut, superpixel
from aerloom.mosaicking.seams.routing import Step
from aerloom.mosaicking.semantics import Semantics
from aerloom.mosaicking.warps import aanap, apap, elastic, homography, mesh, spherical, sphp
from aerloom.mosaicking.warps.block import Block
from aerloom.runtime.names import one_of

SURFACE, SPHERICAL, LEARNED, ATTENTION, NONE = "surface", "spherical", "learned", "attention", "none"

ENHANCERS: dict[str, Callable[[Array], Array] | None] = {
    "none": None,
    "denoise": denoise.denoise,
    "clahe": clahe.clahe,
    "wallis": wallis.wallis,
    "dehaze": dehaze.dehaze,
}
FEATURES = {
    "hessian": hessian.HESSIAN,
    "harris": harris.HARRIS,
    "sift": sift.SIFT,
    "orb": orb.ORB,
    "brisk": brisk.BRISK,
    "kaze": kaze.KAZE,
    "akaze": akaze.AKAZE,
    "surf": surf.SURF,
    LEARNED: learned(),
}
MATCHERS: dict[str, KeyMatcher] = {"ratio": match_keypoints, ATTENTION: match_by_attention}
ESTIMATORS = {"ransac": ransac.ransac, "magsac": magsac.magsac, "prosac": prosac.prosac}
WARPS: dict[str, Callable[[Block], Sequence[Warp]]] = {
    "homography": homography.fit_homographies,
    SPHERICAL: spherical.fit_rotations,
    "apap": apap.fit_apap,
    "sphp": sphp.fit_sphp,
    "aanap": aanap.fit_aanap,
    "elastic": elastic.fit_elastic,
    "mesh": mesh.fit_meshes,
    LEARNED: homography.fit_homographies,  # to the ties that the network gives
}
COLOURS = {"gain": even_tones, "wallis": wallis_tones, "none": own_tones}
SEAMS: dict[str, Sequence[Step]] = {
    "graph-cut": graph_cut.STEPS,
    "superpixel": superpixel.STEPS,
    "dynamic": dynamic.STEPS,
    "nearest": (),  # each cell keeps the photo that sees it most nearly from above
}
BLENDS: dict[str, Blender] = {
    "multiband": blend_bands,
    "feather": feather,
    "none": cut_hard,
    LEARNED: compose_overlaps,
}

SLOTS = {
    "segment": [NONE],  # or the path of any model
    "enhance": [*ENHANCERS],
    "features": [*FEATURES],
    "matcher": [*MATCHERS],
    "estimator": [*ESTIMATORS],
    "warp": [SURFACE, *WARPS],
    "colour": [*COLOURS],
    "seam": [*SEAMS],
    "blend": [*BLENDS],
}


# The slots, and the method in each, that a kind of model serves.
SERVED = {
    "features": {"features": LEARNED},
    "matcher": {"matcher": ATTENTION},
    "stitch": {"warp": LEARNED, "blend": LEARNED},
}


def name_in(slot: str, name: str | os.PathLike[str] | None) -> str:
    name = None if name is None else os.fspath(name)
    if slot == "segment" and name and name.lower() not in (NONE, "default"):
        return name
    return SLOTS[slot][0] if name is None or name.lower() == "default" else one_of(slot, name, SLOTS[slot])


@dataclass(frozen=True)
class Methods:
    """A name for each slot, in the order of the stages."""

    segment: str
    enhance: str
    features: str
    matcher: str
    estimator: str
    warp: str
    colour: str
    seam: str
    blend: str
    networks: Networks = field(hash=False)

    @classmethod
    def named_in(cls, options: Any, networks: Networks) -> Methods:
        """A model of the user's chooses its methods, unless one of its slots is named."""
        names = {slot: getattr(options, slot) for slot in SLOTS}
        for kind in networks.weights:
            if all(names[slot] is None for slot in SERVED[kind]):
                names |= SERVED[kind]
        return cls(**{slot: name_in(slot, name) for slot, name in names.items()}, networks=networks)

    @property
    def names(self) -> dict[str, str]:
        return {slot: getattr(self, slot) for slot in SLOTS}

    def up_to(self, slot: str) -> tuple[str, ...]:
        """Return the names that a stage's product depends on."""
        return tuple(self.names.values())[: list(SLOTS).index(slot) + 1]

    def only(self, *slots: str) -> Methods:
        """Return these with the defaults in all other slots, for work that does not depend on those."""
        names = DEFAULTS.names | {slot: getattr(self, slot) for slot in slots}
        weights = {
            kind: path.absolute() for kind, path in self.networks.weights.items() if SERVED[kind].keys() & slots
        }
        if is_segmented := names["segment"] != NONE:
            names["segment"] = str(Path(self.segment).absolute())
        return Methods(**names, networks=Networks(weights, self.networks.classes if is_segmented else {}))

    @property
    def identity(self) -> object:
        return self.segment != NONE and Path(self.segment), [*self.names.values()][1:], self.networks

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker loads the segmenter for itself."""
        return Methods, (*self.names.values(), self.networks)

    def uses(self, kind: str) -> bool:
        return bool(SERVED[kind].items() & self.names.items())

    @cached_property
    def semantics(self) -> Semantics | None:
        return None if self.segment == NONE else Semantics.load(Path(self.segment), self.networks.classes)

    @property
    def finder(self) -> Finder:
        own = self.features == LEARNED and learned(self.networks.weights.get("features"))
        return Finder(own or FEATURES[self.features], ENHANCERS[self.enhance])

    @property
    def match(self) -> KeyMatcher:
        return self._weighted(MATCHERS[self.matcher], "matcher", self.matcher == ATTENTION)

    @property
    def blender(self) -> Blender:
        return self._weighted(BLENDS[self.blend], "stitch", self.blend == LEARNED)

    @property
    def estimate(self) -> Estimator:
        return ESTIMATORS[self.estimator]

    def require_installed(self) -> None:
        FEATURES[self.features].require()
        _ = self.semantics
        if self.seam == "superpixel":
            superpixel.slic()

    def require_fit_for(self, sensor: str) -> None:
        if self.colour == "wallis" and sensor != VISIBLE:
            raise InputError(
                f"--colour wallis changes each photo's contrast, which would falsify a {sensor} map; use gain or none."
            )

    def _weighted(self, method: Callable[..., Any], kind: str, is_learned: bool) -> Any:
        return partial(method, weights=self.networks.weights.get(kind)) if is_learned else method


def require_used(combinations: Sequence[Methods]) -> None:
    """Refuse a network or a class that would have no effect."""
    networks = combinations[0].networks
    if networks.classes and not any(methods.semantics for methods in combinations):
        raise InputError(f"--{next(iter(networks.classes))} names classes of a segmenter; add --segment MODEL.")
    for kind, path in networks.weights.items():
        if not any(methods.uses(kind) for methods in combinations):
            served = " or ".join(f"--{slot} {name}" for slot, name in SERVED[kind].items())
            raise InputError(f"{path} is a {kind} model, which only {served} uses.")


DEFAULTS = Methods(**{slot: names[0] for slot, names in SLOTS.items()}, networks=Networks())
