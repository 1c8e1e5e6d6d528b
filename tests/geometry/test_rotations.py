import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from aerloom.geometry.rotations import (
    attitude_from_angles,
    from_rotation_vectors,
    heading_deg,
    tilt_deg,
    wrapped_deg,
)


def test_a_downward_camera_flying_east_has_south_on_its_right():
    right, down, forward = attitude_from_angles(90, -90, 0, zero_is_nadir=False).T
    assert np.array([right, down, forward]) == pytest.approx(np.array([[0, -1, 0], [-1, 0, 0], [0, 0, -1]]))


@given(st.floats(-180, 180))
def test_the_makers_conventions_agree_at_nadir(yaw):
    plain = attitude_from_angles(yaw, -90, 0, zero_is_nadir=False)
    assert attitude_from_angles(yaw + 180, -90, 180, zero_is_nadir=False) == pytest.approx(plain, abs=1e-9)
    assert attitude_from_angles(yaw, 0, 0, zero_is_nadir=True) == pytest.approx(plain, abs=1e-9)


@given(st.floats(-180, 180), st.floats(0, 60))
def test_heading_and_tilt_come_back(yaw, tilt):
    attitude = attitude_from_angles(yaw, tilt - 90, 0, zero_is_nadir=False)
    assert (wrapped_deg(heading_deg(attitude) - yaw), tilt_deg(attitude)) == pytest.approx((0, tilt), abs=1e-5)


def test_rotation_vectors_agree_with_scipy():
    vectors = np.vstack([np.zeros(3), np.random.default_rng(0).normal(size=(20, 3))])
    assert from_rotation_vectors(vectors) == pytest.approx(Rotation.from_rotvec(vectors).as_matrix())
