import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from swarmclust.search.projection import project, projected_shape


@pytest.mark.parametrize(
    ("dtype", "scale"), [(np.float32, 1e-30), (np.float32, 1e30), (np.float64, 1e120)]
)
def test_rows_in_few_dimensions_keep_their_distances(dtype, scale):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1500, 20)) @ rng.normal(size=(20, 200)) + 50
    narrow = project((rows * scale).astype(dtype), 32, rng)
    assert narrow.shape == (1500, 32)
    assert narrow.dtype == dtype
    np.testing.assert_allclose(pdist(narrow[:99].astype(float)) / scale, pdist(rows[:99]), 1e-3)


@given(st.floats(0, 1e6), st.integers(2, 10**7), st.integers(97, 10**5), st.integers(2, 5000))
def test_more_time_gives_more_rows_and_then_more_axes(affordable, n, d, k):
    rows, axes = projected_shape(affordable, n, d, k)
    assert rows <= n
    assert 32 <= axes <= d / 2
    assert axes == 32 or rows == min(80 * k, n)
    more_rows, more_axes = projected_shape(2 * affordable, n, d, k)
    assert more_rows >= rows
    assert more_axes >= axes
