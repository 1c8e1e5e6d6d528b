import numpy as np
import pytest

from aerloom.geometry.robust import fit_similarity_robustly, sigma_of


def test_a_similarity_survives_a_third_of_gross_errors():
    random = np.random.default_rng(0)
    source = random.normal(size=(60, 2)) @ [1, 1j]
    target = (30 + 40j) * source + 7 + random.normal(0, 0.1, (60, 2)) @ [1, 1j]
    target[:20] += 500
    assert fit_similarity_robustly(source, target) == pytest.approx((30 + 40j, 7), abs=0.1)


@pytest.mark.parametrize("dimensions", [1, 2])
def test_sigma_is_that_of_normal_errors(dimensions):
    lengths = np.linalg.norm(np.random.default_rng(0).normal(0, 3, (20_000, dimensions)), axis=1)
    assert sigma_of(lengths, dimensions) == pytest.approx(3, rel=0.03)
