"""Rotations. An attitude turns the camera's axes (right, down, forward) into east, north and up."""

import numpy as np

from aerloom.arrays import Array

_NED_TO_ENU = np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, -1]])
FORWARD_CAMERA_TO_BODY = np.array([[0.0, 0, 1], [1, 0, 0], [0, 1, 0]])
DOWNWARD_CAMERA_TO_BODY = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])


def cross_matrices(vectors: Array) -> Array:
    """Return the (..., 3, 3) matrices that take the cross product with (..., 3) vectors."""
    return np.cross(np.eye(3), vectors[..., None, :])


def from_rotation_vectors(vectors: Array) -> Array:
    angle = np.linalg.norm(vectors, axis=-1)[..., None, None]
    cross = cross_matrices(vectors)
    return np.eye(3) + np.sinc(angle / np.pi) * cross + np.sinc(angle / (2 * np.pi)) ** 2 / 2 * cross @ cross


def nearest_rotations(matrices: Array) -> Array:
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    return left @ right


def turning_onto_z(directions: Array) -> Array:
    """Return the shortest rotations that take (..., 3) unit vectors to the z axis."""
    cross = cross_matrices(np.cross(directions, [0, 0, 1.0]))
    return np.eye(3) + cross + cross @ cross / (1 + directions[..., 2, None, None])


def body_to_ned(angles: Array) -> Array:
    """Return the rotations from forward, right and down for (..., 3) roll, pitch and yaw in radians."""
    (cos_roll, cos_pitch, cos_yaw), (sin_roll, sin_pitch, sin_yaw) = np.moveaxis(
        np.array([np.cos(angles), np.sin(angles)]), -1, 1
    )
    ahead = np.array([cos_pitch * cos_yaw, cos_pitch * sin_yaw, -sin_pitch])
    level_right = np.array([-sin_yaw, cos_yaw, 0 * cos_yaw])
    unrolled_down = np.array([sin_pitch * cos_yaw, sin_pitch * sin_yaw, cos_pitch])
    right, down = (
        cos_roll * level_right + sin_roll * unrolled_down,
        cos_roll * unrolled_down - sin_roll * level_right,
    )
    return np.moveaxis(np.array([ahead, right, down]), (0, 1), (-1, -2))


def attitude_from_angles(yaw_deg: float, pitch_deg: float, roll_deg: float, *, zero_is_nadir: bool) -> Array:
    """Build an attitude from Z-Y-X angles in north-east-down.

    The raw angles are composed before the axes change, so (yaw, roll 180) equals (yaw + 180, roll 0) at nadir.
    """
    mount = DOWNWARD_CAMERA_TO_BODY if zero_is_nadir else FORWARD_CAMERA_TO_BODY
    return _NED_TO_ENU @ body_to_ned(np.radians([roll_deg, pitch_deg, yaw_deg])) @ mount


def heading_deg(attitudes: Array) -> Array:
    """Return the compass direction of the top of a downward photo."""
    east = -attitudes[..., 0, 1] - attitudes[..., 1, 0]
    north = attitudes[..., 0, 0] - attitudes[..., 1, 1]
    return np.degrees(np.arctan2(east, north))


def tilt_deg(attitudes: Array) -> Array:
    """Return the angle between the optical axis and straight down."""
    return np.degrees(np.arccos(np.clip(-attitudes[..., 2, 2], -1, 1)))


def wrapped_deg(angles: Array) -> Array:
    return (angles + 180) % 360 - 180
