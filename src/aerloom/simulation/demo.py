"""The demo: a simulated flight, mosaicked like any other and measured against its truth."""

import os
from dataclasses import dataclass
from pathlib import Path

from aerloom.mosaicking.pipeline import mosaic
from aerloom.mosaicking.record import Mosaic
from aerloom.reporting.records import Record
from aerloom.runtime.outputs import report_paths, require_folder, require_writable
from aerloom.runtime.workers import Progress
from aerloom.simulation.accuracy import measure_against_truth
from aerloom.simulation.flight import simulate_flight

GPS_NOISE_M = 0.5


@dataclass(frozen=True)
class Demo:
    mosaic: Mosaic
    accuracy: Record

    def summary(self) -> str:
        accuracy = self.accuracy
        return (
            f"{self.mosaic.summary()}\nError against the truth, at {accuracy['found']} survey targets: "
            f"{accuracy['error_m'][0]:.2f} m in position (the simulated GPS has {GPS_NOISE_M} m of noise), "
            f"{accuracy['shape_px'][0]:.2f} px in shape, {abs(accuracy['scale'] - 1):.2%} in scale"
        )


def demo(
    folder: str | os.PathLike[str] = "aerloom-demo",
    *,
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Demo:
    """Simulate a flight into `folder`/photos, make `folder`/map.tif from it, and measure the map's error."""
    output = Path(folder, "map.tif")
    require_folder(output.parent)
    require_writable(report_paths(output), overwrite)
    flight = simulate_flight(
        Path(folder, "photos"), gps_noise=GPS_NOISE_M, workers=workers, overwrite=overwrite, progress=progress
    )
    result = mosaic(flight.photos, output, workers=workers, overwrite=overwrite, progress=progress)
    return Demo(result, measure_against_truth(Path(result.path), flight.truth))
