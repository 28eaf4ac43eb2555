"""Overwrites, deletes, updates, look-ups and transactions."""

from datetime import date, datetime, timezone
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

import lakeio
from rows import ORDERS, TYPES, assert_same, every_type, order_rows, tuples

QTY_IS_0 = {"op": "=", "args": [{"column": ["qty"]}, {"value": 0}]}


@pytest.mark.parametrize("key", [["id"], []])
def test_update_delete_and_overwrite(any_lake, key):
    table = any_lake.create_table("t", ORDERS, primary_key=key)
    table.write(order_rows((1, 1, "a"), (2, 2, "b"), (3, 3, "c")))
    assert table.update({"qty": 0, "note": None}, filter="id = 1").operation == "update"
    assert tuples(table.scan(filter=QTY_IS_0)) == [(1, 0, None)]
    last = table.delete(filter=QTY_IS_0)
    assert table.delete(filter="qty = 0") == table.update({"qty": 1}, "id = 9") == last
    table.overwrite(order_rows((4, 4, "d")).to_reader(), filter="qty > 2")
    assert tuples(table.scan()) == [(2, 2, "b"), (4, 4, "d")]
    table.overwrite(table.scan(filter="id = 2"))
    assert tuples(table.scan()) == [(2, 2, "b")]


def test_update_takes_every_type(lake):
    table = lake.create_table("t", every_type(1), primary_key="id")
    table.write(every_type(1))
    for row in range(6):
        want = every_type(6)[row : row + 1].drop_columns(["id", "time_ns"])
        table.update(want.to_pylist()[0])
        assert_same(table.scan(want.column_names).to_arrow(), want)
    table.update(dict.fromkeys(TYPES))
    assert tuples(table.scan(list(TYPES))) == [(None,) * len(TYPES)]
    table.update({"map": {"k": 1}, "decimal38": 2**70, "double": 3, "struct": {"x": 1}})
    assert tuples(table.scan(["map", "decimal38", "double", "struct"])) == [
        ([("k", 1)], 2**70, 3.0, {"x": 1, "tags": None})
    ]


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("int8", 128),
        ("int64", 1.5),
        ("int64", 2**63),
        ("int64", "7"),
        ("string", object()),
        ("decimal9", Decimal("0.001")),
        ("date", datetime(2026, 1, 1, 12)),
        ("timestamp_ms", pd.Timestamp(1)),
        ("timestamp_ms", datetime(2026, 1, 1, tzinfo=timezone.utc)),
        ("list", [1, 2.5]),
        ("struct", {"y": 1}),
        ("absent", None),
    ],
)
def test_update_refuses_what_would_change(lake, column, value):
    table = lake.create_table("t", every_type(1), primary_key="id")
    table.write(every_type(1))
    with pytest.raises(lakeio.InvalidInput, match=column):
        table.update({column: value})
    assert table.snapshots().num_rows == 1


def test_get(orders):
    first = orders.write(order_rows((1, 1), (2, 2), (3, 3)))
    scan = orders.get([3, 1, 1, 9], columns=["id", "qty"])
    orders.delete([1])
    assert tuples(scan) == tuples(scan) == [(1, 1), (3, 3)]
    for keys in ({"id": [1, 2]}, pd.DataFrame({"id": [1, 2]}), [(1,), (2,)], range(3)):
        assert tuples(orders.get(keys)) == [(2, 2, None)]
    assert orders.get([]).count() == 0
    assert orders.get([1, 2], filter="qty = 1", snapshot=first).count() == 1
    for keys in ([1.5], [None], [(1, 2)], {"qty": [1]}, {"id": 1}, "1"):
        with pytest.raises(lakeio.InvalidInput):
            orders.get(keys)


def test_get_by_a_key_of_two_columns(lake):
    rows = pa.table({"day": [date(2026, 1, 1), date(2026, 1, 2)], "shop": ["a", "b"], "n": [1, 2]})
    table = lake.create_table("t", rows, primary_key=["shop", "day"], partition_by="month(day)")
    table.write(rows)
    keys = [("b", date(2026, 1, 2)), ("a", date(2026, 1, 2))]
    assert tuples(table.get(keys, columns="n")) == [(2,)]
    with pytest.raises(lakeio.InvalidInput, match="mixed"):
        table.get([*keys, ("a", datetime(2026, 1, 1, 12))])


def test_a_transaction_is_one_commit(any_lake):
    a, b = (any_lake.create_table(name, ORDERS, primary_key="id") for name in "ab")
    with any_lake.transaction() as tx:
        tx.write(a, order_rows((1, 1), (2, 2)))
        tx.write("b", pa.table({"id": [1], "new": [5]}), evolve_schema=True)
        tx.write(b, order_rows())
        tx.delete(a, [1])
        assert a.scan().count() == b.scan().count() == 0
    assert (tuples(a.scan("id")), tuples(b.scan("new"))) == ([(2,)], [(5,)])
    assert len(a.snapshots()) == 1
    assert a.snapshots()["time"] == b.snapshots()["time"]


@pytest.mark.parametrize("fault", ["exception", "caught refusal", "dropped table"])
def test_a_failed_transaction_leaves_nothing(lake, orders, warehouse, fault):
    def attempt():
        with lake.transaction() as tx:
            tx.write(orders, order_rows((1, 1)))
            tx.write(lake.create_table("other", ORDERS), order_rows((1, 1)))
            if fault == "exception":
                raise KeyError
            if fault == "dropped table":
                lake.drop_table("other")
            else:
                with pytest.raises(lakeio.InvalidInput, match="NULL"):
                    tx.write(orders, order_rows((None, 1)))

    errors = {"exception": KeyError, "dropped table": lakeio.NotFound}
    with pytest.raises(errors.get(fault, lakeio.InvalidInput)):
        attempt()
    assert orders.snapshots().num_rows == 0
    assert not list(warehouse.rglob("*.parquet"))
