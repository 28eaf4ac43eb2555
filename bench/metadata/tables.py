"""Each contender's table. Opening one imports its library; `append` says whether it committed."""

import logging
from pathlib import Path
from typing import Protocol

import pyarrow as pa

SCHEMA = pa.schema({"id": pa.int64(), "name": pa.string(), "amount": pa.float64()})


class Table(Protocol):
    def append(self, rows: pa.Table) -> bool: ...

    def read(self) -> pa.Table: ...

    def close(self) -> None: ...


class Lakeio:
    def __init__(self, folder: Path, create: bool, keyed: bool = False, catalog: str = "") -> None:
        import lakeio

        self._lake = lakeio.connect(folder, catalog=catalog or None)
        if create:
            self._lake.create_table("t", SCHEMA, primary_key=["id"] if keyed else None)
        self._table = self._lake.table("t")

    def append(self, rows: pa.Table) -> bool:
        self._table.write(rows)
        return True

    def read(self) -> pa.Table:
        return self._table.scan().to_arrow()

    def close(self) -> None:
        self._lake.close()


class Delta:
    """The table stays open, so a commit reads only the new entries of the log."""

    def __init__(self, folder: Path, create: bool) -> None:
        import deltalake

        self._delta = deltalake
        if create:
            deltalake.DeltaTable.create(str(folder), SCHEMA)
        self._table = deltalake.DeltaTable(str(folder))
        # Its own retry keeps the data file, and so is cheaper than a new write.
        self._retries = deltalake.CommitProperties(max_commit_retries=1000)

    def append(self, rows: pa.Table) -> bool:
        try:
            self._delta.write_deltalake(
                self._table, rows, mode="append", commit_properties=self._retries
            )
        except self._delta.exceptions.CommitFailedError:
            self._table.update_incremental()
            return False
        return True

    def read(self) -> pa.Table:
        return pa.table(
            self._delta.QueryBuilder().register("t", self._table).execute("SELECT * FROM t")
        )

    def close(self) -> None:
        pass


class Iceberg:
    """Its default is the fast append, which merges no manifests."""

    def __init__(self, folder: Path, create: bool) -> None:
        from pyiceberg.catalog.sql import SqlCatalog
        from pyiceberg.exceptions import CommitFailedException

        logging.getLogger("pyiceberg").setLevel(logging.ERROR)
        self._conflict: type[Exception] = CommitFailedException
        uri = f"sqlite:///{folder}/catalog.db?timeout=60"
        catalog = SqlCatalog("bench", uri=uri, warehouse=folder.as_uri())
        if create:
            catalog.create_namespace("db")
            catalog.create_table("db.t", SCHEMA)
        self._table = catalog.load_table("db.t")

    def append(self, rows: pa.Table) -> bool:
        try:
            self._table.append(rows)
        except self._conflict:
            self._table.refresh()
            return False
        return True

    def read(self) -> pa.Table:
        return self._table.scan().to_arrow()

    def close(self) -> None:
        pass
