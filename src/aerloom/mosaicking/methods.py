"""The mosaic's slots, and the methods that can fill each. The first of each is the default."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.geometry.mesh_warp import Warp
from aerloom.matching.enhancers import clahe, dehaze, denoise, wallis
from aerloom.matching.estimators import magsac, prosac, ransac
from aerloom.matching.features import akaze, brisk, harris, hessian, kaze, orb, sift, surf
from aerloom.matching.keypoints import Finder
from aerloom.matching.matches import Estimator
from aerloom.mosaicking.blends.feather import feather
from aerloom.mosaicking.blends.multiband import blend_bands
from aerloom.mosaicking.blends.none import cut_hard
from aerloom.mosaicking.captures import VISIBLE
from aerloom.mosaicking.colours.gain import even_tones
from aerloom.mosaicking.colours.none import own_tones
from aerloom.mosaicking.colours.wallis import wallis_tones
from aerloom.mosaicking.seams import dynamic, graph_cut, nearest, superpixel
from aerloom.mosaicking.warps import aanap, apap, elastic, homography, mesh, spherical, sphp
from aerloom.mosaicking.warps.block import Block
from aerloom.runtime.names import one_of

SURFACE, SPHERICAL = "surface", "spherical"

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
}
ESTIMATORS = {"ransac": ransac.ransac, "magsac": magsac.magsac, "prosac": prosac.prosac}
WARPS: dict[str, Callable[[Block], Sequence[Warp]]] = {
    "homography": homography.fit_homographies,
    SPHERICAL: spherical.fit_rotations,
    "apap": apap.fit_apap,
    "sphp": sphp.fit_sphp,
    "aanap": aanap.fit_aanap,
    "elastic": elastic.fit_elastic,
    "mesh": mesh.fit_meshes,
}
COLOURS = {"gain": even_tones, "wallis": wallis_tones, "none": own_tones}
SEAMS = {
    "graph-cut": graph_cut.route_by_graph_cuts,
    "superpixel": superpixel.route_by_superpixels,
    "dynamic": dynamic.route_by_paths,
    "nearest": nearest.keep_nearest,
}
BLENDS = {"multiband": blend_bands, "feather": feather, "none": cut_hard}

SLOTS = {
    "enhance": [*ENHANCERS],
    "features": [*FEATURES],
    "estimator": [*ESTIMATORS],
    "warp": [SURFACE, *WARPS],
    "colour": [*COLOURS],
    "seam": [*SEAMS],
    "blend": [*BLENDS],
}


def name_in(slot: str, name: str | None) -> str:
    return SLOTS[slot][0] if name is None or name.lower() == "default" else one_of(slot, name, SLOTS[slot])


@dataclass(frozen=True)
class Methods:
    """A name for each slot, in the order of the stages."""

    enhance: str
    features: str
    estimator: str
    warp: str
    colour: str
    seam: str
    blend: str

    @classmethod
    def named_in(cls, options: Any) -> "Methods":
        return cls(*(name_in(slot, getattr(options, slot)) for slot in SLOTS))

    @property
    def finder(self) -> Finder:
        return Finder(FEATURES[self.features], ENHANCERS[self.enhance])

    @property
    def estimate(self) -> Estimator:
        return ESTIMATORS[self.estimator]

    def require_installed(self) -> None:
        FEATURES[self.features].require()
        if self.seam == "superpixel":
            superpixel.slic()

    def require_fit_for(self, sensor: str) -> None:
        if self.colour == "wallis" and sensor != VISIBLE:
            raise InputError(
                f"--colour wallis changes each photo's contrast, which would falsify a {sensor} map; use gain or none."
            )


DEFAULTS = Methods(*(names[0] for names in SLOTS.values()))
