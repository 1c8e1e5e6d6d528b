"""A real Dask scheduler with two worker processes on loopback, and other executors."""

import json
import multiprocessing
import socket
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from distributed import Client
from helpers import free_ports
from scenes import UTM, ground, moved, other_sensor, save

import aerloom
from aerloom import InputError
from aerloom.runtime import cluster as clusters


@pytest.fixture
def cluster(tmp_path_factory):
    """Yield the scheduler's address and the workers. They run in another folder than the job."""
    folder, (port,) = tmp_path_factory.mktemp("dask"), free_ports(1)
    address, quiet = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *quiet]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", str(port))
        workers = [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, 60)
        yield address, workers


@pytest.mark.slow
def test_a_cluster_gives_the_same_map_though_a_worker_is_killed(
    cluster, flight, clean_map, make_map, run, tmp_path
):
    address, workers = cluster
    done = run("mosaic", flight.folder, "-o", "both.tif", "--scheduler", address, "--keep-work")
    assert (tmp_path / "both.tif").read_bytes() == clean_map.path.read_bytes(), done.stderr
    assert len(list((tmp_path / "both.aerloom-work/results").iterdir())) == 3  # a file for each process

    def progress(stage, done, total):
        if (stage, done) == ("Matching neighbours", 3):
            workers[0].kill()

    result = make_map(flight.folder, scheduler=address, progress=progress)
    assert workers[0].poll() is not None
    assert result.path.read_bytes() == clean_map.path.read_bytes()
    assert result.record["photos"] == clean_map.record["photos"]


@pytest.mark.slow
def test_a_cluster_registers_a_batch(cluster, run, tmp_path):
    save(tmp_path / "reference.tif", ground(), **UTM)
    for name, shift in (("a.tif", 5), ("b.tif", -7)):
        save(tmp_path / name, other_sensor(ground()), **moved(UTM, shift, 3))
    (tmp_path / "c.tif").write_text("no raster")
    here, there = (
        run("register", "reference.tif", "a.tif", "c.tif", "b.tif", "--json", "-o", *rest)
        for rest in (["here"], ["there", "--scheduler", cluster[0]])
    )
    assert here.returncode == there.returncode == 2
    assert ["error" in entry for entry in json.loads(there.stdout)["results"]] == [False, True, False]
    for name in ("a.tif", "b.tif", "a.report.json"):
        assert (tmp_path / "there" / name).read_bytes() == (tmp_path / "here" / name).read_bytes()


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        yield executor


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (
            {},
            {"surface": "dense", "colour": "wallis", "seam": "superpixel", "blend": "learned", "features": "sift"},
        ),
        ({}, {"warp": "elastic", "blend": "feather", "seam": "dynamic", "matcher": "attention"}),
        ({"sensor": "multispectral"}, {"index": "ndvi", "blend": "none"}),
    ],
    ids=["dense", "warped", "multispectral"],
)
def test_other_processes_can_do_every_kind_of_work(processes, simulate, tmp_path, kind, options):
    flight = simulate(photos=6, width=400, **kind)
    here = aerloom.mosaic(flight.folder, tmp_path / "here.tif", **options)
    for overwrite in (False, True):
        there = aerloom.mosaic(
            flight.folder,
            tmp_path / "there.tif",
            scheduler=processes,
            keep_work=True,
            overwrite=overwrite,
            **options,
        )
        assert there.path.read_bytes() == here.path.read_bytes()
    assert "Rendering" in there.reused


@pytest.mark.slow
def test_any_executor_will_do(flight, clean_map, make_map):
    with ThreadPoolExecutor(3) as executor:
        assert make_map(flight.folder, scheduler=executor).path.read_bytes() == clean_map.path.read_bytes()


def test_a_worker_that_cannot_see_a_photo_does_not_call_it_damaged(photos, make_map):
    def progress(stage, done, total):
        if (stage, done) == ("Reading photos", total):
            photos[3].unlink()

    with ThreadPoolExecutor(1) as executor, pytest.raises(InputError, match=f"Cannot read .*{photos[3].name}"):
        make_map(scheduler=executor, progress=progress)


def test_a_scheduler_that_does_not_answer_is_named(refusal, flight, monkeypatch):
    monkeypatch.setattr(clusters, "CONNECTING_S", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        assert f"No Dask scheduler answers at {address}" in refusal(InputError, flight.folder, scheduler=address)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install ".[cluster]"' in refusal(InputError, flight.folder, scheduler=address)
