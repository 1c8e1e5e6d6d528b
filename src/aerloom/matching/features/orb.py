"""ORB (Rublee et al. 2011): FAST corners on a pyramid, with turned binary tests."""

import cv2

from aerloom.matching.features.opencv import detector_of, signs_of_bits

# ORB keeps only the strongest corners, which crowd on a few objects, so it is asked for still more.
ORB = detector_of(lambda count: cv2.ORB.create(2 * count, fastThreshold=7), signs_of_bits)
