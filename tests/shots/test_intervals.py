import pytest
from scipy import stats

from vqad.shots.intervals import wilson


@pytest.mark.parametrize("successes", [0, 1, 7, 12])
def test_wilson_matches_scipy(successes):
    expected = stats.binomtest(successes, 12).proportion_ci(2 * stats.norm.cdf(1) - 1, "wilson")
    assert wilson(successes, 12) == pytest.approx(tuple(expected))
