"""The scan of some keys."""

from __future__ import annotations

from typing import Any

import pyarrow as pa

from lakeio._arguments import request
from lakeio._input import export_rows
from lakeio._library import Handle
from lakeio._output import Stream
from lakeio._scan import Scan


class KeyScan(Scan):
    def __init__(self, table: Handle, keys: pa.Table, **fields: Any) -> None:
        self._table = table
        self._keys = keys
        self._request = request(**fields)
        # A stream reads nothing until it is asked to, and opening one checks the keys.
        stream = self._open()
        stream.close()
        super().__init__(stream.schema)

    def _open(self) -> Stream:
        keys = export_rows(self._keys.to_reader())
        return Stream("get", self._table.number, self._request, keys, owner=self._table)
