import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from reproduce.metrics.groups import correlate

# Few distinct values, so that ties and constant groups are common.
value = st.integers(-6, 6).map(lambda n: n / 10)
rows = st.lists(st.tuples(st.sampled_from("abc"), value, value), min_size=8, max_size=40)


def fit(rows):
    return correlate(pd.DataFrame(rows, columns=["key", "x", "y"]), ["key"], "x", "y")


@given(rows)
def test_agrees_with_scipy(rows):
    for row in fit(rows).itertuples():
        x, y = np.array([pair for key, *pair in rows if key == row.key]).T
        assert row.n == len(x)
        if np.ptp(x) == 0 or np.ptp(y) == 0:
            assert np.isnan([row.pearson, row.spearman]).all()
        else:
            expected = [stats.linregress(x, y)[0], stats.pearsonr(x, y)[0]]
            assert [row.slope, row.pearson] == pytest.approx(expected, abs=1e-12)
            assert row.spearman == pytest.approx(stats.spearmanr(x, y)[0], abs=1e-12)


@given(rows, st.floats(1e-15, 1e6), st.floats(-10, 10))
def test_scale_and_offset_change_only_the_slope(rows, scale, offset):
    moved = fit([(key, x, (y + offset) * scale) for key, x, y in rows])
    moved["slope"] /= scale
    pd.testing.assert_frame_equal(moved, fit(rows), atol=1e-9, rtol=0)


@given(rows, st.data())
def test_row_order_changes_no_bit(rows, data):
    shuffled = data.draw(st.permutations(rows))
    pd.testing.assert_frame_equal(fit(shuffled), fit(rows), check_exact=True)


@given(st.floats(0.001, 1), st.integers(2, 9), st.booleans())
def test_constant_input_has_no_correlation_and_no_slope(level, count, last_bit):
    levels = [level] * (count - 1) + [np.nextafter(level, 2) if last_bit else level]
    row = fit([("a", step / 5, y) for step, y in enumerate(levels)]).iloc[0]
    assert row.slope == 0
    assert np.isnan([row.pearson, row.spearman]).all()


def test_symmetric_rise_and_fall_has_no_trend():
    row = fit([("a", 0.2, 0.1), ("a", 0.4, 0.7), ("a", 0.6, 0.1)]).iloc[0]
    assert [row.slope, row.pearson, row.spearman] == [0, 0, 0]
