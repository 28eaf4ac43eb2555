"""Scans: rows that can be read any number of times, in the form that the caller likes."""

from __future__ import annotations

import ctypes
import importlib
from abc import ABC, abstractmethod
from types import ModuleType
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from lakeio._arguments import request
from lakeio._call import call, call_for_json
from lakeio._library import Handle
from lakeio._output import Stream
from lakeio._pandas import to_pandas

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


class Scan(ABC):
    """Rows of a table's snapshot or of a Parquet file. Each method reads them afresh."""

    def __init__(self, schema: pa.Schema) -> None:
        self._schema = schema

    @abstractmethod
    def _open(self) -> Stream: ...

    @property
    def schema(self) -> pa.Schema:
        """The columns of the rows."""
        return self._schema

    def to_arrow(self) -> pa.Table:
        """Reads all rows into an Arrow table."""
        return self._open().read_all()

    def to_pandas(self) -> pd.DataFrame:
        """Reads all rows into pandas. Integers with NULLs get nullable dtypes, never float."""
        _import_extra("pandas")
        return to_pandas(self.to_arrow())

    def to_polars(self) -> pl.DataFrame:
        """Reads all rows into Polars."""
        frame: pl.DataFrame = _import_extra("polars").from_arrow(self.to_arrow(), rechunk=False)
        return frame

    def to_batches(self) -> pa.RecordBatchReader:
        """Streams the rows in bounded memory. Iterate over the result."""
        stream = self._open()
        return pa.RecordBatchReader.from_batches(stream.schema, stream.batches())

    def count(self) -> int:
        """Counts the rows."""
        return sum(batch.num_rows for batch in self._open().batches())

    def splits(self) -> list[Scan]:
        """Divides the scan into scans that threads can read apart. A limit applies to each."""
        return [self]

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_batches().__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return f"<lakeio.Scan of {', '.join(self._schema.names) or 'no columns'}>"


def probe(name: str, *target: object, **fields: Any) -> pa.Schema:
    """Opens a scan of no rows, so that a mistake in a request is raised where it was made."""
    limit = fields.get("limit")
    if limit is None or (isinstance(limit, int) and limit > 0):
        fields["limit"] = 0
    stream = Stream(name, *target, request(**fields))
    stream.close()
    return stream.schema


class TableScan(Scan):
    def __init__(self, lake: Handle, table: Handle, **fields: Any) -> None:
        super().__init__(probe("scan", table.number, **fields))
        self._lake = lake
        self._table = table
        self._request = request(**fields)

    def _open(self) -> Stream:
        return Stream("scan", self._table.number, self._request, owner=self._table)

    def count(self) -> int:
        rows = ctypes.c_int64()
        call("scan_count", self._table.number, self._request, ctypes.byref(rows))
        return rows.value

    def splits(self) -> list[Scan]:
        plan = call_for_json("scan_plan", self._table.number, self._request)
        return [_SplitScan(self._schema, self._lake, request(**split)) for split in plan["splits"]]


class ChangeScan(TableScan):
    def splits(self) -> list[Scan]:
        # Changes have one order.
        return [self]


class _SplitScan(Scan):
    def __init__(self, schema: pa.Schema, lake: Handle, split: bytes) -> None:
        super().__init__(schema)
        self._lake = lake
        self._split = split

    def _open(self) -> Stream:
        return Stream("split_read", self._lake.number, self._split, 0, owner=self._lake)


def _import_extra(package: str) -> ModuleType:
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"to_{package}() needs {package}: pip install {package}", name=package
        ) from error
