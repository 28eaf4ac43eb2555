"""Time travel, changes and upkeep."""

import gc
import time
from datetime import timedelta
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

import lakeio
from rows import ORDERS, many_orders, order_rows, run_python, tuples

NOW = timedelta(0)


def changes(table, *bounds, **more):
    scan = table.changes(*bounds, columns=["_snapshot", "_change_type", "qty"], **more)
    return tuples(scan)


def test_tags_rollback_consumers_and_expiry(any_lake):
    table = any_lake.create_table("t", ORDERS, primary_key="id")
    first, second, _third = (table.write(order_rows((1, qty))) for qty in (1, 2, 3))
    assert (table.create_tag("one", first), table.create_tag("last")) == (1, 3)
    with pytest.raises(lakeio.AlreadyExists):
        table.create_tag("one")
    table.drop_tag("last")
    assert table.tags()["name"].to_pylist() == ["one"]
    for target, qty in [({"tag": "one"}, 1), ({"as_of": second.time}, 2), ({"snapshot": 3}, 3)]:
        assert tuples(table.scan("qty", **target)) == [(qty,)]
        assert table.rollback(**target).operation == "rollback"
        assert tuples(table.scan("qty")) == [(qty,)]

    table.set_consumer("etl", 5)
    assert table.consumers()["snapshot"].to_pylist() == [5]
    assert table.expire_snapshots() == 0
    assert table.expire_snapshots(retain_last=1, older_than=NOW) == 3
    assert changes(table, 5) == [(6, "-U", 2), (6, "+U", 3)]
    table.drop_consumer("etl")
    assert table.expire_snapshots(1, NOW) == 1
    assert tuples(table.scan("qty", tag="one")) == [(1,)]
    for gone in (lambda: table.scan(snapshot=2), lambda: table.changes(2)):
        with pytest.raises(lakeio.SnapshotExpired):
            gone()


def test_times_round_trip(orders, monkeypatch):
    written = [orders.write(order_rows((1, qty))) for qty in (1, 2, 3)]
    column = orders.snapshots()["time"]
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "XXX-5:30")
            time.tzset()
            exact = written[1].time
            local = exact.astimezone().replace(tzinfo=None)
            cells = column[1], column[1].as_py(), column.to_pandas()[1]
            for as_of in (exact, local, pd.Timestamp(local), *cells):
                assert tuples(orders.scan("qty", as_of=as_of)) == [(2,)]
    finally:
        time.tzset()
    assert tuples(orders.scan("qty", as_of=exact - timedelta(microseconds=1))) == [(1,)]


@pytest.mark.parametrize("producer", ["none", "lookup", "full-compaction"])
def test_changes(warehouse, producer):
    with lakeio.connect(warehouse) as lake:
        options = {"changelog-producer": producer}
        table = lake.create_table("t", ORDERS, primary_key="id", options=options)
        a, b, _same = (table.write(order_rows((1, qty))).id for qty in (1, 2, 2))
        table.compact(full=True)
        c, d = table.overwrite(order_rows((1, 3))).id, table.delete([1]).id
    table = lakeio.connect(warehouse).table("t")
    want = [(a, "+I", 1), (b, "-U", 1), (b, "+U", 2), (c, "-U", 2), (c, "+U", 3), (d, "-D", 3)]
    assert changes(table) == want
    assert changes(table, a, b) == want[1:3]
    assert changes(table, filter="qty = 2", limit=1) == [want[2]]
    assert sum(split.count() for split in table.changes().splits()) == len(want)


def test_the_input_producer_replays_the_writer(lake):
    table = lake.create_table(
        "t", ORDERS, primary_key="id", options={"changelog-producer": "input"}
    )
    table.write(pa.table({"id": [1, 1], "qty": [1, 2], "op": ["+U", "+I"]}), change_column="op")
    assert changes(table) == [(1, "+U", 1), (1, "+I", 2)]


def test_rescale_under_an_open_writer(orders):
    orders.write(many_orders(100))
    with orders.writer() as writer:
        writer.write(many_orders(100, first=50))
        orders.rescale(buckets=7)
    assert set(orders.files()["bucket"].to_pylist()) == set(range(7))
    assert tuples(orders.scan("id")) == [(i,) for i in range(150)]


def test_vacuum_gives_up_only_old_writes(lake, orders):
    orders.write(order_rows((1, 1)))
    tx = lake.transaction()
    tx.write(orders, order_rows((2, 2)))
    assert orders.vacuum() == []
    (path,) = orders.vacuum(NOW, dry_run=True)
    assert Path(path).exists()
    assert orders.vacuum(older_than=NOW) == [path]
    assert not Path(path).exists()
    with pytest.raises(lakeio.Conflict):
        tx.commit()
    assert tuples(orders.scan("id")) == [(1,)]


def test_writers_expire_by_the_table_s_options(warehouse):
    with lakeio.connect(warehouse) as lake:
        table = lake.create_table("t", ORDERS, options={"snapshot.num-retained.max": 2})
        for key in range(4):
            table.write(order_rows((key,)))
    assert lakeio.connect(warehouse).table("t").snapshots()["id"].to_pylist() == [3, 4]


@pytest.mark.parametrize(
    "ending",
    [
        "",
        "sys.exit(0)",
        "threading.Thread(target=lambda t=t: time.sleep(600), daemon=True).start()",
    ],
)
def test_a_script_that_just_exits_leaves_its_table_compacted(warehouse, ending):
    program = f"""
        import os, sys, threading, time, lakeio, rows
        os.dup2(1, 2)
        t = lakeio.connect(sys.argv[1]).create_table("t", rows.ORDERS, primary_key="id")
        for _ in range(8):
            t.write(rows.many_orders(20_000))
        {ending}
    """
    assert run_python(program, warehouse) == ""
    table = lakeio.connect(warehouse).table("t")
    assert table.snapshots()["operation"][-1].as_py() == "compact"
    assert table.scan().count() == 20_000


def test_a_table_outlives_its_lake_object(warehouse):
    table = lakeio.connect(warehouse).create_table("t", ORDERS, primary_key="id")
    gc.collect()
    table.write(order_rows((1, 1)))
    scan = table.get([1])
    del table
    gc.collect()
    assert scan.count() == 1
