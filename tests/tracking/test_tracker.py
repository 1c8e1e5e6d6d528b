import os
import pickle

import cv2
import numpy as np
import pytest
from videos import HEIGHT, WIDTH, backdrop, emblem, shot, stroll

from aerloom import InputError, Tracker
from aerloom.reporting.box_scores import overlap

NANO = os.environ.get("AERLOOM_NANOTRACK")
needs_weights = pytest.mark.skipif(not NANO, reason="AERLOOM_NANOTRACK names no folder of weights")
CORES = [{}, {"core": "plain-kcf"}, pytest.param({"core": "nano", "weights": NANO}, marks=needs_weights)]


def follow(shots, change=lambda frame: frame, **options):
    """Return each later frame's overlap with the truth, or None where no box was given."""
    tracker = Tracker(change(shots[0][0]), shots[0][1], **options)
    boxes = [(tracker.update(change(frame)), truth) for frame, truth in shots[1:]]
    return [box and (float(overlap(np.array(box), np.array(truth))) if truth else 0.0) for box, truth in boxes]


@pytest.mark.parametrize("options", CORES)
def test_follows_a_moving_target(options):
    assert min(follow(stroll(), **options)) > 0.75


def test_follows_a_target_that_doubles_in_size():
    assert min(follow([shot(150 - step / 2, 120 - step / 2, 40 + step) for step in range(41)])) > 0.75


def test_follows_a_camera_that_turns_full_circle():
    frame, box = shot(WIDTH / 2 - 24, HEIGHT / 2 - 24)
    turns = (cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), angle, 1) for angle in range(0, 360, 4))
    assert min(follow([(cv2.warpAffine(frame, turn, (WIDTH, HEIGHT)), box) for turn in turns])) > 0.75


def test_follows_through_jolts_of_the_camera():
    frame, (x, y, *size) = shot(100, 120, 32)
    shifts = [0] * 10 + [110, 110, 0, 110]
    assert min(follow([(np.roll(frame, shift, 1), (x + shift, y, *size)) for shift in shifts])) > 0.75


@pytest.mark.parametrize("options", CORES)
@pytest.mark.parametrize("side", [32, 48, 75])
def test_reports_an_absence_and_finds_the_target_elsewhere_at_another_size(side, options):
    overlaps = follow(stroll(30) + [shot()] * 30 + [shot(290, 190, side)] * 30, **options)
    assert overlaps[32:59] == [None] * 27
    assert min(overlaps[-10:]) > 0.6


def test_a_twin_that_was_there_all_along_is_not_taken_for_the_target():
    shots = stroll(40) + [shot() for _ in range(30)]
    for frame, _ in shots:
        frame[200:248, 300:348] = cv2.resize(emblem()[::-1], (48, 48), interpolation=cv2.INTER_AREA)
    assert follow(shots)[42:] == [None] * 27


def test_state_and_confidence_tell_of_the_last_frame():
    tracker = Tracker(*shot(60, 80))
    tracker.update(shot(62, 80)[0])
    assert tracker.state == "tracking"
    assert 0.9 < tracker.confidence <= 1
    for _ in range(5):
        tracker.update(backdrop())
    assert (tracker.state, tracker.confidence, tracker.box) == ("absent", 0, None)


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame[..., 1],
        lambda frame: frame[..., :1],
        lambda frame: frame[..., ::-1],
        lambda frame: cv2.cvtColor(frame, cv2.COLOR_RGB2RGBA),
        lambda frame: frame.astype(np.uint16) * 257,
        lambda frame: frame[..., 1].astype(np.uint16) + 30_000,
        lambda frame: np.where(frame == 90, np.nan, frame / 255),
    ],
    ids=["grey", "one band", "reversed view", "alpha", "16 bits", "thermal counts", "float with holes"],
)
def test_frames_of_any_type(change):
    assert min(follow(stroll(), change)) > 0.7


def test_a_target_of_8_pixels():
    assert min(follow([shot(60 + step, 80 + step // 2, 8) for step in range(30)])) > 0.5


def test_a_target_that_fills_the_frame():
    frame = shot(100, 50, 200)[0]
    assert min(follow([(np.roll(frame, step, 1), (0, 0, WIDTH, HEIGHT)) for step in range(10)])) > 0.85


def test_a_frame_of_another_size_gives_a_box_in_its_own_pixels():
    tracker = Tracker(*shot(60, 80))
    assert tracker.update(cv2.resize(shot(62, 80)[0], None, fx=2, fy=2)) == pytest.approx((124, 160, 96, 96), abs=4)
    with pytest.raises(InputError, match="other proportions"):
        tracker.update(backdrop()[:, :300])


def test_the_callers_array_may_be_reused_and_is_not_changed():
    shots, buffer = stroll(20) + [shot()] * 10, np.empty_like(backdrop())

    def into_buffer(frame):
        buffer[:] = frame
        return buffer

    assert follow(shots, into_buffer) == follow(shots)
    assert (buffer == backdrop()).all()


def test_what_it_keeps_does_not_grow():
    shots, sizes = stroll(20), []
    tracker = Tracker(*shots[0])
    for _ in range(40):
        for frame, _ in shots + shots[::-1]:
            tracker.update(frame)
        sizes.append(len(pickle.dumps(tracker)))
    assert sizes[-1] < 1.02 * sizes[20]


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ((500, 10, 40, 40), "outside"),
        ((390, 290, 60, 60), "Most of the box"),
        ((10, 10, 0, 40), "needs a size"),
        ((10, 10, -20, 40), "needs a size"),
        ((10, 10, np.nan, 40), "four numbers"),
        ((10, 10, 40), "four numbers"),
        (None, "four numbers"),
    ],
)
def test_bad_boxes(box, message):
    with pytest.raises(InputError, match=message):
        Tracker(backdrop(), box)


@pytest.mark.parametrize("noise", [0, 2])
def test_a_blank_box(noise):
    sky = np.linspace(150, 220, WIDTH) + np.random.default_rng(0).normal(0, noise, (HEIGHT, WIDTH))
    with pytest.raises(InputError, match="blank"):
        Tracker(sky.astype(np.uint8), (100, 100, 40, 40))


@pytest.mark.parametrize("frame", [None, np.zeros((0, 0)), np.zeros((30, 30, 5)), np.zeros(30), "frame.png"])
def test_bad_frames(frame):
    with pytest.raises(InputError, match="A frame must be"):
        Tracker(*shot(60, 80)).update(frame)


def test_bad_cores_and_weights(tmp_path):
    def refusal(**options):
        with pytest.raises(InputError) as caught:
            Tracker(*shot(60, 80), **options)
        return str(caught.value)

    assert "kcf, plain-kcf, nano" in refusal(core="csrt")
    assert "needs weights" in refusal(core="nano")
    assert "takes no weights" in refusal(weights=tmp_path)
    assert "backbone in its name" in refusal(core="nano", weights=tmp_path)
    (tmp_path / "backbone.onnx").write_text("not a network")
    assert "damaged" in refusal(core="nano", weights=tmp_path)
