"""Every type, and every Arrow spelling of it, comes back with the values that went in."""

from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from rows import TYPES, assert_same, every_type, in_order


def spelled(values, kind, stored):
    return pa.array(values, kind), pa.array(values, stored)


TEXTS = ["", None, "short", "longer than twelve bytes", "short"]
BYTES = [None if text is None else text.encode() for text in TEXTS]
LISTS = [[1, None], None, [3, 4]]
DECIMALS = [Decimal("-1.25"), None]
INTEGERS = pa.list_(pa.int32())

# What is written, and what a table made from its type gives back.
SPELLINGS = {
    "large string": spelled(TEXTS, pa.large_string(), pa.string()),
    "large binary": spelled(BYTES, pa.large_binary(), pa.binary()),
    "string view": spelled(TEXTS, pa.string_view(), pa.string()),
    "binary view": spelled(BYTES, pa.binary_view(), pa.binary()),
    "dictionary": (pa.array(TEXTS).dictionary_encode(), pa.array(TEXTS)),
    "NULL in a dictionary": (pa.array(TEXTS).dictionary_encode("encode"), pa.array(TEXTS)),
    "dictionary of numbers": spelled([7, None, 7], pa.dictionary(pa.uint8(), pa.int64()), None),
    "uint8": spelled([255, None, 0], pa.uint8(), pa.int16()),
    "uint16": spelled([2**16 - 1, None], pa.uint16(), pa.int32()),
    "uint32": spelled([2**32 - 1, None], pa.uint32(), pa.int64()),
    "uint64": (
        pa.array([2**64 - 1, None], pa.uint64()),
        pa.array([Decimal(2**64 - 1), None], pa.decimal128(20, 0)),
    ),
    "half": (
        pa.array(np.array([1.5, -0.0, 65504, 2**-24, np.inf], np.float16)),
        pa.array([1.5, -0.0, 65504, 2**-24, np.inf], pa.float32()),
    ),
    "decimal32": spelled(DECIMALS, pa.decimal32(5, 2), pa.decimal128(5, 2)),
    "decimal64": spelled(DECIMALS, pa.decimal64(15, 2), pa.decimal128(15, 2)),
    "decimal256": spelled(DECIMALS, pa.decimal256(38, 2), pa.decimal128(38, 2)),
    "date64": spelled([date(1969, 12, 31), None], pa.date64(), pa.date32()),
    "time in seconds": spelled([time(23, 59, 59), None], pa.time32("s"), pa.time32("ms")),
    "seconds": spelled([datetime(1969, 1, 1), None], pa.timestamp("s"), pa.timestamp("ms")),
    "named zone": spelled([1, None], *[pa.timestamp("ns", "Asia/Kolkata")] * 2),
    "large list": spelled(LISTS, pa.large_list(pa.int32()), INTEGERS),
    "list view": spelled(LISTS, pa.list_view(pa.int32()), INTEGERS),
    "large list view": spelled(LISTS, pa.large_list_view(pa.int32()), INTEGERS),
    "fixed-size list": spelled(LISTS, pa.list_(pa.int32(), 2), INTEGERS),
    "nested spellings": spelled(
        [{"a": TEXTS, "b": 255}, None],
        pa.struct({"a": pa.large_list(pa.string_view()), "b": pa.uint8()}),
        pa.struct({"a": pa.list_(pa.string()), "b": pa.int16()}),
    ),
}


def numbered(values):
    return pa.table({"id": np.arange(len(values)), "value": values})


@pytest.mark.parametrize("key", [["id"], []], ids=["keyed", "append"])
def test_every_type_survives_a_merge_and_a_compaction(lake, key):
    old, new = every_type(12_000, seed=1), every_type(20_000, seed=2)[6000 if key else 12_000 :]
    table = lake.create_table("t", old.schema, primary_key=key)
    table.write(old)
    table.write(new)
    want = pa.concat_tables([old[: 20_000 - len(new)], new])
    assert_same(in_order(table.scan().to_arrow()), want)
    table.compact(full=True)
    assert_same(in_order(table.scan().to_arrow()), want)


def test_slices_and_uneven_chunks(lake):
    rows = every_type(100)
    chunked = pa.table(
        {
            name: pa.chunked_array([*column[3 : 4 + i].chunks, *column[4 + i : 91].chunks])
            for i, (name, column) in enumerate(zip(rows.column_names, rows.columns, strict=True))
        }
    )
    table = lake.create_table("t", rows.schema, primary_key="id")
    table.write(chunked)
    assert_same(in_order(table.scan().to_arrow()), rows[3:91])


@pytest.mark.parametrize("start", [0, 1], ids=["whole", "sliced"])
@pytest.mark.parametrize("name", SPELLINGS)
def test_another_spelling_goes_in_without_loss(lake, name, start):
    written, stored = SPELLINGS[name]
    table = lake.create_table("t", numbered(written).schema, primary_key="id")
    table.write(numbered(written)[start:])
    assert_same(in_order(table.scan().to_arrow()), numbered(stored)[start:])


def test_each_chunk_may_have_its_own_dictionary(lake):
    chunks = [pa.array(texts).dictionary_encode() for texts in (["a", "b"], ["b", "c"])]
    table = lake.create_table("t", numbered(pa.array(["a"])).schema)
    table.write(numbered(pa.chunked_array(chunks)))
    assert in_order(table.scan().to_arrow())["value"].to_pylist() == ["a", "b", "b", "c"]


KEY_TYPES = [
    name
    for name, (kind, _) in TYPES.items()
    if not pa.types.is_nested(kind) and not pa.types.is_floating(kind)
]


@pytest.mark.parametrize("name", KEY_TYPES)
def test_a_key_of_each_type(lake, name):
    kind, values = TYPES[name]
    keys = pa.array(values, kind)
    table = lake.create_table("t", numbered(keys).schema, primary_key="value")
    table.write(numbered(keys[::-1]))
    table.write(numbered(keys))
    assert_same(in_order(table.scan().to_arrow()), numbered(keys))


def test_a_wider_type_is_taken_where_its_values_fit(lake):
    schema = pa.schema(
        {"i": pa.int8(), "f": pa.float32(), "d": pa.decimal128(5, 1), "t": pa.timestamp("ms")}
    )
    rows = pa.table({"i": [127], "f": [0.5], "d": [Decimal("1.50")], "t": [datetime(2020, 1, 1)]})
    table = lake.create_table("t", schema)
    table.write(rows)
    assert_same(table.scan().to_arrow(), rows.cast(schema))
