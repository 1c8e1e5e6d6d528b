"""The report in a real browser."""

import io

import numpy as np
import pytest
from helpers import copy_photos, rewrite
from PIL import Image
from PIL.ExifTags import Base
from scenes import UTM, ground, moved, save

import aerloom

ODD_NAME = "<img src=x onerror=alert(1)> \"a\" & 'b' 照片.jpg"
ODD_CAMERA = "</td><script>alert(2)</script>"


@pytest.fixture(scope="module")
def result(flight, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    photos = copy_photos(flight.photos, folder / "photos")
    for photo in photos:
        rewrite(photo, tags={Base.Model: ODD_CAMERA})
    photos[0].rename(photos[0].with_name("A " + ODD_NAME))
    photos[0].with_name(ODD_NAME).touch()
    return aerloom.mosaic(folder / "photos", folder / 'it\'s <b>"the" map.tif')


@pytest.fixture
def page(opened, result):
    return opened(result.report_path)


@pytest.fixture
def opened(browser):
    """Open a page offline. It must raise no error and ask for nothing."""
    page, troubles = browser.new_page(viewport={"width": 1200, "height": 800}, offline=True), []
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda trouble: troubles.append(str(trouble)))
    page.on(
        "request",
        lambda request: (
            request.url.startswith("data:") or request.is_navigation_request() or troubles.append(request.url)
        ),
    )
    yield lambda path: page.goto(path.as_uri()) and page
    page.close()
    assert troubles == []


def middle_of_the_map(page):
    clip = {"x": 550, "y": 150, "width": 450, "height": 500}
    return np.asarray(Image.open(io.BytesIO(page.screenshot(clip=clip))).convert("RGB"), float)


def view_box(page):
    return np.array(page.locator("svg").get_attribute("viewBox").split(), float)


def test_the_map_is_drawn_and_each_layer_changes_it(page):
    plain = middle_of_the_map(page)
    assert plain[..., 1].mean() > plain[..., 2].mean() + 20
    whole = page.locator("svg").screenshot(mask=[page.locator(".layers")])
    for layer in ("footprints", "seams", "overlap", "weak-spots"):
        page.check(f"[data-layer={layer}]")
        assert page.locator(f"#{layer}").is_visible()
        assert page.locator("svg").screenshot(mask=[page.locator(".layers")]) != whole
        page.uncheck(f"[data-layer={layer}]")
        assert np.array_equal(middle_of_the_map(page), plain)


def test_pan_zoom_and_fit(page):
    start = view_box(page)
    page.mouse.move(700, 300)
    place = page.inner_text("output")
    page.mouse.wheel(0, -400)
    page.wait_for_function("width => document.querySelector('svg').viewBox.baseVal.width < width / 2", arg=start[2])
    zoomed = view_box(page)
    page.mouse.down()
    page.mouse.move(800, 300)
    page.mouse.up()
    assert view_box(page)[0] == pytest.approx(zoomed[0] - zoomed[2] / 8, abs=1)
    assert page.inner_text("output") == place  # the ground under the pointer stayed there throughout
    page.click("text=Fit")
    assert view_box(page) == pytest.approx(start)


def test_the_figures_are_those_of_the_record(page, result):
    text, record = page.inner_text("main"), result.record
    assert f"{record['map']['area_m2'] / 1e4:.2f} ha" in text
    assert f"{100 * record['map']['gsd_m']:.3g} cm per pixel" in text
    assert f"Reprojection error, px\t{record['accuracy']['reprojection_error_px']['median']:.2f}" in text
    assert "GPS residual, horizontal" in text
    assert page.locator("#footprints g").count() == 18


def test_names_and_tags_stay_text(page, result):
    assert page.locator("#skipped td").all_text_contents() == [ODD_NAME, "the file is empty"]
    assert page.inner_text("h1") == result.path.name
    assert ODD_CAMERA in page.inner_text("main")
    assert "A " + ODD_NAME in page.locator("#footprints title").all_text_contents()
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)


def test_a_registration_is_shown_before_and_after(opened, tmp_path):
    moving = save(tmp_path / ODD_NAME.replace(".jpg", ".tif"), ground(), **moved(UTM, 9, 6))
    aerloom.register(save(tmp_path / "reference.tif", ground(), **UTM), moving).write(tmp_path / "out.tif")
    page = opened(tmp_path / "out.report.html")
    assert moving.name in page.inner_text("main")
    page.check("[value=swipe]")
    page.fill("[name=amount]", "1")
    reference = middle_of_the_map(page)
    for mode in ("swipe", "checkerboard"):
        page.check(f"[value={mode}]")
        page.fill("[name=amount]", "0.3")
        differences = {}
        for stage in ("before", "after"):
            page.check(f"[value={stage}]")
            differences[stage] = np.abs(middle_of_the_map(page) - reference).mean()
        assert differences["after"] < 1 < 5 < differences["before"]
    page.check("[data-layer=ties]")
    assert np.abs(middle_of_the_map(page) - reference)[..., 0].max() > 100
