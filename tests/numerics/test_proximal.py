import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from simstudy.numerics.proximal import count_cut, shrink_to_count


@given(arrays(np.float32, st.integers(1, 80), elements=st.integers(-30, 30)), st.integers(1, 90))
def test_shrinking_to_a_count_keeps_ties_and_matches_sorting(values, count):
    sizes = np.sort(np.abs(values))[::-1]
    last = sizes[min(count, len(sizes)) - 1]
    level = sizes[sizes < last].max(initial=0)
    np.testing.assert_array_equal(np.abs(values) > count_cut(values, count), np.abs(values) > level)
    shrink_to_count(shrunk := values.copy(), count)
    np.testing.assert_array_equal(shrunk != 0, np.abs(values) > level)
    following = sizes[count] if count < len(sizes) else 0
    np.testing.assert_allclose(shrunk, np.sign(values) * np.maximum(np.abs(values) - following, 0), atol=2e-4)
