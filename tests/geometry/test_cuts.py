import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow

from aerloom.geometry.cuts import minimum_cut

SIDE = 30
CELLS = np.arange(SIDE**2).reshape(SIDE, SIDE)
COLUMNS = CELLS % SIDE
FREE = (COLUMNS > 2) & (COLUMNS < 27)
EDGES = np.hstack([[CELLS[:, :-1].ravel(), CELLS[:, 1:].ravel()], [CELLS[:-1].ravel(), CELLS[1:].ravel()]])


@pytest.mark.parametrize("seed", range(3))
def test_the_cut_is_as_cheap_as_the_maximum_flow(seed):
    prices = np.random.default_rng(seed).uniform(1, 20, (SIDE, SIDE)).astype(np.float32)
    first = minimum_cut(prices, COLUMNS < 15, COLUMNS >= 15, FREE).ravel()
    capacities = np.rint(100 * prices.ravel()[EDGES].sum(axis=0)).astype(np.int32)
    nodes = np.where(FREE, CELLS, np.where(COLUMNS < 15, 0, SIDE - 1)).ravel()[EDGES].astype(np.int32)
    graph = sparse.csr_array((capacities, nodes), (SIDE**2,) * 2)
    flow = maximum_flow(graph + graph.T, 0, SIDE - 1).flow_value
    assert capacities[first[EDGES[0]] != first[EDGES[1]]].sum() == pytest.approx(flow, rel=0.01)


def test_even_prices_do_not_lead_the_cut_through_what_is_dear():
    prices = np.ones((SIDE, SIDE), np.float32)
    prices[10:20, 10:20] = 50
    first = minimum_cut(prices, COLUMNS < 15, COLUMNS >= 15, FREE)
    assert first[10:20, 10:20].all() or not first[10:20, 10:20].any()
