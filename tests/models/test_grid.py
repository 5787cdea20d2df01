import numpy as np
import pytest

from vqad import InputError
from vqad.models.grid import Grid, span


def test_selection_matches_up_to_round_off():
    grid = Grid.of({"a": [3, 1, 2], "b": 7, "c": np.arange(5) * 0.1})
    part, numbers = grid.select({"c": 0.3, "a": [1, 3], "b": 7})
    assert part.dims == ("a",)
    assert [grid.point(n) for n in numbers] == [{"a": a, "b": 7, "c": 0.1 * 3} for a in (1, 3)]
    with pytest.raises(InputError, match=r"nearest value is 0\.3"):
        grid.select({"c": 0.31})


def test_ranges_hold_the_decimals_that_people_type():
    assert span(0.1, 5, 50).tolist() == [k / 10 for k in range(1, 51)]


@pytest.mark.parametrize(
    "axes",
    [
        {"a": []},
        {"a": [1, 1]},
        {"a": np.nan},
        {"a": "1"},
        {"a": 1j},
        {"a": [[1]]},
        {"energy": 1},
        {"a": range(2000), "b": range(2000)},
    ],
)
def test_bad_axes(axes):
    with pytest.raises(InputError):
        Grid.of(axes)
