import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from aerloom import InputError
from aerloom.formats.photo import read_photo
from aerloom.geometry.rotations import heading_deg, tilt_deg

DJI = "http://www.dji.com/drone-dji/1.0/"
PIX4D = "http://pix4d.com/camera/1.0"
DEWARP = (
    't:DewarpData="2020-01-01;3650,3640,-12,24,-0.27,0.11,0.001,-0.002,-0.03" t:CalibratedOpticalCenterX="2736"'
)


def packet(namespace, attributes="", elements=""):
    return (
        '<?xpacket begin="\ufeff"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description xmlns:t="{namespace}" {attributes}>{elements}</rdf:Description>'
        '</rdf:RDF></x:xmpmeta>  <?xpacket end="w"?>\0'
    ).encode()


@pytest.fixture
def tagged(tmp_path):
    def read(xmp=b"", exif=(), gps=(), size=(300, 200)):
        tags = Image.Exif()
        tags.get_ifd(IFD.Exif).update(exif)
        tags.get_ifd(IFD.GPSInfo).update(gps)
        Image.new("RGB", size).save(tmp_path / "a.jpg", exif=tags, xmp=xmp)
        return read_photo(tmp_path / "a.jpg")

    return read


@pytest.mark.parametrize(
    "xmp",
    [
        packet(DJI, 't:GimbalYawDegree="+40.0" t:GimbalPitchDegree="-80" t:GimbalRollDegree="+0.00"'),
        packet(DJI, 't:GimbalYawDegree="-140" t:GimbalPitchDegree="-100" t:GimbalRollDegree="180"'),
        packet(PIX4D + "/", elements="<t:Yaw>400/10</t:Yaw><t:Pitch>10</t:Pitch><t:Roll>0</t:Roll>"),
        packet(
            "http://www.parrot.com/drone-parrot/1.0/",
            't:CameraYawDegree="40" t:CameraPitchDegree="-80" t:CameraRollDegree="0"',
        ),
        packet("http://ns.sensefly.com/sensefly/1.0/", 't:Heading="40" t:PitchAngle="10" t:RollAngle="0"'),
        packet(
            "https://www.skydio.com/drone-skydio/1.0/",
            elements='<t:VehicleOrientationNED t:Yaw="1" t:Pitch="2" t:Roll="3"/><t:CameraOrientationNED '
            'rdf:parseType="Resource"><t:Roll>0</t:Roll><t:Pitch>-80</t:Pitch><t:Yaw>40</t:Yaw></t:CameraOrientationNED>',
        ),
    ],
    ids=["dji", "dji rolled over", "pix4d", "parrot", "sensefly", "skydio"],
)
def test_every_maker_gives_the_same_attitude(tagged, xmp):
    attitude = tagged(xmp).attitude
    assert (heading_deg(attitude), tilt_deg(attitude)) == pytest.approx((40, 10))


@pytest.mark.parametrize(
    "xmp",
    [
        packet(DJI, 't:GimbalYawDegree="0" t:GimbalPitchDegree="0" t:GimbalRollDegree="0"'),
        packet(DJI, 't:GimbalYawDegree="n/a" t:GimbalPitchDegree="NaN" t:GimbalRollDegree="1/0"'),
        packet(DJI, "<<broken"),
    ],
    ids=["zeros", "no numbers", "not XML"],
)
def test_meaningless_angles_are_no_attitude(tagged, xmp):
    assert tagged(xmp).attitude is None


def test_hemispheres_and_the_altitude_reference_give_the_signs(tagged):
    gps = {
        GPS.GPSLatitudeRef: "S",
        GPS.GPSLatitude: (33, 30, 36),
        GPS.GPSLongitudeRef: "W",
        GPS.GPSLongitude: (70, 15, 0),
    }
    fix = tagged(gps=gps | {GPS.GPSAltitudeRef: b"\1", GPS.GPSAltitude: 12.5}).fix
    assert (fix.latitude, fix.longitude, fix.altitude_m) == pytest.approx((-33.51, -70.25, -12.5))


def test_xmp_gives_the_position_when_exif_has_none(tagged):
    zero = {GPS.GPSLatitude: (0, 0, 0), GPS.GPSLongitude: (0, 0, 0)}
    assert tagged(gps=zero).fix is None
    photo = tagged(packet(DJI, 't:GpsLatitude="+1.5" t:GpsLongtitude="-2.5" t:RelativeAltitude="+40.1"'), gps=zero)
    assert (photo.fix.latitude, photo.fix.longitude, photo.above_takeoff_m) == (1.5, -2.5, 40.1)


def test_dji_calibration_fits_a_resized_photo(tagged):
    photo = tagged(packet(DJI, DEWARP))
    assert photo.lens_source == "factory"
    expected = [3650 / 5472, 3640 / 3650 - 1, -12 / 5472, 24 / 5472, -0.27, 0.11, -0.03, 0.001, -0.002]
    assert photo.lens.terms == pytest.approx(expected)


def test_a_photo_that_the_camera_dewarped_is_not_dewarped_again(tagged):
    assert tagged(packet(DJI, DEWARP + ' t:DewarpFlag="1"')).lens.k1 == 0


def test_pix4d_calibration_is_in_millimetres_with_the_radial_terms_first(tagged):
    items = "".join(f"<rdf:li>{term}</rdf:li>" for term in (0.1, 0.2, 0.3, 0.004, 0.005))
    xmp = packet(
        PIX4D,
        't:PerspectiveFocalLength="4.5" t:PrincipalPoint="3.06,1.97"',
        f"<t:PerspectiveDistortion><rdf:Seq>{items}</rdf:Seq></t:PerspectiveDistortion>",
    )
    lens = tagged(xmp, {Base.FocalPlaneXResolution: 50, Base.FocalPlaneResolutionUnit: 4}).lens
    assert lens.terms == pytest.approx([0.75, 0, 0.01, -0.005, 0.1, 0.2, 0.3, 0.004, 0.005])


@pytest.mark.parametrize(
    ("exif", "focal", "source"),
    [
        ({Base.FocalLength: 5, Base.FocalPlaneXResolution: 16256, Base.ExifImageWidth: 4000}, 0.8, "tags"),
        ({Base.FocalLengthIn35mmFilm: 24}, 24 / 36, "tags"),
        (
            {
                Base.FocalLength: 5,
                Base.FocalPlaneXResolution: 16256,
                Base.ExifImageWidth: 2000,
                Base.FocalLengthIn35mmFilm: 28,
            },
            28 / 36,
            "tags",
        ),
        ({Base.FocalLength: 0}, 0.7, "guess"),
    ],
    ids=["sensor", "equivalent", "size tag changed by an editor", "none"],
)
def test_focal_length(tagged, exif, focal, source):
    photo = tagged(exif=exif)
    assert (photo.lens.focal, photo.lens_source) == (pytest.approx(focal, rel=1e-3), source)


def test_a_header_that_claims_an_absurd_size_is_refused_unread(tmp_path):
    Image.fromarray(np.zeros((100, 100), np.uint8)).save(tmp_path / "a.jpg")
    data = (tmp_path / "a.jpg").read_bytes().replace(b"\x08\x00\x64\x00\x64", b"\x08\xea\x60\xea\x60")
    (tmp_path / "a.jpg").write_bytes(data)
    with pytest.raises(InputError, match=r"60000 x 60000 .* limit"):
        read_photo(tmp_path / "a.jpg")


def test_damaged_tags_never_crash_the_reader(flight, tmp_path):
    header, random = np.frombuffer(flight.photos[0].read_bytes()[:2000], np.uint8), np.random.default_rng(0)
    outcomes = set()
    for _ in range(500):
        damaged = header.copy()
        damaged[random.integers(20, 800, 4)] = random.choice([0, 1, 2, 3, 5, 7, 10, 12, 255], 4)
        (tmp_path / "a.jpg").write_bytes(damaged.tobytes())
        try:
            outcomes.add(read_photo(tmp_path / "a.jpg").fix is not None)
        except InputError:
            outcomes.add("refused")
    assert outcomes >= {True, False}
