"""DuckDB, which takes and gives Arrow tables."""

import duckdb
import pyarrow as pa

from bench.task import REGION, NotRun, Task, Work, file_writing, load, s3_keys

# arg_max passes over NULL values, which makes "name" the last that is not NULL.
_MERGE = """
    SELECT uuid, sum(requests)::INTEGER AS requests,
        arg_max(COLUMNS(['ip', 'hostname', 'name', 'city', 'job', 'phonenum']), file_index)
    FROM read_parquet(?) GROUP BY uuid
"""


def write(task: Task) -> Work:
    database = _connect(task)

    def write_file(rows: pa.Table, uri: str) -> None:
        database.from_arrow(rows).write_parquet(uri, compression="snappy")

    return file_writing(task, [load(path) for path in task.inputs], write_file)


def read(task: Task) -> Work:
    return _query(task, "FROM read_parquet(?)")


def merge(task: Task) -> Work:
    """The aggregation variant. A key is in each file at most once."""
    return _query(task, _MERGE)


def _query(task: Task, sql: str) -> Work:
    database = _connect(task)
    return Work(lambda: database.sql(sql, params=[task.inputs]).to_arrow_table())


def _connect(task: Task) -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(
        config={"preserve_insertion_order": False, "autoinstall_known_extensions": False}
    )
    database.execute("SET enable_progress_bar = false")
    if task.threads:
        database.execute(f"SET threads = {task.threads}")
    if task.endpoint:
        try:
            database.load_extension("httpfs")
        except duckdb.Error as error:
            raise NotRun("its httpfs extension is not installed") from error
        database.execute(
            "CREATE SECRET (TYPE s3, KEY_ID ?, SECRET ?, REGION ?, ENDPOINT ?,"
            " URL_STYLE 'path', USE_SSL false)",
            [*s3_keys(), REGION, task.endpoint.removeprefix("http://")],
        )
    return database
