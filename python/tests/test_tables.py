"""Lakes, tables, writers and scans, as the manual describes them."""

import pickle
import shutil
from datetime import datetime, timezone

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import lakeio
from rows import ORDERS, assert_same, in_order, many_orders, order_rows, tuples


def test_create_list_open_and_drop(lake, warehouse):
    lake.create_table("shop.orders", ORDERS, primary_key="id").write(order_rows((1,)))
    assert lake.create_table("log", ORDERS).name == "default.log"
    assert lake.tables() == ["default.log", "shop.orders"]
    assert lake.tables("shop") == ["shop.orders"]
    assert lake.table("shop.orders").primary_key == ["id"]
    assert lake.table("log").primary_key == []
    assert lake.table("log").options == {}
    assert lake.table("log").schema == ORDERS
    with pytest.raises(lakeio.AlreadyExists, match="orders"):
        lake.create_table("shop.orders", ORDERS)

    lake.drop_table("shop.orders")
    assert not list(warehouse.rglob("*.parquet"))
    for operation in (lake.table, lake.drop_table):
        with pytest.raises(lakeio.NotFound, match="orders"):
            operation("shop.orders")


def test_a_new_table_is_empty(lake):
    assert lake.tables() == []
    table = lake.create_table("t", ORDERS, primary_key="id")
    assert table.scan().to_arrow().column_names == ORDERS.names
    assert table.scan().to_pandas().shape == table.scan().to_polars().shape == (0, 3)
    assert table.scan().count() == table.snapshots().num_rows == table.files().num_rows == 0
    assert table.scan().splits() == []
    assert table.write(order_rows()) == table.compact() == lakeio.Snapshot(0, None, "")


def test_options_may_be_ints_bools_and_paths(tmp_path):
    lake = lakeio.connect(tmp_path / "lake", options={"threads": 1, "spill-dir": tmp_path})
    options = {"bucket": np.int64(3), "ignore-delete": True}
    table = lake.create_table("t", ORDERS, primary_key="id", options=options)
    table.write(many_orders(100))
    assert table.options == {"bucket": "3", "ignore-delete": "true"}
    assert set(table.files()["bucket"].to_pylist()) == {0, 1, 2}


def test_a_table_without_a_key_appends(lake):
    log = lake.create_table("log", ORDERS)
    log.write(order_rows((1, 1), (1, 1)))
    log.write(order_rows((1, 1), (None, 2)))
    log.compact(full=True)
    assert sorted(log.scan().to_arrow()["qty"].to_pylist()) == [1, 1, 1, 2]


def test_a_partitioned_table(lake):
    table = lake.create_table("t", ORDERS, primary_key=["id", "note"], partition_by="note")
    table.write(order_rows((1, 1, "a"), (1, 2, "b/c"), (1, 3, "a")))
    assert table.files().num_rows == 2
    assert tuples(table.scan(filter="note = 'a'")) == [(1, 3, "a")]


def test_columns_match_by_name_and_absent_ones_are_null(orders):
    orders.write(pa.table({"note": ["a"], "id": [1]}))
    assert tuples(orders.scan()) == [(1, None, "a")]


def test_snapshots_count_commits_and_stay_readable(orders, warehouse):
    before = datetime.now(timezone.utc)
    first = orders.write(order_rows((1, 10), (2, 20)))
    second = orders.write(order_rows((2, 21)))
    assert (first.id, second.id) == (1, 2)
    assert before <= first.time < second.time
    assert orders.write(order_rows()) == second

    third = orders.compact(full=True)
    assert (third.id, third.operation) == (3, "compact")
    assert orders.compact(full=True) == third
    assert orders.snapshots()["id"].to_pylist() == [1, 2, 3]
    assert tuples(orders.scan(["id", "qty"], snapshot=first)) == [(1, 10), (2, 20)]
    assert tuples(orders.scan(["id", "qty"], snapshot=2)) == [(1, 10), (2, 21)]
    assert orders.scan(snapshot=0).count() == 0
    with pytest.raises(lakeio.NotFound, match="9"):
        orders.scan(snapshot=9)

    assert sum(orders.files(second)["rows"].to_pylist()) == 3
    assert sum(orders.files()["rows"].to_pylist()) == 2
    for file in orders.files().to_pylist():
        (path,) = warehouse.rglob(file["path"].rsplit("/")[-1])
        assert path.stat().st_size == file["bytes"]


def test_a_scan_is_pinned_and_can_be_read_again(orders):
    empty = orders.scan()
    orders.write(order_rows((1, 10)))
    scan = orders.scan()
    orders.write(order_rows((1, 11), (2, 20)))
    orders.compact(full=True)
    assert tuples(scan) == tuples(scan) == [(1, 10, None)]
    assert (scan.count(), empty.count(), orders.scan().count()) == (1, 0, 2)


def test_columns_filter_and_limit(orders):
    orders.write(order_rows((1, 10, "a"), (2, 20, "it's"), (3, 30, None)))
    orders.write(order_rows((1, 0, "a")))
    assert tuples(orders.scan(["note", "id"], "id = 2")) == [("it's", 2)]
    assert tuples(orders.scan("id", "qty >= 10")) == [(2,), (3,)]
    assert tuples(orders.scan("id", "note = 'it''s' OR note IS NULL")) == [(2,), (3,)]
    assert orders.scan(filter="qty = 10").count() == 0
    assert orders.scan([]).to_arrow().shape == orders.scan([]).to_pandas().shape == (3, 0)
    assert orders.scan(["note"]).schema.names == ["note"]
    for limit, rows in [(0, 0), (2, 2), (9, 3)]:
        scan = orders.scan(limit=limit)
        assert scan.count() == scan.to_arrow().num_rows == rows


def test_every_way_to_read_gives_the_same_rows(orders):
    rows = many_orders(50_000)
    orders.write(rows)
    scan = orders.scan()
    splits = scan.splits()
    assert len(splits) > 1
    assert sum(split.count() for split in splits) == scan.count() == 50_000
    for table in [
        scan.to_arrow(),
        pa.Table.from_batches(scan.to_batches()),
        pa.concat_tables(split.to_arrow() for split in splits),
        pa.table(scan),
        scan.to_polars().to_arrow(),
        pl.DataFrame(scan).to_arrow(),
        pa.Table.from_pandas(scan.to_pandas()),
        duckdb.sql("FROM scan").to_arrow_table(),
    ]:
        assert_same(in_order(table.cast(ORDERS)), rows)


def test_a_writer_commits_once_at_the_end_of_its_block(orders):
    with orders.writer() as writer:
        writer.write(order_rows((1, 10), (2, 20)).to_batches()[0])
        writer.write(order_rows((1, 11)))
        assert orders.scan().count() == 0
    assert tuples(orders.scan()) == [(1, 11, None), (2, 20, None)]
    assert orders.snapshots().num_rows == 1


def test_a_writer_commits_nothing_after_an_exception(orders, warehouse):
    def fail_half_way():
        with orders.writer() as writer:
            writer.write(order_rows((1,)))
            raise KeyError

    with pytest.raises(KeyError):
        fail_half_way()
    assert orders.snapshots().num_rows == 0
    assert not list(warehouse.rglob("*.parquet"))


def test_a_writer_may_commit_often_and_discards_on_close(orders):
    with orders.writer() as writer:
        for key in (1, 2):
            writer.write(order_rows((key,)))
            assert writer.commit().id == key
        writer.write(order_rows((3,)))
        writer.close()
    assert tuples(orders.scan("id")) == [(1,), (2,)]


def test_a_scan_or_a_query_can_be_written(lake, orders):
    orders.write(duckdb.sql("SELECT range AS id, 7 AS qty FROM range(3)"))
    orders.write(orders.scan(filter="id = 0"))
    copy = lake.create_table("copy", orders.scan())
    copy.write(orders.scan())
    assert tuples(copy.scan()) == [(0, 7, None), (1, 7, None), (2, 7, None)]


def test_a_warehouse_can_be_moved(lake, orders, warehouse, tmp_path):
    orders.write(order_rows((1, 10)))
    lake.close()
    moved = shutil.move(warehouse, tmp_path / "größe ?#%20")
    assert tuples(lakeio.connect(moved).table("shop.orders").scan()) == [(1, 10, None)]


def test_errors_and_snapshots_can_be_pickled_but_handles_cannot(lake, orders):
    snapshot = orders.write(order_rows((1,)))
    assert pickle.loads(pickle.dumps(snapshot)) == snapshot
    assert type(pickle.loads(pickle.dumps(lakeio.Corrupt("x")))) is lakeio.Corrupt
    for holder in (lake, orders, orders.scan()):
        with pytest.raises(TypeError, match="connect in the other process"):
            pickle.dumps(holder)
