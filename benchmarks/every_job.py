"""Times every command and its Python function on a small input and on one ten times as large, beside a floor.

The inputs are generated from the seed. The floor is a peer, or a library's time for the part that no tool can avoid.
"""

import argparse
import shlex
import sys
import tempfile
from contextlib import chdir, closing
from pathlib import Path

import cv2
import numpy as np
from measuring import print_table, timed

import aerloom
from aerloom.formats.video import VideoFile

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import airfields
import scenes

SIZES = {"small": 1, "large": 10}
TIMER = """
import glob, os, shutil, sys, time
import cv2, numpy as np, rasterio, rasterio.shutil, rasterio.warp
import aerloom
from skimage import measure, metrics

def decode(pattern):
    for path in glob.glob(pattern):
        yield cv2.imread(path)

def play(path):
    video = cv2.VideoCapture(path, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    while (frame := video.read()[1]) is not None:
        yield frame

def read(path):
    with rasterio.open(path) as raster:
        return np.moveaxis(raster.read(), 0, 2)

def warp(path):
    with rasterio.open(path) as source, rasterio.open("reference.tif") as grid:
        profile = source.profile | {"transform": grid.transform, "driver": "COG", "compress": "deflate"}
        with rasterio.open("out/floor.tif", "w", **profile) as out:
            rasterio.warp.reproject(*(rasterio.band(at, source.indexes) for at in (source, out)), resampling=2)

def csrt(path, box):
    frames, tracker = play(path), cv2.TrackerCSRT.create()
    tracker.init(next(frames), box)
    return map(tracker.update, frames)

def markers(frames):
    return map(cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(0)).detectMarkers, frames)

def each(results):
    for _ in results:
        pass

cv2.setNumThreads(1)
for size in ("small", "small", "large"):  # the first run loads what is needed
    os.chdir(size)
    shutil.rmtree("out")
    os.mkdir("out")
    n, box, start = 1 if size == "small" else 10, eval(open("box.txt").read()), time.process_time()
    exec(sys.argv[1])
    print(time.process_time() - start)
    os.chdir("..")
"""
PHOTOS, FRAMES = ("decoding", 'each(decode("photos/*.JPG"))'), ("decoding", 'each(play("video/flight.mp4"))')
WARPING = "GDAL's warp to a COG", 'warp("moving.tif")'
# The command, the call, and the floor's name and code.
JOBS = [
    ("mosaic photos -o out/map.tif", 'mosaic("photos", "out/map.tif")', *PHOTOS),
    ("mosaic video -o out/map.tif", 'mosaic("video", "out/map.tif")', *FRAMES),
    ("live video/flight.mp4 -o out/map.tif", 'live("video/flight.mp4", "out/map.tif")', *FRAMES),
    (
        "compare photos -o out/page.html --blend none,multiband",
        'compare("photos", "out/page.html", blend="none,multiband")',
        "two mosaics",
        'for name in ("none", "multiband"): aerloom.mosaic("photos", f"out/{name}.tif", blend=name)',
    ),
    (
        "register reference.tif moving.tif -o out/a.tif",
        'register("reference.tif", "moving.tif").write("out/a.tif")',
        *WARPING,
    ),
    (
        "register reference.tif moving.tif copy.tif -o out",
        'register_each("reference.tif", ["moving.tif", "copy.tif"], "out")',
        "the same, twice",
        'warp("moving.tif"); warp("copy.tif")',
    ),
    (
        "apply saved.report.json moving.tif -o out/a.tif",
        'Registration.load("saved.report.json").write("out/a.tif", raster="moving.tif")',
        *WARPING,
    ),
    (
        "translate reference.tif -o out/a.tif --to sar",
        'translate("reference.tif", "out/a.tif", to="sar")',
        "copying to a COG",
        'rasterio.shutil.copy("reference.tif", "out/a.tif", "COG", compress="deflate")',
    ),
    (
        "evaluate pair reference.tif copy_of_reference.tif",
        'evaluate_pair("reference.tif", "copy_of_reference.tif")',
        "scikit-image",
        'a, b = read("reference.tif"), read("copy_of_reference.tif"); metrics.peak_signal_noise_ratio(a, b); '
        "metrics.structural_similarity(a, b, channel_axis=2); metrics.normalized_mutual_information(a, b)",
    ),
    (
        "evaluate image reference.tif",
        'evaluate_image("reference.tif")',
        "scikit-image and NumPy",
        'a = read("reference.tif"); measure.shannon_entropy(a); a.std(); np.hypot(*np.gradient(a, axis=(0, 1))).mean()',
    ),
    (
        "evaluate boxes boxes.txt boxes.txt",
        'evaluate_boxes("boxes.txt", "boxes.txt")',
        "`numpy.genfromtxt`",
        'for _ in "ab": np.genfromtxt("boxes.txt", delimiter=",")',
    ),
    (
        "track descent.mp4 --box {box} -o out/boxes.csv",
        'track("descent.mp4", "out/boxes.csv", box=box)',
        "OpenCV's CSRT",
        'each(csrt("descent.mp4", box))',
    ),
    (
        "land --camera descent.mp4 --pad-size 0.6 --fov 70 -o out/log.csv",
        'land("descent.mp4", "out/log.csv", pad_size=0.6, fov=70)',
        "OpenCV's ArUco",
        'each(markers(play("descent.mp4")))',
    ),
    ("", 'find_pad(cv2.imread("pad.bmp"))', "OpenCV's ArUco", 'each(markers(decode("pad.bmp")))'),
    (
        "calibrate tilted.mp4 -o out/camera.json",
        'calibrate("tilted.mp4", "out/camera.json")',
        "OpenCV's ArUco",
        'each(markers(play("tilted.mp4")))',
    ),
    (
        "pad -o out/pad.pdf --paper a4 --pad-size {side}",
        'print_pad("out/pad.pdf", paper="a4", pad_size=0.5 * n**0.5)',
    ),
    ("simulate flight out --photos {count}", 'simulate_flight("out", photos=4 * n)'),
    (
        "simulate video out --strips {n} --length 20 --width 640",
        'simulate_video("out", strips=n, length=20, width=640)',
    ),
    ("simulate descent out --count {n} --frames 20", 'simulate_descent("out", count=n, frames=20)'),
    ("simulate landing --runs {n} --height 2", "simulate_landing(runs=n, height=2)"),
    ("train siamese pairs -o out/a.onnx --steps {count}", 'train("siamese", "pairs", "out/a.onnx", steps=4 * n)'),
]


def make_inputs(n, seed):
    Path("out").mkdir()
    aerloom.simulate_flight("photos", photos=6 * n, width=2400, seed=seed)
    aerloom.simulate_video("video", strips=round(n**0.5), length=40 * n / round(n**0.5), width=1280, seed=seed)
    ground = scenes.ground(seed, round(1000 * n**0.5))
    for name in ("reference.tif", "copy_of_reference.tif"):
        scenes.save(name, ground if name == "reference.tif" else cv2.blur(ground, (3, 3)), **scenes.UTM)
    for name in ("moving.tif", "copy.tif"):
        scenes.save(name, scenes.other_sensor(ground), **scenes.moved(scenes.UTM, 7.5, -4.2))
    aerloom.register("reference.tif", "moving.tif").write("saved.tif")
    scenes.save_pairs(Path("pairs"))
    aerloom.simulate_descent("descents", condition="rotation", frames=30 * n, seed=seed)
    next(Path().glob("descents/*/video.mp4")).replace("descent.mp4")
    boxes = np.loadtxt(next(Path().glob("descents/*/groundtruth.txt")), delimiter=",")
    Path("box.txt").write_text(",".join(str(round(value)) for value in boxes[0]))
    np.savetxt("boxes.txt", np.resize(boxes, (5000 * n, 4)), "%.2f", ",")
    cv2.imwrite("pad.bmp", cv2.resize(cv2.VideoCapture("descent.mp4").read()[1], None, fx=n**0.5, fy=n**0.5))
    field = airfields.field()
    with closing(VideoFile(Path("tilted.mp4"), 30)) as video:
        for at in np.linspace(0, 2 * np.pi, 100 * n):
            camera = airfields.aimed(1.5, 35 * np.sin(2 * at), 60 * at, (17 * np.sin(3 * at), 12 * np.cos(at)))
            video.write(cv2.cvtColor(airfields.photo(field, camera, airfields.sheet()), cv2.COLOR_GRAY2RGB))


def in_python(code):
    return [float(line) for line in timed(sys.executable, "-c", TIMER, code).printed.split()[-2:]]


def from_shell(command, size, n):
    with chdir(size):
        timed("rm", "-r", "out")
        Path("out").mkdir()
        words = shlex.split(command.format(box=Path("box.txt").read_text(), n=n, count=4 * n, side=0.5 * n**0.5))
        return timed(sys.executable, "-m", "aerloom", *words).cpu_s


def measure(command, call, floor_name="", floor=""):
    calls, floors = in_python(f"aerloom.{call}"), in_python(floor) if floor else []
    shells = [from_shell(command, size, n) for size, n in SIZES.items()] if command else []
    return {
        "job": f"`{call.partition('(')[0]}`" + ", video" * call.startswith('mosaic("video'),
        **{name: ", ".join(f"{s:.3g}" for s in times) for name, times in (("shell", shells), ("Python", calls))},
        "floor or peer": floor_name,
        "its time": ", ".join(f"{s:.3g}" for s in floors),
        "ratio": ", ".join(f"{ours / theirs:.1f}" for ours, theirs in zip(calls, floors, strict=False)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="time only the calls that start with one of these")
    parser.add_argument("--inputs", type=Path, help="a folder in which the inputs are kept")
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, chdir(options.inputs or name):
        for size, n in SIZES.items():
            if not Path(size).exists():
                Path(size).mkdir()
                with chdir(size):
                    make_inputs(n, options.seed)
        print_table([measure(*job) for job in JOBS if job[1].startswith(tuple(options.words) or "")])


if __name__ == "__main__":
    main()
