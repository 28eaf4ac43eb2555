"""Rows to write, and ways to look at what comes back."""

import os
import subprocess
import sys
import textwrap
from datetime import date, time
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa

ROOT = Path(__file__).resolve().parents[2]
ORDERS = pa.schema({"id": pa.int64(), "qty": pa.int32(), "note": pa.string()})

_POINT = pa.struct({"x": pa.int64(), "tags": pa.list_(pa.string())})

# Every type that a table holds, with values at its edges.
TYPES = {
    "boolean": (pa.bool_(), [True, False]),
    "int8": (pa.int8(), [-128, 127, 0]),
    "int16": (pa.int16(), [-(2**15), 2**15 - 1, 0]),
    "int32": (pa.int32(), [-(2**31), 2**31 - 1, 0]),
    "int64": (pa.int64(), [-(2**63), 2**63 - 1, 0]),
    "float": (pa.float32(), [1.5, -0.0, float("inf"), float("nan")]),
    "double": (pa.float64(), [0.1, -0.0, float("-inf"), float("nan"), 5e-324]),
    "decimal9": (pa.decimal128(9, 2), [Decimal("-9999999.99"), Decimal("0.01")]),
    "decimal18": (pa.decimal128(18, 0), [10**18 - 1, -(10**18) + 1]),
    "decimal38": (pa.decimal128(38, 10), [Decimal("-" + "9" * 28 + "." + "9" * 10), 1]),
    "string": (pa.string(), ["", "plain", "größe 湖 🌊", "nul\0inside", "x" * 300]),
    "binary": (pa.binary(), [b"", b"\xff\x00\xfe"]),
    "fixed": (pa.binary(3), [b"abc", b"\0\0\0", b"\xff\xff\xff"]),
    "date": (pa.date32(), [date(1, 1, 1), date(1969, 12, 31), date(9999, 12, 31)]),
    "time_ms": (pa.time32("ms"), [time(0), time(23, 59, 59, 999000)]),
    "time_us": (pa.time64("us"), [time(0), time(23, 59, 59, 999999)]),
    "time_ns": (pa.time64("ns"), [1, 86_399_999_999_999]),
    "timestamp_ms": (pa.timestamp("ms"), [-1, 1_700_000_000_123]),
    "timestamp_us": (pa.timestamp("us", "UTC"), [-1, 1_700_000_000_123_456]),
    "timestamp_ns": (pa.timestamp("ns"), [-1, 1_700_000_000_123_456_789]),
    "list": (pa.list_(pa.int64()), [[], [None], [2**62 + 1, None, 3]]),
    "map": (pa.map_(pa.string(), pa.int32()), [[], [("a", 1), ("b", None)]]),
    "struct": (_POINT, [{"x": 1, "tags": ["a", None]}, {"x": None, "tags": None}]),
    "deep": (
        pa.list_(pa.map_(pa.int32(), pa.list_(_POINT))),
        [[None, [], [(1, None), (2, [None, {"x": 2, "tags": []}])]], []],
    ),
}


def every_type(count, seed=1):
    """A column "id" that counts, and a column of each type with NULLs among its values."""
    random = np.random.default_rng(seed)
    columns = {"id": np.arange(count)}
    for name, (kind, values) in TYPES.items():
        choices = pa.array([*values, None], kind)
        picks = np.append(np.arange(len(choices)), random.integers(0, len(choices), count))
        columns[name] = choices.take(picks[:count])
    return pa.table(columns)


def order_rows(*rows):
    return pa.Table.from_pylist([dict(zip(ORDERS.names, r, strict=False)) for r in rows], ORDERS)


def many_orders(count, first=0, note_size=32):
    """Rows whose notes hardly compress."""
    text = np.random.default_rng(first).bytes(count * note_size // 2).hex().encode()
    notes = pa.FixedSizeBinaryArray.from_buffers(
        pa.binary(note_size), count, [None, pa.py_buffer(text)]
    )
    ids = np.arange(first, first + count)
    return pa.table([ids, ids % 1000, notes.cast(pa.string())], schema=ORDERS)


def tuples(scan):
    """The rows of a scan, in the order of their first column."""
    rows = [tuple(row.values()) for row in scan.to_arrow().to_pylist()]
    return sorted(rows, key=lambda row: row[0])


def in_order(table, key="id"):
    return table.take(np.argsort(table[key].to_numpy(), kind="stable"))


def assert_same(got, want):
    """Compares names, types and values. Unlike in Arrow, NaN equals NaN and -0.0 is not 0.0."""
    got.validate(full=True)
    assert got.column_names == want.column_names
    assert got.num_rows == want.num_rows
    for name, a, b in zip(want.column_names, got.columns, want.columns, strict=True):
        assert a.type == b.type, name
        if pa.types.is_floating(b.type) or not a.equals(b):
            assert list(map(repr, a.to_pylist())) == list(map(repr, b.to_pylist())), name


def run_python(source, *arguments, cwd=None, wrapper=()):
    """Runs a program in a new interpreter, which must end cleanly. Returns what it printed."""
    paths = os.pathsep.join([str(ROOT / "python"), str(Path(__file__).parent)])
    done = subprocess.run(
        [*wrapper, sys.executable, "-c", textwrap.dedent(source), *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": paths},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    assert "Exception ignored" not in done.stderr
    return done.stdout.strip()
