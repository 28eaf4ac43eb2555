"""Tables."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, cast

import pyarrow as pa

from lakeio._arguments import (
    Filter,
    Names,
    Options,
    OptionValue,
    encode,
    instant_micros,
    name_list,
    option_texts,
    request,
    span_micros,
)
from lakeio._call import call, call_for_json
from lakeio._errors import InvalidInput, LakeError, NotFound
from lakeio._input import Data, export_schema, send_rows
from lakeio._library import Handle, invoke_for_json
from lakeio._lookup import KeyScan
from lakeio._output import Stream, table_schema
from lakeio._scan import ChangeScan, Scan, TableScan
from lakeio._values import Keys, are_plain, keys_of, row_of
from lakeio._writer import FORGET, Snapshot, Writer, snapshot_from, write_once


class Table:
    """A table, always in its latest state. Get one from a Lake. Threads may share it."""

    def __init__(self, lake: Handle, handle: Handle) -> None:
        self._lake = lake
        self._handle = handle
        self._last_name: str = self._describe()["name"]

    @property
    def name(self) -> str:
        """The name, as "db.table". A closed or dropped table gives the last that it showed."""
        with suppress(InvalidInput, NotFound):
            self._last_name = self._describe()["name"]
        return self._last_name

    @property
    def schema(self) -> pa.Schema:
        """The columns."""
        return table_schema(self._handle)

    @property
    def primary_key(self) -> list[str]:
        """The key columns, of which an append table has none."""
        return list(self._describe()["primary_key"])

    @property
    def partition_by(self) -> list[str]:
        """The columns and transforms that partition new rows."""
        return list(self._describe()["partition_by"])

    @property
    def options(self) -> dict[str, str]:
        """The options that were set, without the defaults."""
        return dict(self._describe()["options"])

    def write(
        self, data: Data, *, change_column: str | None = None, evolve_schema: bool = False
    ) -> Snapshot:
        """Commits rows: an upsert if the table has a key, and otherwise an append.

        `change_column` names a column of `data` that holds +I, -U, +U or -D and is not stored.
        `evolve_schema` adds the data's new columns, and widens its wider ones, in the same commit.
        """
        return self._commit(data, change_column=change_column, evolve_schema=evolve_schema)

    def writer(self, *, change_column: str | None = None, evolve_schema: bool = False) -> Writer:
        """Opens a writer, which gathers many writes into one commit."""
        return Writer(self._handle, change_column=change_column, evolve_schema=evolve_schema)

    def overwrite(
        self, data: Data, filter: Filter | None = None, *, evolve_schema: bool = False
    ) -> Snapshot:
        """Replaces all rows, or those that match the filter, by `data`, in one commit."""
        return self._modify(data, operation="overwrite", filter=filter, evolve_schema=evolve_schema)

    def delete(self, keys: Keys | None = None, *, filter: Filter | None = None) -> Snapshot:
        """Deletes some keys, given as for get, or the rows that match a filter."""
        if (keys is None) == (filter is None):
            raise InvalidInput('give either keys or a filter; filter="TRUE" deletes every row')
        if keys is not None:
            return self._commit(self._key_rows(keys), change=FORGET)
        deletion = request(operation="delete", filter=filter)
        return snapshot_from(call_for_json("table_modify", self._handle.number, deletion, None))

    def update(self, values: Mapping[str, Any], filter: Filter | None = None) -> Snapshot:
        """Sets columns to constants in all rows, or in those that match, whatever the engine."""
        return self._modify(row_of(values, self.schema), operation="update", filter=filter)

    def scan(
        self,
        columns: Names | None = None,
        filter: Filter | None = None,
        snapshot: int | Snapshot | None = None,
        tag: str | None = None,
        as_of: datetime | None = None,
        limit: int | None = None,
    ) -> Scan:
        """Scans the merged rows of a snapshot, by default of the one that is the latest now.

        `filter` is SQL WHERE text, or its JSON tree. A keyed table's rows come in no fixed order.
        """
        fields = self._pinned(_version(snapshot, tag, as_of), columns, filter, limit)
        return TableScan(self._lake, self._handle, **fields)

    def get(
        self,
        keys: Keys,
        *,
        columns: Names | None = None,
        filter: Filter | None = None,
        snapshot: int | Snapshot | None = None,
        tag: str | None = None,
        as_of: datetime | None = None,
    ) -> Scan:
        """Scans the merged rows of some keys, and reads only the pages that may hold them.

        `keys` is rows with the key columns, a dict of lists, or a list of values or tuples.
        """
        wanted = keys_of(keys, self.schema, self.primary_key)
        fields = self._pinned(_version(snapshot, tag, as_of), columns, filter, None)
        return KeyScan(self._handle, wanted, **fields)

    def changes(
        self,
        after: int | Snapshot = 0,
        through: int | Snapshot | None = None,
        *,
        columns: Names | None = None,
        filter: Filter | None = None,
        limit: int | None = None,
    ) -> Scan:
        """Scans what commits did, in order, with the columns _change_type and _snapshot."""
        if after is None:
            raise InvalidInput("after must be a snapshot, or 0 for the start")
        fields = self._pinned(_version(through), columns, filter, limit)
        return ChangeScan(self._lake, self._handle, changes_after=_id_of(after), **fields)

    def add_column(self, name: str, type: pa.DataType, *, options: Options | None = None) -> None:
        """Appends a nullable column, or with a dotted path a member of a struct.

        `options` are table options to set with it, such as "fields.NAME.aggregate-function".
        """
        changes: list[dict[str, object]] = [{"action": "add_column", "column": name, "field": 0}]
        if options is not None:
            changes.append({"action": "set_options", "options": option_texts(options)})
        self._alter(changes, _one_field(type))

    def rename_column(self, name: str, new_name: str) -> None:
        """Renames a column or a member. Its values and options follow it."""
        self._alter([{"action": "rename_column", "column": name, "name": new_name}])

    def drop_column(self, name: str) -> None:
        """Drops a column or a member. Adding the name again does not bring its values back."""
        self._alter([{"action": "drop_column", "column": name}])

    def alter_column(
        self, name: str, type: pa.DataType | None = None, *, nullable: bool | None = None
    ) -> None:
        """Widens a column or a member, lets it hold NULL, or both."""
        if nullable is False:
            raise InvalidInput("a column cannot become NOT NULL; leave nullable out")
        if type is None and not nullable:
            raise InvalidInput("give a wider type, or nullable=True")
        changes: list[dict[str, object]] = []
        if type is not None:
            changes.append({"action": "widen_column", "column": name, "field": 0})
        if nullable:
            changes.append({"action": "allow_null", "column": name})
        self._alter(changes, None if type is None else _one_field(type))

    def set_options(self, options: Mapping[str, OptionValue | None]) -> None:
        """Sets table options, all or none. None gives an option its default."""
        if not isinstance(options, Mapping):
            raise InvalidInput(f"options must be a dict, not {type(options).__name__}")
        given = {name: value for name, value in options.items() if value is not None}
        self._alter(
            [
                {"action": "reset_options", "names": [n for n in options if n not in given]},
                {"action": "set_options", "options": option_texts(given)},
            ]
        )

    def set_partitioning(self, partition_by: Names) -> None:
        """Changes how a keyless table partitions new rows. Old files keep their partitioning."""
        self._alter([{"action": "partition_by", "names": name_list(partition_by)}])

    def create_tag(self, name: str, snapshot: int | Snapshot | None = None) -> int:
        """Names a snapshot, by default the latest, which keeps it from expiring. Returns its id."""
        return int(self._manage("create_tag", name=name, snapshot=_id_of(snapshot))["snapshot"])

    def drop_tag(self, name: str) -> None:
        """Removes a tag."""
        self._manage("drop_tag", name=name)

    def set_consumer(self, name: str, snapshot: int | Snapshot) -> None:
        """Stores the last snapshot that a reader of changes has consumed. Expiry keeps the rest."""
        self._manage("set_consumer", name=name, snapshot=_id_of(snapshot))

    def drop_consumer(self, name: str) -> None:
        """Removes a consumer."""
        self._manage("drop_consumer", name=name)

    def rollback(
        self,
        snapshot: int | Snapshot | None = None,
        *,
        tag: str | None = None,
        as_of: datetime | None = None,
    ) -> Snapshot:
        """Commits a new snapshot with the rows of an earlier one. The schema stays as it is."""
        return snapshot_from(self._manage("rollback", version=_version(snapshot, tag, as_of)))

    def rescale(self, buckets: int) -> Snapshot:
        """Rewrites the table into another number of buckets. Writers may carry on meanwhile."""
        return snapshot_from(self._manage("rescale", buckets=buckets))

    def compact(
        self,
        full: bool = False,
        *,
        purge: bool = False,
        filter: Filter | None = None,
        sort_by: Names | None = None,
        zorder_by: Names | None = None,
    ) -> Snapshot:
        """Merges runs into fewer files, with no effect on scans. `full` leaves one run a bucket.

        `purge` also forgets the retractions of a sequence field, so older late rows count again.
        `filter` takes only the partitions that may hold such rows. `sort_by` or `zorder_by`
        rewrites a keyless table in the order of those columns, so that filters on them read less.
        """
        order = None
        if sort_by is not None or zorder_by is not None:
            order = {"sort_by": name_list(sort_by), "zorder_by": name_list(zorder_by)}
        compaction = request(full=full, purge=purge, filter=filter, order=order)
        return snapshot_from(call_for_json("table_compact", self._handle.number, compaction))

    def expire_snapshots(
        self, retain_last: int | None = None, older_than: timedelta | None = None
    ) -> int:
        """Expires old snapshots, and returns how many. The defaults are the table's options."""
        limits = {"retain_last": retain_last, "older_than_micros": span_micros(older_than)}
        return int(self._manage("expire_snapshots", **limits)["expired"])

    def vacuum(self, older_than: timedelta | None = None, dry_run: bool = False) -> list[str]:
        """Gives up old unfinished writes, deletes files that nothing uses, and lists them."""
        reply = self._manage("vacuum", older_than_micros=span_micros(older_than), dry_run=dry_run)
        return list(reply["paths"])

    def snapshots(self) -> pa.Table:
        """The history: id, time, operation, added_files, removed_files and added_rows."""
        return self._inspect(what="snapshots")

    def files(self, snapshot: int | Snapshot | None = None) -> pa.Table:
        """The data files of a snapshot: path, rows, bytes, bucket, run, snapshot and partition."""
        return self._inspect(what="files", snapshot=_id_of(snapshot))

    def tags(self) -> pa.Table:
        """The tags: name, snapshot and created."""
        return self._inspect(what="tags")

    def consumers(self) -> pa.Table:
        """The consumers: name, snapshot and updated."""
        return self._inspect(what="consumers")

    def close(self) -> None:
        """Frees the table now, rather than when it is collected."""
        self._handle.close()

    def __enter__(self) -> Table:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        try:
            return f"<lakeio.Table {self.name}>"
        except LakeError:
            return f"<lakeio.Table {self._last_name}>"

    def _commit(self, data: Data, **options: object) -> Snapshot:
        return write_once(self._handle, data, **options)

    def _modify(self, data: Data, **fields: object) -> Snapshot:
        target = self._handle.number, request(**fields)
        return snapshot_from(send_rows("table_modify", *target, data=data, through=invoke_for_json))

    def _key_rows(self, keys: Keys) -> Data:
        if are_plain(keys):
            return cast("Data", keys_of(keys, self.schema, self.primary_key))
        return cast("Data", keys)

    def _pinned(
        self, version: object, columns: Names | None, filter: Filter | None, limit: int | None
    ) -> dict[str, Any]:
        """The fields of a read. The pin holds the schema too, which changes between snapshots."""
        pin = self._manage("pin", version=version)
        return {"columns": name_list(columns), "filter": filter, "limit": limit, **pin}

    def _alter(self, changes: list[dict[str, object]], fields: object = None) -> None:
        call("table_alter", self._handle.number, encode(changes), fields)

    def _manage(self, action: str, **fields: object) -> Any:
        return call_for_json("table_manage", self._handle.number, request(action=action, **fields))

    def _describe(self) -> Any:
        return call_for_json("table_describe", self._handle.number, None)

    def _inspect(self, **fields: object) -> pa.Table:
        return Stream("table_inspect", self._handle.number, request(**fields)).read_all()


def _id_of(snapshot: int | Snapshot | None) -> int | None:
    return snapshot.id if isinstance(snapshot, Snapshot) else snapshot


def _version(
    snapshot: int | Snapshot | None, tag: str | None = None, as_of: datetime | None = None
) -> dict[str, object]:
    return {"snapshot": _id_of(snapshot), "tag": tag, "as_of_micros": instant_micros(as_of)}


def _one_field(kind: pa.DataType) -> object:
    if not isinstance(kind, pa.DataType):
        raise InvalidInput(f"expected a type such as pyarrow.int64(), not {type(kind).__name__}")
    return export_schema(pa.schema([("column", kind)]))
