"""Turns plain Python values into Arrow, unchanged.

PyArrow would truncate 1.5 to fit an integer type. So a column's type gives only the shape, and the
type of NULLs. Other values keep the type that they have, and the library casts or refuses them.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from datetime import date, time
from typing import Any, TypeAlias

import pyarrow as pa

from lakeio._errors import InvalidInput
from lakeio._input import Data, reader_of

Keys: TypeAlias = "Data | Mapping[str, Collection[Any]] | list[Any] | set[Any] | range"


def row_of(values: Mapping[str, Any], schema: pa.Schema) -> pa.Table:
    """Makes one row of constants."""
    if not isinstance(values, Mapping):
        raise InvalidInput(f"expected a dict of columns and values, not {type(values).__name__}")
    return _table({name: [value] for name, value in values.items()}, schema)


def are_plain(keys: object) -> bool:
    return isinstance(keys, Mapping | list | set | frozenset | range)


def keys_of(keys: Any, schema: pa.Schema, key: list[str]) -> pa.Table:
    """Takes rows, a dict of lists, or a list with a value or a tuple for each key."""
    if not are_plain(keys):
        return reader_of(keys).read_all()
    if isinstance(keys, Mapping):
        return _table(keys, schema)
    if not key:
        raise InvalidInput("this table has no primary key; choose its rows with a filter")
    rows = [row if isinstance(row, tuple) else (row,) for row in keys]
    if any(len(row) != len(key) for row in rows):
        raise InvalidInput(f"each key must be a tuple of ({', '.join(key)})")
    return _table({name: [row[i] for row in rows] for i, name in enumerate(key)}, schema)


def _table(columns: Mapping[str, Collection[Any]], schema: pa.Schema) -> pa.Table:
    types = {field.name: field.type for field in schema}
    arrays = {}
    for name, values in columns.items():
        if not isinstance(name, str) or not _is_list(values):
            raise InvalidInput(f"expected a column's name with a list of values, at {name!r}")
        try:
            listed = list(values)
            arrays[name] = pa.array(listed, _type_of(listed, types.get(name, pa.string())))
        except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
            raise InvalidInput(f"cannot convert a value for column {name!r}: {error}") from error
    if len({len(array) for array in arrays.values()}) > 1:
        raise InvalidInput("the lists of values differ in length")
    return pa.table(arrays)


def _is_list(value: object) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping)


def _type_of(values: list[Any], column: pa.DataType) -> pa.DataType:
    values = [value for value in values if value is not None]
    if not values:
        return column
    if isinstance(values[0], pa.Scalar):
        return values[0].type
    if pa.types.is_map(column) and all(isinstance(v, Mapping | list) for v in values):
        pairs = [pair for v in values for pair in (v.items() if isinstance(v, Mapping) else v)]
        return pa.map_(
            _type_of([key for key, _ in pairs], column.key_type),
            _type_of([item for _, item in pairs], column.item_type),
        )
    if pa.types.is_list(column) and all(_is_list(v) for v in values):
        return pa.list_(_type_of([item for v in values for item in v], column.value_type))
    if pa.types.is_struct(column) and all(isinstance(v, Mapping) for v in values):
        members = {name: pa.string() for v in values for name in v}
        members |= {member.name: member.type for member in column}
        return pa.struct(
            {name: _type_of([v.get(name) for v in values], kind) for name, kind in members.items()}
        )
    return _leaf_type(values)


def _leaf_type(values: list[Any]) -> pa.DataType:
    """Infers a type, and mends the cases in which PyArrow's own choice would change a value."""
    if all(isinstance(v, int) for v in values) and max(map(abs, values)) >= 2**63:
        return pa.decimal128(38, 0)
    kind = pa.array(values).type
    if pa.types.is_temporal(kind):
        zoned = [getattr(v, "tzinfo", None) is not None for v in values]
        forms = {(type(v) is date, zone) for v, zone in zip(values, zoned, strict=True)}
        if len(forms) > 1:
            raise ValueError("dates, naive times and aware times are mixed; use one kind")
        if isinstance(values[0], time) and zoned[0]:
            raise ValueError("a time of day is stored without a zone; drop its tzinfo")
        if any(getattr(v, "nanosecond", 0) for v in values):
            return pa.timestamp("ns", kind.tz)
    return kind
