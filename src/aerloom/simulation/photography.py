"""Takes a picture of a simulated landscape, with a real camera's faults."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.camera import Camera
from aerloom.geometry.lens import Lens, pixels_to_frame
from aerloom.geometry.sampling import NodeLattice, blurred, sample
from aerloom.geometry.windows import Window
from aerloom.simulation.landscape import Landscape
from aerloom.simulation.structures import TO_SUN, Crown, Face

NODE_PX = 8
VIGNETTING = 0.25  # the loss of light in the corners
SUN_GRADIENT = 0.12
SENSOR_NOISE = 3


@dataclass(frozen=True)
class Sensor:
    width: int
    height: int
    rays: Array  # (rows, columns, 3) in the camera's axes, every NODE_PX pixels and one node past each border
    falloff: Array  # at the same nodes

    @classmethod
    def behind(cls, lens: Lens, width: int, height: int) -> Sensor:
        nodes = NodeLattice(Window(0, 0, width, height), NODE_PX).points
        points = pixels_to_frame(nodes.reshape(-1, 2), width, height)
        rays = np.column_stack([lens.to_rays(points), np.ones(len(points))]).reshape(*nodes.shape[:2], 3)
        radial = (points**2).sum(axis=1).reshape(nodes.shape[:2]) / (lens.half_width**2 + lens.half_height**2)
        return cls(width, height, rays, 1 - VIGNETTING * radial)

    def at_pixels(self, values: Array) -> Array:
        return NodeLattice(Window(0, 0, self.width, self.height), NODE_PX).at_pixels(values)


def scene_in(land: Landscape, camera: Camera, sensor: Sensor) -> tuple[Array, Array]:
    """Return the landscape's own colours, and at the sensor's nodes how bright the sun makes them look."""
    directions = sensor.rays @ camera.attitude.T
    slopes = directions[..., :2] / np.maximum(-directions[..., 2:], 0.05)
    places = camera.position[:2] + slopes * camera.position[2]
    for _ in range(6):
        places = camera.position[:2] + slopes * (camera.position[2] - land.terrain.height(places))[..., None]
    texels = land.to_texels(places)
    picture = sample(
        land.texture, sensor.at_pixels(texels[..., 0]), sensor.at_pixels(texels[..., 1]), cv2.INTER_CUBIC
    )
    _draw_structures(picture, land, camera, sensor.at_pixels(directions))
    return picture, 1 - SUN_GRADIENT * np.clip(slopes @ TO_SUN[:2] / TO_SUN[2], -2, 2)


def photograph(
    land: Landscape, camera: Camera, sensor: Sensor, exposure: float, random: np.random.Generator
) -> Array:
    picture, sunlight = scene_in(land, camera, sensor)
    light = exposure * sensor.falloff * sunlight
    picture = cv2.multiply(blurred(picture, 0.5), sensor.at_pixels(np.dstack([light] * 3)), dtype=cv2.CV_8U)
    noise = random.integers(0, 2 * SENSOR_NOISE + 1, picture.shape, np.uint8)
    return cv2.addWeighted(picture, 1, noise, 1, -SENSOR_NOISE)


def vehicles_in(land: Landscape, camera: Camera, sensor: Sensor) -> Array:
    """Return 255 where a vehicle shows, and 0 elsewhere."""
    painted = [
        replace(part, colour=np.full(1, 1e6 * (isinstance(part, Face) and part.is_vehicle)))
        for part in land.structures
    ]
    mask = np.zeros((sensor.height, sensor.width, 1), np.uint8)
    _draw_structures(
        mask, replace(land, structures=painted), camera, sensor.at_pixels(sensor.rays @ camera.attitude.T)
    )
    return mask[..., 0]


def _draw_structures(picture: Array, land: Landscape, camera: Camera, directions: Array) -> None:
    height, width = picture.shape[:2]
    whole, nearest = Window(0, 0, width, height), np.full((height, width), np.inf)
    x, y = camera.to_frame(*land.structure_centres.T)
    for number in np.flatnonzero(np.hypot(x, y) < 0.85):
        structure = land.structures[number]
        corners = np.column_stack(camera.to_frame(*structure.hull.T)) * max(width, height) + [width / 2, height / 2]
        if not (window := Window.around(corners).grown(3) & whole):
            continue
        part = window.within(whole)
        depths, light = structure.hit(camera.position, directions[part])
        shows = depths < nearest[part]
        nearest[part][shows] = depths[shows]
        rough = land.roughness(camera.position + depths[shows, None] * directions[part][shows])
        tones = light[shows] * (rough**3 if isinstance(structure, Crown) else rough**0.6)
        picture[part][shows] = np.minimum(np.outer(tones, structure.colour), 255)
