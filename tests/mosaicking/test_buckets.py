"""Photos and maps in a real S3-compatible server on loopback: SeaweedFS, whose program is `weed`."""

import json
import os
import shutil
import subprocess
import time

import boto3
import pytest
from botocore.exceptions import BotoCoreError, ClientError
from helpers import free_ports
from scenes import UTM, ground, moved, other_sensor, save

import aerloom
from aerloom import InputError

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if not shutil.which("weed") and not os.environ.get("CI"):
        pytest.skip("SeaweedFS is not on the PATH")
    folder = tmp_path_factory.mktemp("s3")
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    user = {"name": "test", "credentials": [{"accessKey": "key", "secretKey": "secret"}], "actions": ["Admin"]}
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    options = {
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "dir": folder,
        "s3.config": folder / "users.json",
        **ports,
    }
    options |= {"s3.port.iceberg": 0, "master.telemetry": "false", "master.volumeSizeLimitMB": 64, "volume.max": 30}
    command = ["weed", "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    with (
        pytest.MonkeyPatch.context() as patch,
        subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as weed,
    ):
        for name, value in {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
            "AWS_ACCESS_KEY_ID": "key",
            "AWS_SECRET_ACCESS_KEY": "secret",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "NO_PROXY": "127.0.0.1",
        }.items():
            patch.setenv(name, value)
        try:
            client, deadline = boto3.Session().client("s3"), time.monotonic() + 90
            while not answers(client):
                assert time.monotonic() < deadline and weed.poll() is None
                time.sleep(0.5)
            yield client
        finally:
            weed.kill()


def answers(client):
    try:
        return client.create_bucket(Bucket="farm")
    except BotoCoreError, ClientError:
        return None


@pytest.fixture
def bucket(server, flight, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for key in keys_in(server):
        server.delete_object(Bucket="farm", Key=key)
    for photo in flight.photos:
        server.upload_file(str(photo), "farm", f"day 1/{photo.name}")
    server.upload_file(str(flight.photos[0]), "farm", "day 10/other.jpg")
    return server


def keys_in(client, prefix=""):
    return [entry["Key"] for entry in client.list_objects_v2(Bucket="farm", Prefix=prefix).get("Contents", [])]


def content(client, key):
    return client.get_object(Bucket="farm", Key=key)["Body"].read()


def test_photos_and_outputs_in_a_bucket(bucket, clean_map, run, tmp_path):
    done = run("mosaic", "s3://farm/day 1/", "-o", "s3://farm/maps/map.tif")
    assert "Map: s3://farm/maps/map.tif" in done.stderr
    assert keys_in(bucket, "maps") == ["maps/map.report.html", "maps/map.report.json", "maps/map.tif"]
    assert content(bucket, "maps/map.tif") == clean_map.path.read_bytes()
    assert json.loads(content(bucket, "maps/map.report.json"))["photos"] == clean_map.record["photos"]
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match=r"s3://farm/maps/map\.tif exists already"):
        aerloom.mosaic("s3://farm/day 1", "s3://farm/maps/map.tif")

    save(tmp_path / "reference.tif", ground(), **UTM)
    save(tmp_path / "moving.tif", other_sensor(ground()), **moved(UTM, 5, 3))
    assert run("register", "reference.tif", "moving.tif", "-o", "s3://farm/aligned").returncode == 0
    assert "aligned/moving.tif" in keys_in(bucket)


def test_changed_and_removed_objects_are_never_served_stale(bucket, flight):
    fetched = []

    def again():
        def progress(stage, done, total):
            fetched.extend([total] * (stage == "Fetching" and not done))

        return aerloom.mosaic("s3://farm/day 1", "map.tif", keep_work=True, overwrite=True, progress=progress)

    again()
    bucket.delete_object(Bucket="farm", Key=f"day 1/{flight.photos[0].name}")
    bucket.put_object(
        Bucket="farm", Key=f"day 1/{flight.photos[1].name}", Body=bytes(flight.photos[1].stat().st_size)
    )
    assert again().record["counts"] == {"matched": 16, "position": 0, "skipped": 1}
    assert fetched == [18, 1]


def test_a_position_file_may_lie_among_the_photos(bucket, clean_map):
    rows = (
        f"{at['name']} {at['longitude'] + 0.001} {at['latitude']} {at['altitude_m']}"
        for at in clean_map.record["photos"]
    )
    bucket.put_object(Bucket="farm", Key="day 1/geo.txt", Body="\n".join(["EPSG:4326", *rows]).encode())
    result = aerloom.mosaic("s3://farm/day 1", "map.tif", geo="s3://farm/day 1/geo.txt")
    assert result.record["map"]["bounds"][0] - clean_map.record["map"]["bounds"][0] == pytest.approx(77, abs=2)


def test_what_is_wrong_with_a_bucket_is_said(bucket, refusal, flight, monkeypatch):
    assert "no folder of photos or videos, at s3://farm/day" in refusal(InputError, "s3://farm/day")
    assert "Cannot list s3://absent/day" in refusal(InputError, "s3://absent/day")
    assert "at s3://farm/gcp.txt" in refusal(InputError, flight.folder, gcp="s3://farm/gcp.txt")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
    message = refusal(InputError, "s3://farm/day 1")
    assert "Signature" in message and "mistyped" not in message
