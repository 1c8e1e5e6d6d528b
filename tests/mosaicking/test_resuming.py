"""Interrupted, repeated and simultaneous runs."""

import random
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from helpers import COMMAND, rewrite
from PIL import ImageOps

import aerloom
from aerloom import AlignmentError, InputError

OUTPUTS = ["map.report.html", "map.report.json", "map.tif"]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def stopping_at(wanted, then=KeyboardInterrupt):
    def progress(stage, done, total):
        if stage == wanted and done >= total / 2:
            raise then

    return progress


@pytest.mark.slow
def test_a_run_goes_on_where_it_was_interrupted(flight, clean_map, make_map, tmp_path):
    for stage in ("Finding keypoints", "Matching neighbours", "Adjusting closely", "Routing seams", "Rendering"):
        with pytest.raises(KeyboardInterrupt):
            make_map(flight.folder, progress=stopping_at(stage))
        assert names_in(tmp_path) == ["map.aerloom-work"]
    result = make_map(flight.folder)
    assert result.path.read_bytes() == clean_map.path.read_bytes()
    assert result.reused["Finding keypoints"] == 18 and "Blending" in result.reused
    assert "Resumed" in result.summary() and "Resumed" not in clean_map.summary()
    assert names_in(tmp_path) == OUTPUTS


@pytest.mark.slow
def test_only_what_has_changed_is_done_again(simulate, tmp_path):
    flight = simulate(photos=42, width=320)

    def reused(photos=flight.photos, **options):
        again = aerloom.mosaic(
            photos, tmp_path / "again.tif", work=tmp_path / "work", keep_work=True, overwrite=True, **options
        )
        fresh = aerloom.mosaic(photos, tmp_path / "fresh.tif", overwrite=True, **options)
        assert again.path.read_bytes() == fresh.path.read_bytes()
        return again.reused

    assert not reused(flight.photos[2:])
    with_more = reused()
    assert with_more["Finding keypoints"] == 40 and with_more["Matching neighbours"] > 100
    everything = reused()
    assert everything.keys() - reused(gsd=0.5).keys() == {"Rendering", "Overviews"}
    other_seams = reused(seam="dynamic")
    assert "Fitting the light" in other_seams and "Blending" not in other_seams
    assert "Finding keypoints" not in reused(enhance="clahe")

    status = flight.photos[5].stat()
    rewrite(flight.photos[5], pixels=ImageOps.autocontrast)
    shutil.copystat(flight.photos[6], flight.photos[5])
    assert flight.photos[5].stat().st_size != status.st_size and reused()["Finding keypoints"] == 41
    ImageOps.Image.new("L", (32, 24), 255).save(
        mask := flight.photos[7].with_name(f"{flight.photos[7].stem}_mask.png")
    )
    assert reused([*flight.photos, mask])["Finding keypoints"] == 41

    moved = shutil.move(flight.folder, tmp_path / "moved")
    assert "Rendering" in reused(moved)


@pytest.mark.slow
def test_a_videos_key_frames_are_kept_and_never_taken_for_photos(filmed, tmp_path):
    folder = Path(shutil.copytree(filmed.folder, tmp_path / "flight"))
    first = aerloom.mosaic(folder, folder / "map.tif", keep_work=True)
    first.path.unlink()
    again = aerloom.mosaic(folder, folder / "map.tif", overwrite=True)
    assert again.reused["Reading videos"] == 1 and again.record["photos"] == first.record["photos"]


def test_a_run_that_died_between_its_outputs_needs_no_overwrite(flight, make_map, tmp_path, monkeypatch):
    replace = Path.replace

    def dying(draft, path):
        return stopping_at("map.tif")(path.name, 0, 0) or replace(draft, path)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying)
        make_map(flight.photos[:4])
    assert names_in(tmp_path) == ["map.aerloom-work", *OUTPUTS[:2]]
    make_map(flight.photos[:4], keep_work=True)
    with pytest.raises(InputError, match="exists already"):
        make_map(flight.photos[:4])


@pytest.mark.slow
def test_a_second_run_on_one_output_is_refused_and_harms_nothing(flight, clean_map, make_map, run, tmp_path):
    others = []

    def progress(stage, done, total):
        if (stage, done) == ("Rendering", 1):
            others.append(run("mosaic", flight.folder, "-o", "map.png", "--work", "other", "--overwrite"))

    assert make_map(flight.folder, progress=progress).path.read_bytes() == clean_map.path.read_bytes()
    assert others[0].returncode == 2 and "Another run is working in" in others[0].stderr
    assert names_in(tmp_path) == OUTPUTS


def test_a_folder_of_other_files_is_not_taken_for_the_work(refusal, photos):
    assert "holds other files" in refusal(InputError, work=photos[0].parent)


def test_long_work_outlives_a_refusal(flight, make_map, monkeypatch):
    monkeypatch.setattr("aerloom.runtime.work_folder.WORTH_KEEPING_S", 0)
    with pytest.raises(AlignmentError, match="The work so far is kept"):
        make_map(flight.photos[:4], progress=stopping_at("Adjusting", AlignmentError("No.")))
    assert make_map(flight.photos[:4]).reused["Finding keypoints"] == 4


@pytest.mark.slow
def test_a_full_disk_gives_one_sentence_and_the_run_goes_on_later(flight, clean_map, run, tmp_path):
    resource = pytest.importorskip("resource")
    full = subprocess.run(
        [*COMMAND, "mosaic", flight.folder, "-o", tmp_path / "map.tif"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (12_000_000,) * 2),
        capture_output=True,
        text=True,
    )
    assert full.returncode == 2 and "Traceback" not in full.stderr
    assert "Error: Cannot write" in full.stderr and "The work so far is kept" in full.stderr
    assert names_in(tmp_path) == ["map.aerloom-work"]
    assert "Resumed" in run("mosaic", flight.folder, "-o", "map.tif").stderr
    assert (tmp_path / "map.tif").read_bytes() == clean_map.path.read_bytes()


@pytest.mark.slow
def test_killed_at_twenty_moments_it_gives_the_same_map(flight, tmp_path):
    def run(folder, for_s=None):
        """Return how long it ran after its first stage."""
        folder.mkdir(exist_ok=True)
        command = [*COMMAND, "mosaic", *flight.photos[:8], "-o", folder / "map.tif"]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
            process.stderr.readline()
            started = time.monotonic()
            try:
                assert process.wait(for_s) == 0
            except subprocess.TimeoutExpired:
                process.kill()
        return time.monotonic() - started

    length_s, moments, cut_short = run(tmp_path / "whole"), random.Random(0), 0
    whole = (tmp_path / "whole/map.tif").read_bytes()
    for folder in (tmp_path / str(number) for number in range(20)):
        run(folder, moments.uniform(0, 0.9 * length_s))
        assert set(names_in(folder)) <= {"map.aerloom-work", *OUTPUTS}
        if not (folder / "map.tif").exists():
            cut_short += 1
            aerloom.mosaic(flight.photos[:8], folder / "map.tif")
            assert names_in(folder) == OUTPUTS
        assert (folder / "map.tif").read_bytes() == whole
    assert cut_short
