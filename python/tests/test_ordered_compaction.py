import pyarrow as pa
import pytest

import lakeio

GRID = pa.table({"x": [3, 0, 2, 1] * 2, "y": ["b"] * 4 + ["a"] * 4})


def stored(table):
    return " ".join(f"{row['x']}{row['y']}" for row in table.scan().to_arrow().to_pylist())


@pytest.mark.parametrize(
    ("order", "rows"),
    [
        ({"sort_by": "x"}, "0b 0a 1b 1a 2b 2a 3b 3a"),
        ({"sort_by": ["y", "x"]}, "0a 1a 2a 3a 0b 1b 2b 3b"),
        ({"zorder_by": ("x", "y")}, "0a 1a 0b 1b 2a 3a 2b 3b"),
    ],
)
def test_compaction_puts_rows_in_order(lake, order, rows):
    table = lake.create_table("t", GRID.schema)
    written = table.write(GRID)
    assert table.compact(**order).id == written.id + 1
    assert stored(table) == rows
    assert table.changes(after=written.id).count() == 0


def test_a_filter_chooses_the_partitions_to_sort(lake):
    table = lake.create_table("t", GRID.schema, partition_by=["y"])
    table.write(GRID)
    table.compact(sort_by="x", filter="y = 'b'")
    assert stored(table) == "3a 0a 2a 1a 0b 1b 2b 3b"


def test_orders_that_are_refused(lake, orders):
    with pytest.raises(lakeio.InvalidInput, match="primary key"):
        orders.compact(sort_by="qty")
    table = lake.create_table("t", GRID.schema)
    for order, cause in [
        ({"sort_by": "x", "zorder_by": ["x", "y"]}, "not both"),
        ({"sort_by": []}, "no column"),
        ({"zorder_by": ["x", "nope"]}, "nope"),
        ({"sort_by": 3}, "list of column names"),
    ]:
        with pytest.raises(lakeio.InvalidInput, match=cause):
            table.compact(**order)
