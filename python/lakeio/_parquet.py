"""Plain Parquet files, with no catalog."""

from __future__ import annotations

from typing import Any

from lakeio._arguments import (
    Filter,
    Location,
    Names,
    Options,
    environment,
    location,
    name_list,
    option_texts,
    request,
)
from lakeio._input import Data, send_rows
from lakeio._output import Stream
from lakeio._scan import Scan, probe


def read_parquet(
    uri: Location,
    columns: Names | None = None,
    filter: Filter | None = None,
    options: Options | None = None,
) -> Scan:
    """Scans any Parquet file, local or on S3, in its order. `options` are those of a lake."""
    return _FileScan(
        uri=location(uri),
        columns=name_list(columns),
        filter=filter,
        options=option_texts(options),
        environment=environment(),
    )


def write_parquet(
    data: Data,
    uri: Location,
    compression: str | None = None,
    options: Options | None = None,
) -> None:
    """Writes one Parquet file, which appears, or replaces the old one, only when it is whole."""
    target = request(
        uri=location(uri),
        compression=compression,
        options=option_texts(options),
        environment=environment(),
    )
    send_rows("parquet_write", target, data=data)


class _FileScan(Scan):
    def __init__(self, **fields: Any) -> None:
        super().__init__(probe("parquet_read", **fields))
        self._rows = request(**fields)
        self._no_columns = request(**{**fields, "columns": []})

    def _open(self) -> Stream:
        return Stream("parquet_read", self._rows)

    def count(self) -> int:
        stream = Stream("parquet_read", self._no_columns)
        return sum(batch.num_rows for batch in stream.batches())
