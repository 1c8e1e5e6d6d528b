"""register_peers.py SCORER PAIRS.jsonl sift|simpleitk: runs the scorer with a peer in Aerloom's place."""

import runpy
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import SimpleITK as sitk


class NoAnswer(Exception):
    pass


def sift(reference, moving):
    (ours, our_descriptors), (theirs, their_descriptors) = (
        cv2.SIFT.create().detectAndCompute(image, None) for image in (reference, moving)
    )
    if min(len(ours), len(theirs)) < 4:
        raise NoAnswer
    candidates = cv2.BFMatcher().knnMatch(their_descriptors, our_descriptors, 2)
    matches = [
        (theirs[best.queryIdx].pt, ours[best.trainIdx].pt)
        for best, other in candidates
        if best.distance < 0.8 * other.distance
    ]
    matrix = cv2.estimateAffine2D(*np.float32(matches).transpose(1, 0, 2).copy())[0] if len(matches) >= 4 else None
    if matrix is None:
        raise NoAnswer
    return lambda points: points @ matrix[:, :2].T + matrix[:, 2]


def simpleitk(reference, moving):
    fixed, floating = (sitk.GetImageFromArray(image.astype(np.float32)) for image in (reference, moving))
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(0.2, 1)
    method.SetOptimizerAsRegularStepGradientDescent(2, 1e-3, 100)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetShrinkFactorsPerLevel([4, 2, 1])
    method.SetSmoothingSigmasPerLevel([2, 1, 0])
    centred = sitk.CenteredTransformInitializerFilter.GEOMETRY
    method.SetInitialTransform(
        sitk.CenteredTransformInitializer(fixed, floating, sitk.Similarity2DTransform(), centred)
    )
    try:
        inverse = method.Execute(fixed, floating).GetInverse()
    except RuntimeError as error:
        raise NoAnswer from error
    return lambda points: np.array([inverse.TransformPoint(point) for point in points.tolist()])


def register(*paths):
    return SimpleNamespace(to_reference=peer(*(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths)))


peer = {"sift": sift, "simpleitk": simpleitk}[sys.argv.pop()]
sys.modules["aerloom"] = SimpleNamespace(register=register, AlignmentError=NoAnswer)
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
