"""Mosaics from video."""

import re
import shutil

import cv2
import numpy as np
import pytest
from helpers import accuracy
from scenes import ground

from aerloom import AlignmentError, InputError
from aerloom.formats.tagging import Tags
from aerloom.formats.video import VideoFile, open_video
from aerloom.mosaicking.key_frames import Frame, KeyFrameChooser


def cut(filmed, path, first, last, cues=None, shift_s=0):
    """Save some frames as a video, beside the subtitles of the frames `cues`, which start `shift_s` earlier."""
    with open_video(filmed.photos[0]) as video:
        file = VideoFile(path, video.fps)
        for frame in list(video.frames)[first:last]:
            file.write(frame.pixels)
        file.close()
    text = "\n\n".join(filmed.photos[0].with_suffix(".srt").read_text().split("\n\n")[cues or slice(first, last)])
    text = re.sub(r"00:00:(\d\d),", lambda stamp: f"00:00:{int(stamp[1]) - shift_s:02d},", text)
    path.with_suffix(".SRT").write_text(text)
    return path


@pytest.mark.slow
def test_two_videos_of_one_flight_make_one_map(filmed, make_map, tmp_path):
    (tmp_path / "photos").mkdir()
    cut(filmed, tmp_path / "photos/DJI_0001.MP4", 0, 60)
    cut(filmed, tmp_path / "photos/DJI_0002.MP4", 60, None, shift_s=6)
    result = make_map()
    assert accuracy(result, filmed)["error_px"][1] < 1
    names = [photo["name"] for photo in result.record["photos"] if photo["status"] == "matched"]
    assert len(names) == len(result.record["photos"]) < 35
    assert (names[0], names[-1][:15]) == ("DJI_0001.MP4 at 0.00 s", "DJI_0002.MP4 at")
    assert result.record["warnings"] == []
    assert not list(tmp_path.glob(".*"))


def test_a_video_that_breaks_off_with_subtitles_that_end_sooner(filmed, make_map, tmp_path):
    video = cut(filmed, tmp_path / "flight.avi", 0, None, slice(0, 45))
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 6 // 10])
    result = make_map(video)
    assert "breaks off" in result.summary()
    assert "flight.SRT lasts" in result.summary()
    assert result.record["counts"]["skipped"] == 0
    assert result.record["map"]["crs"] == "EPSG:32632"


def test_the_subtitles_of_an_uncut_video_are_not_believed(filmed, refusal, tmp_path):
    assert "start together" in refusal(AlignmentError, cut(filmed, tmp_path / "cut.mp4", 25, 55, slice(0, None)))


def test_without_a_fix_the_map_is_in_pixels(filmed, make_map, tmp_path):
    video = cut(filmed, tmp_path / "flight.mp4", 10, 40, shift_s=1)
    video.with_suffix(".SRT").write_text("1\n00:00:00,000 --> 00:00:03,000\nGPS(0.0,0.0,0) BAROMETER:56")
    result = make_map(video)
    assert result.record["map"]["crs"] is None
    assert "flight.SRT holds no GPS" in result.summary()


def test_videos_that_give_no_map(filmed, refusal, tmp_path):
    assert "no flight over the ground" in refusal(InputError, cut(filmed, tmp_path / "hover.mp4", 0, 9))
    assert "no video" in refusal(InputError, shutil.copy(filmed.truth_path, tmp_path / "text.mp4"))


@pytest.mark.parametrize("sharp", [0, 1, 2])
def test_key_frames_are_sharp_and_none_come_from_hovering_or_turning(sharp):
    picture, chooser = np.atleast_3d(cv2.resize(ground(), (900, 900))).astype(np.uint8), KeyFrameChooser()

    def chosen(number, east, turn_deg):
        matrix = cv2.getRotationMatrix2D((250 + east, 450), turn_deg, 1) - [[0, 0, 90 + east], [0, 0, 330]]
        pixels = cv2.warpAffine(picture, matrix, (320, 240))
        pixels = pixels if number % 3 == sharp else cv2.GaussianBlur(pixels, (0, 0), 1.2)
        return [frame.time_s for frame in chooser.add(Frame(np.atleast_3d(pixels), Tags(), number))]

    assert [key for number in range(60) for key in chosen(number, number % 2, 6 * number)] == [0]
    keys = [key for number in range(60, 160) for key in chosen(number, 4 * (number - 60), 0)]
    assert 5 <= len(keys) <= 8
    assert {key % 3 for key in keys} == {sharp}
