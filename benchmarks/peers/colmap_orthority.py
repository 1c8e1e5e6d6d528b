"""colmap_orthority.py PHOTOS OUT.tif GSD CRS: the best chain of pip tools, set for speed.

pycolmap solves the cameras, Orthority projects each photo over a surface through the tie points, and rasterio
merges them. Prints how many photos it used.
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import orthority
import pycolmap
import rasterio
import rasterio.merge
import rasterio.shutil
import rasterio.warp
from scipy.interpolate import griddata
from scipy.ndimage import median_filter
from scipy.spatial.transform import Rotation


def solve(photos, work, crs):
    """Return the reconstruction, fitted to the GPS, and the map position of its origin."""
    database = work / "features.db"
    extraction = pycolmap.FeatureExtractionOptions(max_image_size=1600)
    extraction.sift.first_octave, extraction.sift.max_num_features = 0, 3000
    names = sorted(path.name for path in photos.glob("*.[jJ][pP][gG]"))
    pycolmap.extract_features(database, photos, names, extraction_options=extraction)
    pairing = pycolmap.SpatialPairingOptions(max_num_neighbors=14, max_distance=1000)
    pycolmap.match_spatial(database, pairing_options=pairing)
    model = max(pycolmap.global_mapping(database, photos, work).values(), key=lambda found: found.num_reg_images())

    with pycolmap.Database.open(database) as opened:
        fixes = {
            opened.read_image(prior.corr_data_id.id).name: prior.position for prior in opened.read_all_pose_priors()
        }
    latitudes, longitudes, altitudes = np.transpose(list(fixes.values()))
    places = np.column_stack([*rasterio.warp.transform("EPSG:4326", crs, longitudes, latitudes), altitudes])
    origin = places.mean(axis=0)
    ransac = pycolmap.RANSACOptions(max_error=10)
    model.transform(pycolmap.align_reconstruction_to_locations(model, list(fixes), places - origin, 3, ransac))
    return model, origin


def write_surface(model, origin, path, crs):
    points = origin + [point.xyz for point in model.points3D.values() if point.track.length() > 2]
    low, high = np.percentile(points[:, :2], [0.1, 99.9], axis=0) + np.array([[-80], [80]])
    east, north = np.meshgrid(np.arange(low[0], high[0]), np.arange(high[1], low[1], -1))
    heights = median_filter(griddata(points[:, :2], points[:, 2], (east, north), "nearest"), 7)
    place = {"crs": crs, "transform": rasterio.Affine(1, 0, low[0] - 0.5, 0, -1, high[1] + 0.5)}
    with rasterio.open(path, "w", "GTiff", *heights.shape[::-1], 1, dtype="float32", **place) as file:
        file.write(heights, 1)


def camera_of(image, origin):
    lens = image.camera
    focal, _, _, k1 = lens.params
    # Orthority's camera has y up and z backwards, and takes omega, phi and kappa.
    attitude = image.cam_from_world().rotation.matrix().T @ np.diag([1, -1, -1])
    angles = tuple(Rotation.from_matrix(attitude).as_euler("XYZ"))
    size = (lens.width, lens.height)
    return orthority.camera.BrownCamera(
        size, focal, size, k1=k1, xyz=tuple(origin + image.projection_center()), opk=angles
    )


def main(photos, output, gsd, crs):
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        model, origin = solve(photos, work, crs)
        write_surface(model, origin, work / "surface.tif", crs)
        parts = []
        for image in filter(lambda image: image.has_pose, model.images.values()):
            with suppress(orthority.errors.OrthorityError):  # a camera that was solved to look past the ground
                ortho = orthority.Ortho(photos / image.name, work / "surface.tif", camera_of(image, origin), crs)
                ortho.process(work / f"{len(parts)}.tif", (gsd, gsd), build_ovw=False, compress="jpeg")
                parts.append(work / f"{len(parts)}.tif")
        rasterio.merge.merge(
            parts, nodata=0, dst_path=work / "merged.tif", dst_kwds={"compress": "none", "photometric": "rgb"}
        )
        rasterio.shutil.copy(work / "merged.tif", output, driver="COG", compress="jpeg", quality=90)
    print(len(parts))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], float(sys.argv[3]), sys.argv[4])
