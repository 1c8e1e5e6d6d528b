import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aerloom.geometry.lens import Lens, project_rays, projection_slopes

WIDE = Lens.for_size(
    4000, 3000, 0.67, aspect=-0.002, cx=0.004, cy=-0.007, k1=-0.27, k2=0.11, k3=-0.03, p1=1e-3, p2=-5e-4
)
RAYS = np.random.default_rng(0).uniform(-0.6, 0.6, (2, 50))


def test_terms_mean_what_they_mean_in_opencv():
    matrix = np.array([[WIDE.focal, 0, WIDE.cx], [0, WIDE.focal * (1 + WIDE.aspect), WIDE.cy], [0, 0, 1]])
    distortion = np.array([WIDE.k1, WIDE.k2, WIDE.p1, WIDE.p2, WIDE.k3])
    expected = cv2.projectPoints(
        np.column_stack([*RAYS, np.ones(50)]), np.zeros(3), np.zeros(3), matrix, distortion
    )[0]
    assert np.column_stack(WIDE.to_frame(*RAYS)) == pytest.approx(expected[:, 0], abs=1e-12)


@given(st.floats(-0.45, 0.45), st.floats(-0.35, 0.35), st.floats(-0.25, 0.2))
def test_points_survive_the_round_trip(x, y, k1):
    lens = Lens.for_size(4000, 3000, 0.7, k1=k1, k2=k1**2, p1=1e-3, cx=0.01)
    assert np.ravel(lens.to_frame(*lens.to_rays(np.array([[x, y]])).T)) == pytest.approx([x, y], abs=5e-6)


def test_rays_far_outside_the_view_do_not_fold_back_into_the_frame():
    x, _ = WIDE.to_frame(np.linspace(1.1, 30, 500), np.zeros(500))
    assert x.min() > WIDE.half_width


def test_slopes_match_finite_differences():
    terms, step = WIDE.terms[:, None], 1e-7
    by_ray, by_terms = projection_slopes(terms, *RAYS)
    here = np.array(project_rays(terms, *RAYS))
    for axis, nudge in enumerate(step * np.eye(2)[..., None]):
        assert (project_rays(terms, *(RAYS + nudge)) - here) / step == pytest.approx(by_ray[:, axis], abs=1e-5)
    for term, nudge in enumerate(step * np.eye(9)[..., None]):
        assert (project_rays(terms + nudge, *RAYS) - here) / step == pytest.approx(by_terms[:, term], abs=1e-5)
