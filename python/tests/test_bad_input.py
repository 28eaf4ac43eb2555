"""Bad input gives a typed error that names the cause, and commits nothing."""

import random
import subprocess
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import lakeio
from rows import ORDERS, assert_same, in_order, many_orders, order_rows, run_python, tuples

BAD_ROWS = {
    "NULL key": (pa.table({"id": [2, None]}), "id"),
    "no key": (pa.table({"qty": [2]}), "id"),
    "unknown column": (pa.table({"id": [2], "qyt": [1]}), "qyt"),
    "repeated column": (pa.table([[2], [1], [1]], names=["id", "qty", "qty"]), "qty"),
    "wrong type": (pa.table({"id": [2], "qty": ["many"]}), "qty"),
    "overflow": (pa.table({"id": [2, 3], "qty": [1, 2**31]}), "qty"),
    "unsigned overflow": (pa.table({"id": pa.array([2**63], pa.uint64())}), "id"),
    "lost digits": (pd.DataFrame({"id": [2], "qty": [1.5]}), "qty"),
    "unsupported type": (pa.table({"id": [2], "qty": pa.array([1], pa.duration("s"))}), "qty"),
    "a dict": ({"id": [2]}, "dict"),
    "None": (None, "NoneType"),
    "a lazy frame": (pl.LazyFrame({"id": [2]}), "LazyFrame"),
    "a column": (pa.chunked_array([[2]]), "ChunkedArray"),
}


@pytest.mark.parametrize("name", BAD_ROWS)
def test_bad_rows(orders, warehouse, name):
    rows, cause = BAD_ROWS[name]
    with pytest.raises(lakeio.InvalidInput, match=cause):
        orders.write(rows)
    assert not list(warehouse.rglob("*.parquet"))
    assert orders.write(order_rows((1,))).id == 1


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (pa.decimal128(5, 2), Decimal("1.234")),
        (pa.decimal128(5, 2), Decimal("1234")),
        (pa.float32(), 0.1),
        (pa.float64(), 2**53 + 1),
        (pa.timestamp("ms"), pd.Timestamp("2020-01-01 00:00:00.000001")),
        (pa.binary(2), b"abc"),
        (pa.list_(pa.int8()), [128]),
        (pa.int64(), None),
    ],
    ids=str,
)
def test_a_value_that_its_column_would_change(lake, kind, value):
    table = lake.create_table("t", [pa.field("amount", kind, nullable=False)])
    with pytest.raises(lakeio.InvalidInput, match="amount"):
        table.write(pa.table({"amount": [value]}))
    assert table.snapshots().num_rows == 0


def test_bad_changes(lake, orders):
    for change in ("+X", None):
        with pytest.raises(lakeio.InvalidInput, match="op"):
            orders.write(pa.table({"id": [1, 2], "op": ["+I", change]}), change_column="op")
    with pytest.raises(lakeio.InvalidInput, match="op"):
        orders.write(order_rows((1,)), change_column="op")
    with pytest.raises(lakeio.InvalidInput, match="key"):
        lake.create_table("log", ORDERS).delete(keys=order_rows((1,)))
    assert orders.snapshots().num_rows == 0


def test_a_writer_that_refused_rows_cannot_commit_the_rest(orders):
    writer = orders.writer()
    writer.write(order_rows((1,)))
    for attempt in (lambda: writer.write(order_rows((None,))), writer.commit):
        with pytest.raises(lakeio.InvalidInput, match="NULL"):
            attempt()
    assert orders.snapshots().num_rows == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"primary_key": "ID"}, "ID"),
        ({"primary_key": 7}, "int"),
        ({"options": {"buckets": 2}}, "buckets.*bucket"),
        ({"options": {"bucket": 0}}, "bucket"),
        ({"options": {"bucket": 1.5}}, "bucket"),
        ({"options": {"merge-engine": "agregation"}}, "aggregation"),
        ({"options": ["bucket"]}, "dict"),
        ({"name": "a.b.c"}, "a.b.c"),
        ({"name": "t\0x"}, "NUL"),
        ({"name": None}, "NoneType"),
        ({"schema": 7}, "schema"),
        ({"schema": pa.schema({"id": pa.int8(), "nothing": pa.null()})}, "nothing"),
    ],
    ids=str,
)
def test_a_bad_definition(lake, arguments, cause):
    with pytest.raises(lakeio.InvalidInput, match=cause):
        lake.create_table(**{"name": "t", "schema": ORDERS, "primary_key": "id"} | arguments)
    assert lake.tables() == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"columns": ["qyt"]}, "qyt"),
        ({"filter": "qyt > 1"}, "qyt"),
        ({"filter": "qty >"}, "filter"),
        ({"filter": pl.col("qty") > 1}, "Expr"),
        ({"limit": -1}, "limit"),
        ({"snapshot": "latest"}, "snapshot"),
    ],
    ids=str,
)
def test_a_bad_scan_is_refused_where_it_is_made(orders, arguments, cause):
    with pytest.raises(lakeio.InvalidInput, match=cause):
        orders.scan(**arguments)


def test_bad_locations(tmp_path):
    (tmp_path / "file").write_text("not Parquet, and not a folder")
    with pytest.raises(lakeio.NotFound, match="absent"):
        lakeio.read_parquet(tmp_path / "absent")
    with pytest.raises(lakeio.Corrupt, match="Parquet"):
        lakeio.read_parquet(tmp_path / "file")
    with pytest.raises((lakeio.InvalidInput, lakeio.StorageError), match="file"):
        lakeio.connect(tmp_path / "file")
    with pytest.raises(lakeio.InvalidInput, match="warehouse"):
        lakeio.connect("")
    with pytest.raises(lakeio.InvalidInput, match="zstd"):
        lakeio.write_parquet(order_rows(), tmp_path / "out", compression="zsdt")


def test_closed_objects(lake, orders):
    orders.write(order_rows((1, 10)))
    rows, scan, writer = orders.scan().to_arrow(), orders.scan(), orders.writer()
    batches = scan.to_batches()
    with lake.table("shop.orders") as other:
        pass
    with pytest.raises(lakeio.InvalidInput, match="closed"):
        other.scan()

    lake.close()
    lake.close()
    for attempt in (lake.tables, orders.files, scan.to_arrow, lambda: writer.write(rows)):
        with pytest.raises(lakeio.InvalidInput, match="closed"):
            attempt()
    with pytest.raises(lakeio.Cancelled):
        batches.read_all()
    assert rows.to_pylist() == [{"id": 1, "qty": 10, "note": None}]


def test_a_dropped_table(lake, orders):
    lake.drop_table(orders.name)
    again = lake.create_table(orders.name, ORDERS)
    with pytest.raises(lakeio.NotFound):
        orders.write(order_rows((1,)))
    assert again.scan().count() == 0


def flip(content, position, bit=0):
    return content[:position] + bytes([content[position] ^ 1 << bit]) + content[position + 1 :]


DAMAGE = {
    "truncated": lambda content: content[:-100],
    "empty": lambda content: b"",
    "bit-flipped": lambda content: flip(content, len(content) * 3 // 4),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_a_damaged_file(lake, orders, warehouse, name):
    orders.write(many_orders(100_000))
    path = max(warehouse.rglob("*.parquet"))
    orders.write(many_orders(100))
    path.write_bytes(DAMAGE[name](path.read_bytes()))

    copy = lake.create_table("copy", ORDERS)
    for attempt in (
        lambda: orders.scan().to_arrow(),
        lambda: list(orders.scan().to_batches()),
        lambda: orders.compact(full=True),
        lambda: copy.write(orders.scan()),
        lambda: lakeio.read_parquet(path).to_pandas(),
    ):
        with pytest.raises(lakeio.Corrupt, match=path.name):
            attempt()
    with pytest.raises(pa.ArrowException, match="Corrupt"):
        pa.table(orders.scan())
    assert (orders.snapshots().num_rows, copy.snapshots().num_rows) == (2, 0)


def test_a_deleted_file(orders, warehouse):
    orders.write(order_rows((1,)))
    (path,) = warehouse.rglob("*.parquet")
    path.unlink()
    with pytest.raises((lakeio.Corrupt, lakeio.NotFound), match=path.name):
        orders.scan().to_arrow()


def test_no_flipped_bit_in_a_table_s_file_changes_the_answer(lake, warehouse):
    rows = many_orders(50)
    table = lake.create_table("t", ORDERS, primary_key="id", options={"bucket": 1})
    table.write(rows)
    (path,) = warehouse.rglob("*.parquet")
    content, dice, wrong = path.read_bytes(), random.Random(1), []
    for position in range(0, len(content), 5):
        bit = dice.randrange(8)
        path.write_bytes(flip(content, position, bit))
        try:
            if in_order(table.scan().to_arrow()).to_pydict() != rows.to_pydict():
                wrong.append((position, bit))
        except lakeio.Corrupt:
            pass
    assert wrong == [], f"of {len(content)} bytes"
    path.write_bytes(content)
    assert_same(in_order(table.scan().to_arrow()), rows)


FILL_THE_DISK = """
    import pathlib, resource, sys
    import lakeio
    from rows import many_orders

    if sys.argv[2] == "quota":
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
    table = lakeio.connect(sys.argv[1]).create_table("t", many_orders(0), primary_key="id")
    try:
        table.write(many_orders(200_000, note_size=200))
    except lakeio.StorageError as error:
        print(error)
    assert not list(pathlib.Path(sys.argv[1]).rglob("*.parquet"))
    assert table.write(many_orders(10)).id == 1
    assert table.scan().count() == 10
"""


def test_a_full_disk(tmp_path):
    mount = f'mount -t tmpfs -o size=4m tmpfs "{tmp_path}" && exec "$@"'
    small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if subprocess.run([*small_disk, "true"], capture_output=True).returncode:
        pytest.skip("this user may not mount a small disk in a namespace")
    assert "space" in run_python(FILL_THE_DISK, tmp_path / "lake", "disk", wrapper=small_disk)


def test_a_limit_on_the_size_of_files(warehouse):
    assert "too large" in run_python(FILL_THE_DISK, warehouse, "quota")


def stream_of(*items):
    def batches():
        for item in items:
            if isinstance(item, BaseException):
                raise item
            yield from item.to_batches()

    return pa.RecordBatchReader.from_batches(ORDERS, batches())


def test_an_exception_in_the_input_comes_back_as_it_was(orders):
    error = ConnectionResetError("the feed hung up")
    error.__cause__ = cause = TimeoutError()
    with pytest.raises(ConnectionResetError) as caught:
        orders.write(stream_of(order_rows((1,)), error))
    assert (caught.value, caught.value.__cause__) == (error, cause)
    assert orders.snapshots().num_rows == 0


def test_a_writer_whose_input_failed_cannot_commit_a_part(orders):
    writer = orders.writer()
    with pytest.raises(KeyError):
        writer.write(stream_of(order_rows((1,)), KeyError()))
    with pytest.raises(lakeio.LakeError):
        writer.commit()
    assert tuples(orders.scan()) == []


def test_a_failure_in_another_library_s_stream_keeps_its_text(orders):
    class Feed:
        def __arrow_c_stream__(self, requested_schema=None):
            return stream_of(order_rows((1,)), ValueError("bad record 7")).__arrow_c_stream__()

    with pytest.raises(pa.ArrowException, match="bad record 7"):
        orders.write(Feed())
    assert orders.snapshots().num_rows == 0


def test_a_batch_unlike_its_stream(orders):
    other = pa.table({"id": [1], "qty": ["many"], "note": [1.5]})
    with pytest.raises((lakeio.InvalidInput, pa.ArrowException), match="qty: string"):
        orders.write(stream_of(order_rows((1,)), other))
    assert orders.snapshots().num_rows == 0
