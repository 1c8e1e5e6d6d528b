"""The cameras that a simulated drone can carry, each with its own faults and files."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from aerloom.arrays import Array
from aerloom.formats.tagging import Tags
from aerloom.formats.thermal import ZERO_CELSIUS_K
from aerloom.geometry.camera import Camera
from aerloom.geometry.lens import Lens
from aerloom.geometry.rotations import from_rotation_vectors
from aerloom.geometry.sampling import blurred
from aerloom.simulation.landscape import Landscape
from aerloom.simulation.photography import VIGNETTING, Sensor, photograph, scene_in

PAYLOADS = {
    "visible": ("visible",),
    "thermal": ("thermal",),
    "multispectral": ("Green", "Red", "RedEdge", "NIR"),
    "visible+thermal": ("visible", "thermal"),
}
# What each band measures, from the landscape's red, green and blue and a constant: degrees Celsius, or reflectance.
QUANTITIES = {
    "thermal": (0.2, -0.1, 0.03, 12),
    "Green": (0, 0.0012, 0, 0),
    "Red": (0.0016, -0.0004, 0, 0.01),
    "RedEdge": (-0.0008, 0.0026, 0, 0.1),
    "NIR": (-0.003, 0.005, 0, 0.2),
}
EXPOSURE_CHANGE = 0.08
WARMING_K, WANDER_K, PATTERN_K, NOISE_K = 3.0, 0.4, 1.2, 0.04
BLACK_LEVEL, WHITE_COUNTS, NOISE_COUNTS = 3200, 45_000, 60
CLOUD, TINT, SENSOR_TILT, SENSOR_NOISE = 0.3, 0.12, 0.08, 0.003  # standard deviations of logarithms


def quantity_of(band: str, colours: Array) -> Array:
    return colours @ np.array(QUANTITIES[band][:3], np.float32) + QUANTITIES[band][3]


@dataclass(frozen=True)
class Channel:
    """One lens and sensor."""

    band: str
    lens: Lens
    sensor: Sensor
    mount: Array  # (3, 3) from the first channel's axes

    @property
    def ending(self) -> str:
        return {"visible": ".JPG", "thermal": "_T.TIF"}.get(self.band, f"_{self.band}.TIF")


class Payload:
    def __init__(self, name: str, lens: Lens, width: int, shots: int, seed: int) -> None:
        random, self._seed, self.channels = np.random.default_rng([seed, 1, 1]), seed, []
        for number, band in enumerate(PAYLOADS[name]):
            is_second_camera = band == "thermal" and number > 0
            side = width // 2 if is_second_camera else width
            zoom = 1.2 if is_second_camera else np.exp(random.normal(0, 0.005 * bool(number)))
            own = replace(lens, focal=lens.focal * zoom, k1=lens.k1 + random.normal(0, 0.004 * bool(number)))
            mount = from_rotation_vectors(random.normal(0, 0.006 * bool(number), 3))
            self.channels.append(Channel(band, own, Sensor.behind(own, side, side * 3 // 4), mount))
        self._drifts_k = (
            WARMING_K * -np.expm1(np.linspace(0, -2, shots)) + random.normal(0, WANDER_K, shots).cumsum()
        )

    def shoot(self, land: Landscape, camera: Camera, tags: Tags, number: int) -> Iterator[tuple[Array, Tags]]:
        """Yield each channel's pixels and tags."""
        random = np.random.default_rng([self._seed, number])
        exposure = np.exp(random.normal(0, EXPOSURE_CHANGE))
        cloud, tilt = np.exp(np.random.default_rng([self._seed, number, 2]).normal(0, [CLOUD, SENSOR_TILT]))
        for channel in self.channels:
            sensor, own = channel.sensor, Camera(channel.lens, camera.attitude @ channel.mount, camera.position)
            stated = replace(tags, focal=(tags.focal or 0) * channel.lens.focal / camera.lens.focal)
            if channel.band == "visible":
                yield photograph(land, own, sensor, exposure, random), stated
                continue
            colours, sunlight = scene_in(land, own, sensor)
            values = blurred(quantity_of(channel.band, colours), 0.6)
            noise = random.standard_normal(values.shape, np.float32)
            if channel.band == "thermal":
                pattern = PATTERN_K * ((1 - sensor.falloff) / VIGNETTING + 0.3 * sensor.rays[..., 0])
                values += sensor.at_pixels(pattern) + self._drifts_k[number] + NOISE_K * noise
                yield _counts(100 * (values + ZERO_CELSIUS_K)), replace(stated, extra={"Camera:BandName": "LWIR"})
                continue
            light = cloud * np.exp(random.normal(0, TINT))
            exposure_s = 0.001 * np.exp(random.normal(0, 0.1)) / light
            # The sensor's reading is stated on the scale of counts as a share of 16 bits, per second.
            white = light * WHITE_COUNTS / 0.001
            rows, columns = np.indices(values.shape, np.float32)
            squares = (columns - sensor.width / 2) ** 2 + (rows - sensor.height / 2) ** 2
            loss = random.uniform(0.3, 0.5) / squares.max()
            values *= sensor.at_pixels(sunlight) * (white * exposure_s) / (1 + loss * squares)
            reading = white / 2**16 * tilt * np.exp(random.normal(0, SENSOR_NOISE))
            extra = {
                "BandName": channel.band,
                "CaptureUUID": f"{number:032x}",
                "BlackLevel": BLACK_LEVEL,
                "SensorGain": 1,
                "ExposureTime": 1e6 * exposure_s,
                "Irradiance": reading,
                "VignettingData": f"0,{loss},0,0,0,0",
                "CalibratedOpticalCenterX": sensor.width / 2,
                "CalibratedOpticalCenterY": sensor.height / 2,
            }
            named = {f"drone-dji:{name}": value for name, value in extra.items()}
            yield _counts(values + BLACK_LEVEL + NOISE_COUNTS * noise), replace(stated, extra=named)


def _counts(values: Array) -> Array:
    return np.rint(values).clip(0, 2**16 - 1).astype(np.uint16)
