"""Which photos share a lens, and how far the adjustment may move its terms from the tags."""

import numpy as np

from aerloom.arrays import Array
from aerloom.formats.photo import Photo
from aerloom.geometry.lens import TERMS, Lens

# Photos that all look down hardly tell the focal length from the height, so it is held tighter than its tag deserves.
_RADIAL = {"focal": 0.005, "k1": 0.1, "k2": 0.05, "k3": 0.02}
_DECENTRING = {"aspect": 0.002, "cx": 0.005, "cy": 0.005, "p1": 0.001, "p2": 0.001}
_SIGMAS = {
    "factory": {"focal": 0.002, "k1": 0.002, "k2": 0.002, "k3": 0.002},
    "tags": _RADIAL,
    "guess": _RADIAL | {"focal": 0.1},
}
_FIXED = 1e-8


def share_lenses(photos: list[Photo]) -> tuple[list[Lens], Array, Array, Array]:
    """Return the distinct lenses, each photo's, and their terms' sigmas with the decentring fixed and free."""
    keys = [
        f"{photo.camera} {photo.serial} {photo.width / photo.height:.2f} {photo.lens.focal:.3f} {photo.lens.k1:.4f}"
        for photo in photos
    ]
    _, firsts, lens_of = np.unique(keys, return_index=True, return_inverse=True)
    examples = [photos[index] for index in firsts]

    def sigmas(more: dict[str, float]) -> Array:
        table = np.array(
            [[(_SIGMAS[photo.lens_source] | more).get(term, _FIXED) for term in TERMS] for photo in examples]
        )
        table[:, 0] *= [photo.lens.focal for photo in examples]
        return table

    return [photo.lens for photo in examples], lens_of, sigmas({}), sigmas(_DECENTRING)
