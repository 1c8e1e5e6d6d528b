import numpy as np

from aerloom.geometry.surface import fit_surface, have_company


def hills(east, north):
    return 6 * np.sin(east / 40) + 0.1 * north


def scattered(count=8000):
    random = np.random.default_rng(0)
    east, north = random.uniform(-100, 100, (2, count))
    return np.column_stack([east, north, hills(east, north) + random.normal(0, 0.05, count)])


def test_the_surface_follows_hills_and_passes_under_a_house():
    points = scattered()
    points[(np.abs(points[:, :2] - 20) < 6).all(axis=1), 2] += 5
    surface = fit_surface(points, np.ones(len(points)), footprint_m=80, noise_m=0.05)
    east, north = np.meshgrid(np.arange(-90.0, 90), np.arange(-90.0, 90))
    errors = np.abs(surface.at(east, north) - hills(east, north))
    assert np.median(errors) < 0.04
    assert errors.max() < 0.4


def test_a_point_far_below_its_neighbours_has_no_company():
    points = scattered()
    points[0, 2] -= 8
    company = have_company(points, 0.15)
    assert not company[0]
    assert company.mean() > 0.99


def test_a_diagonal_corridor_needs_few_cells():
    along, across = np.random.default_rng(0).uniform([0, -30], [5000, 30], (20_000, 2)).T
    surface = fit_surface(np.column_stack([along + across, along - across, 0 * along]), np.ones(20_000), 80, 0.05)
    assert np.prod(surface.shape) < 2_500_000


def test_tiles_join_without_a_step(monkeypatch):
    points = scattered()
    points = points[np.hypot(points[:, 0] - 10, points[:, 1]) > 8]  # a pond
    whole = fit_surface(points, np.ones(len(points)), footprint_m=20, noise_m=0.05)
    east, north = np.meshgrid(*[np.arange(-99, 99, 0.2)] * 2)
    expected = whole.at(east, north)
    monkeypatch.setattr("aerloom.geometry.surface.TILE_CELLS", 256)
    tiled = fit_surface(points, np.ones(len(points)), footprint_m=20, noise_m=0.05)
    assert len(tiled.tiles.get()) > 16
    assert np.abs(tiled.at(east, north) - expected).max() < 0.01
