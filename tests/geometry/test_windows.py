import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from aerloom.geometry.windows import Canvas, Window

WHOLE = Window(-400, -400, 700, 700)
windows = st.builds(
    lambda left, top, width, height: Window(left, top, left + width, top + height),
    *[st.integers(-400, 400)] * 2,
    *[st.integers(1, 300)] * 2,
)


@given(st.lists(windows, max_size=4), windows)
def test_a_canvas_holds_what_a_plain_array_would(painted, read):
    canvas, plain = Canvas(-1, np.int32), np.full(WHOLE.shape, -1)
    for seed, window in enumerate(painted):
        values = np.random.default_rng(seed).integers(9, size=window.shape, dtype=np.int32)
        canvas.paint(window, values, values > 2)
        plain[window.within(WHOLE)][values > 2] = values[values > 2]
    assert np.array_equal(canvas[read], plain[read.within(WHOLE)])


@given(windows)
def test_where_finds_a_window_again(window):
    mask = np.zeros(WHOLE.shape, bool)
    mask[window.within(WHOLE)] = True
    assert WHOLE.where(mask) == window
