"""The process that commits to each table once a second."""

import time
from collections.abc import MutableSequence

import pyarrow as pa

import lakeio
from bench.soak.rows import TABLES, Stream
from bench.soak.setting import Setting


def _commit(setting: Setting, table: lakeio.Table, rows: pa.Table) -> None:
    """An error fails the soak. One that committed nothing need not also end it."""
    while True:
        began = time.perf_counter()
        try:
            table.write(rows)
        except (lakeio.StorageError, lakeio.Conflict) as error:
            setting.record(failure=f"a commit: {error}")
            time.sleep(1)
        else:
            setting.record(commit_seconds=time.perf_counter() - began)
            return


def write(setting: Setting, acknowledged: MutableSequence[int]) -> None:
    """Keeps in `acknowledged` the number of each table's last commit."""
    stream = Stream(setting.keys)
    with setting.connect() as lake:
        tables = [lake.table(name) for name in TABLES]
        for commit in range(1, setting.seconds + 1):
            rows = stream.rows(commit)
            time.sleep(max(0, commit - 1 - setting.elapsed()))
            if setting.elapsed() >= setting.seconds:
                break
            for i, table in enumerate(tables):
                _commit(setting, table, rows)
                acknowledged[i] = commit
            if commit % setting.retained_seconds == 1:
                # This is neither committed nor closed, so its files are vacuum's to find.
                for table in tables:
                    lake.transaction().write(table, rows)
