"""Converts between pandas and Arrow. pandas is imported only when it is asked for."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pyarrow as pa

from lakeio._errors import InvalidInput

if TYPE_CHECKING:
    import pandas as pd


def from_pandas(frame: pd.DataFrame) -> pa.Table:
    """Named index levels become columns. Unnamed ones are row numbers, and are dropped."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    try:
        if levels:
            frame = frame.reset_index(level=levels)
        table = pa.Table.from_pandas(frame, preserve_index=False)
    except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
        cause = "; ".join(str(part) for part in error.args)
        raise InvalidInput(f"cannot convert the pandas frame: {cause}") from error
    return table.replace_schema_metadata(None)


def to_pandas(table: pa.Table) -> pd.DataFrame:
    """Gives the usual NumPy dtypes, except to columns whose values those would change."""
    import pandas as pd

    usual = [i for i, column in enumerate(table.columns) if not _needs_extension(column)]
    frame: pd.DataFrame = table.select(usual).to_pandas(ignore_metadata=True)
    if len(usual) == table.num_columns:
        return frame

    others = sorted(set(range(table.num_columns)) - set(usual))
    extended = table.select(others).to_pandas(ignore_metadata=True, types_mapper=_extension_dtype)
    position = {column: i for i, column in enumerate(usual + others)}
    frame = pd.concat([frame, extended], axis="columns")
    return frame.iloc[:, [position[column] for column in range(table.num_columns)]]


def _needs_extension(column: pa.ChunkedArray) -> bool:
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return bool(column.null_count)
    # PyArrow turns integers inside a nested value to floats, and datetime.time has no nanoseconds.
    return bool(pa.types.is_nested(kind) or kind == pa.time64("ns"))


def _extension_dtype(kind: pa.DataType) -> Any:
    import pandas as pd

    if pa.types.is_boolean(kind):
        return pd.BooleanDtype()
    if pa.types.is_integer(kind):
        prefix = "Int" if pa.types.is_signed_integer(kind) else "UInt"
        return pd.api.types.pandas_dtype(f"{prefix}{kind.bit_width}")
    return pd.ArrowDtype(kind)
