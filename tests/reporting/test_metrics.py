import numpy as np
import pytest
from scenes import ground
from skimage import measure
from skimage import metrics as theirs

from aerloom import InputError, metrics

FIRST = ground()[:90, :120]
SECOND = np.clip(FIRST + np.random.default_rng(0).normal(5, 9, FIRST.shape), 0, 255).astype(np.uint8)
GREYS = FIRST[..., 1], SECOND[..., 1]


def test_measures_agree_with_scikit_image():
    assert metrics.psnr(FIRST, SECOND) == pytest.approx(theirs.peak_signal_noise_ratio(FIRST, SECOND))
    assert metrics.ssim(FIRST, SECOND) == pytest.approx(theirs.structural_similarity(FIRST, SECOND, channel_axis=2))
    assert metrics.normalised_mutual_information(*GREYS) == pytest.approx(
        theirs.normalized_mutual_information(*GREYS)
    )
    assert metrics.entropy(GREYS[0]) == pytest.approx(measure.shannon_entropy(GREYS[0]))


def test_measures_of_known_images():
    ramp = np.add.outer(3 * np.arange(16), 4 * np.arange(16))
    assert (metrics.average_gradient(ramp), metrics.energy_gradient(ramp)) == pytest.approx((np.sqrt(12.5), 25))
    assert metrics.standard_deviation(ramp) == pytest.approx(ramp.std())
    assert metrics.mae(np.zeros((2, 2), np.uint8), np.full((2, 2), 200, np.uint8)) == 200
    rows, columns = np.indices((8, 8))
    assert (metrics.mutual_information(rows, 7 - rows), metrics.mutual_information(rows, columns)) == pytest.approx(
        (3, 0)
    )
    found, true = [[0, 0.5], [2, 0], [3, 4]], np.zeros((3, 2))
    assert metrics.checkpoint_rmse(found, true) == pytest.approx(np.sqrt(29.25 / 3))
    assert [metrics.correct_matches(found, true, tolerance)[0] for tolerance in (1, 3)] == [1, 2]


@pytest.mark.parametrize(
    "name",
    [
        "mae",
        "psnr",
        "ssim",
        "mutual_information",
        "normalised_mutual_information",
        "entropy",
        "standard_deviation",
        "average_gradient",
        "energy_gradient",
    ],
)
def test_a_mask_is_the_same_as_a_crop(name):
    function = getattr(metrics, name)
    images = GREYS[: 2 if "second" in function.__annotations__ else 1]
    mask = np.broadcast_to(np.arange(120) >= 70, (90, 120))
    cropped = function(*(image[:, :70] for image in images))
    assert function(*images, mask=mask) == pytest.approx(cropped)
    assert function(np.ma.masked_array(images[0], mask), *images[1:]) == pytest.approx(cropped)
    with pytest.raises(InputError):
        function(*images, mask=np.ones((90, 120)))
