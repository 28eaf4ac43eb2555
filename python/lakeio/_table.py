"""Tables."""

from __future__ import annotations

from contextlib import closing
from typing import Any

import pyarrow as pa

from lakeio._arguments import Names, name_list, request
from lakeio._call import call_for_json
from lakeio._input import Data
from lakeio._library import Handle
from lakeio._output import Stream, table_schema
from lakeio._scan import Scan, TableScan
from lakeio._writer import Snapshot, Writer, snapshot_from

_FORGET = 4  # LAKEIO_FORGET


class Table:
    """A table, always in its latest state. Get one from a Lake. Threads may share it."""

    def __init__(self, lake: Handle, handle: Handle) -> None:
        self._lake = lake
        self._handle = handle
        self._name: str = self._describe()["name"]

    @property
    def name(self) -> str:
        """The name, as "db.table"."""
        return self._name

    @property
    def schema(self) -> pa.Schema:
        """The columns."""
        return table_schema(self._handle)

    @property
    def primary_key(self) -> list[str]:
        """The key columns, of which an append table has none."""
        return list(self._describe()["primary_key"])

    @property
    def options(self) -> dict[str, str]:
        """The options that were set, without the defaults."""
        return dict(self._describe()["options"])

    def write(self, data: Data, *, change_column: str | None = None) -> Snapshot:
        """Commits rows: an upsert if the table has a key, and otherwise an append.

        `change_column` names a column of `data` that holds +I, -U, +U or -D and is not stored.
        """
        return self._commit(data, change_column=change_column)

    def writer(self, *, change_column: str | None = None) -> Writer:
        """Opens a writer, which gathers many writes into one commit."""
        return Writer(self._handle, change_column=change_column)

    def delete(self, keys: Data) -> Snapshot:
        """Forgets keys, under every merge engine. `keys` needs only the key columns."""
        return self._commit(keys, change=_FORGET)

    def scan(
        self,
        columns: Names | None = None,
        filter: str | None = None,
        snapshot: int | Snapshot | None = None,
        *,
        limit: int | None = None,
    ) -> Scan:
        """Scans the merged rows of a snapshot, by default of the one that is the latest now.

        `filter` is SQL WHERE text. A keyed table's rows come in no fixed order.
        """
        return TableScan(
            self._lake,
            self._handle,
            columns=name_list(columns),
            filter=filter,
            snapshot=self._describe()["snapshot"] if snapshot is None else _id_of(snapshot),
            limit=limit,
        )

    def compact(self, full: bool = False) -> Snapshot:
        """Merges runs into fewer files, with no effect on scans. `full` leaves one run a bucket."""
        reply = call_for_json("table_compact", self._handle.number, request(full=full))
        return snapshot_from(reply)

    def snapshots(self) -> pa.Table:
        """The history: id, time, operation, added_files, removed_files and added_rows."""
        return self._inspect(what="snapshots")

    def files(self, snapshot: int | Snapshot | None = None) -> pa.Table:
        """The data files of a snapshot: path, rows, bytes, bucket, run and snapshot."""
        return self._inspect(what="files", snapshot=_id_of(snapshot))

    def close(self) -> None:
        """Frees the table now, rather than when it is collected."""
        self._handle.close()

    def __enter__(self) -> Table:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<lakeio.Table {self._name}>"

    def _commit(self, data: Data, **options: object) -> Snapshot:
        with closing(Writer(self._handle, **options)) as writer:
            writer.write(data)
            return writer.commit()

    def _describe(self) -> Any:
        return call_for_json("table_describe", self._handle.number, None)

    def _inspect(self, **fields: object) -> pa.Table:
        return Stream("table_inspect", self._handle.number, request(**fields)).read_all()


def _id_of(snapshot: int | Snapshot | None) -> int | None:
    return snapshot.id if isinstance(snapshot, Snapshot) else snapshot
