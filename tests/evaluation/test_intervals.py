import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from keelwatch.evaluation import intervals


@given(st.integers(1, 500), st.floats(0, 1))
def test_a_share_has_wilsons_interval(total, part):
    hits = round(part * total)
    found, known = intervals.share(hits / total, total), stats.binomtest(hits, total).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(known, abs=1e-9)


def test_a_rate_has_the_exact_poisson_interval():
    none, even = (intervals.rate(np.full(5, each), np.full(5, 0.4)) for each in (0.0, 2.0))
    assert (none.value, none.low, none.high) == pytest.approx((0, 0, 3.6889 / 2), abs=1e-3)
    assert (even.value, even.low, even.high) == pytest.approx((5, 4.7954 / 2, 18.3904 / 2), abs=1e-3)


def test_alarms_that_cluster_in_one_mission_widen_the_rate():
    even, clustered = (intervals.rate(np.array(counts), np.ones(5)) for counts in ([2] * 5, [10, 0, 0, 0, 0]))
    assert clustered.value == even.value
    assert clustered.high - clustered.low > 3 * (even.high - even.low)


@pytest.mark.parametrize(("size", "ranks"), [(1, (1, 1)), (5, (1, 5)), (10, (2, 9)), (20, (6, 15)), (100, (40, 61))])
def test_a_median_lies_between_the_tabulated_ranks(size, ranks):
    found = intervals.median(list(range(size, 0, -1)))
    assert (found.value, (found.low, found.high)) == ((size + 1) / 2, ranks)


def test_the_interval_of_a_mean_share_covers_the_truth():
    rng, truths, sizes = np.random.default_rng(0), np.array([0.95, 0.6, 0.8]), np.array([20, 4, 8])
    found = [
        intervals.mean([intervals.share(k / n, n) for k, n in zip(rng.binomial(sizes, truths), sizes, strict=True)])
        for _ in range(1000)
    ]
    assert 0.93 < np.mean([each.low <= truths.mean() <= each.high for each in found]) < 0.995
