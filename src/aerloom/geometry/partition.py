"""Splits scattered things into compact groups of about one size."""

import numpy as np

from aerloom.arrays import Array


def compact_groups(places: Array, most: int) -> list[Array]:
    """Return the sorted numbers of up to `most` of the (n, 2) places each. Neighbours mostly follow each other."""

    def split(members: Array, count: int) -> list[Array]:
        if count == 1:
            return [np.sort(members)]
        own = places[members]
        members = members[np.argsort(own[:, np.ptp(own, axis=0).argmax()], kind="stable")]
        middle = len(members) * (count // 2) // count
        return split(members[:middle], count // 2) + split(members[middle:], count - count // 2)

    return split(np.arange(len(places)), -(-len(places) // most))
