import pytest

from tests import published


@pytest.mark.parametrize("table", published.TABLES)
def test_published_values(table):
    rows = list(published.TABLES[table]())
    assert rows
    assert [str(row) for row in rows if not row.agrees()] == []
