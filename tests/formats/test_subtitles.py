import numpy as np
import pytest
from helpers import SHARED

from aerloom.formats.subtitles import read_subtitles


def subtitles(tmp_path, *texts, times=None):
    cues = (
        f"{number}\r\n00:00:{start:02d},000 --> 00:00:{start + 1:02d},000\r\n{text}\r\n"
        for number, (start, text) in enumerate(zip(times or range(9), texts, strict=False), 1)
    )
    (tmp_path / "a.srt").write_bytes("\r\n".join(cues).encode("utf-8-sig"))
    return read_subtitles(tmp_path / "a.srt")


@pytest.mark.parametrize(
    "form",
    [
        '<font size="28">[focal_len: 24.00] [latitude: 46.5] [longitude: {}] [rel_alt: 60.0 abs_alt: 210]</font>',
        "[focal_len : 240] [latitude : 46.5] [longtitude : {}] [altitude: 210] [rel_alt: 60]",
        "F/5.6, GPS ({}, 46.5, 15), HOME (1.5, 2.5, -57.98m), D 698.70m, H 60.00m, H.S 0.00m/s",
        "HOME(1.5,2.5) 2017.08.05 14:11:51\nGPS({},46.5,16) BAROMETER:60",
        "RTK ({}, 46.5, 22) Hb:60",
        "GPS(46.5,{},0.0M) BAROMETER:60.0M",
    ],
)
def test_every_form_gives_the_place_between_its_cues(tmp_path, form):
    tags = subtitles(tmp_path, form.format(-7.5), form.format(-7.502)).at(0.25, 1920, 1080)
    assert (tags.longitude, tags.latitude, tags.above_takeoff_m) == pytest.approx((-7.5005, 46.5, 60))
    assert tags.altitude_m in (None, 210)
    assert tags.focal is None or tags.focal == pytest.approx(0.693, abs=0.001)


def test_nothing_is_made_up_in_gaps_or_past_the_end(tmp_path):
    texts = ["GPS(7.5,46.5,9)", "GPS(7.6,46.5,9)", "GPS(7.7,46.5,9)", "GPS(0.0,0.0,0)", "GPS(n/a)"]
    read = subtitles(tmp_path, *texts, times=[0, 1, 10, 11, 12])
    assert [read.at(time_s, 4, 3).has_fix for time_s in (0.5, 5, 10.5, 11.5, 20)] == [
        True,
        False,
        False,
        False,
        False,
    ]


@pytest.mark.skipif(not SHARED.is_dir(), reason="the sample files are not here")
@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("matrice300", (-6.112, 36.6146)),
        ("mavic2_zoom", (74.398751, 31.452012)),
        ("mavic3", (-3.3744, 3.41531)),
        ("mavic_air_no_gps", (np.nan, np.nan)),
        ("mavic_pro", (149.0251, -20.2533)),
        ("phantom4_rtk", (-58.851745, -34.237922)),
    ],
)
def test_real_files(name, place):
    read = read_subtitles(SHARED / f"data/formats/dji_{name}.srt")
    assert read.rows[0, :2] == pytest.approx(place, nan_ok=True)
    if name == "phantom4_rtk":
        assert read.at(0, 4, 3).yaw_pitch_roll_deg == pytest.approx((110.4, -24.4, 0))
