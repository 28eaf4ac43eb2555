"""Polars, which takes and gives its own frames. Its threads are set in the environment."""

import polars as pl

from bench.task import REGION, Task, Work, file_writing, load, s3_keys


def write(task: Task) -> Work:
    def write_file(frame: pl.DataFrame, uri: str) -> None:
        frame.write_parquet(uri, compression="snappy", storage_options=_storage(task))

    frames = [pl.from_arrow(load(path), rechunk=True) for path in task.inputs]
    return file_writing(task, frames, write_file)


def read(task: Task) -> Work:
    return Work(lambda: _scan(task).collect())


def merge(task: Task) -> Work:
    """The aggregation variant. A group keeps the order of its rows."""
    folds = [
        pl.col("requests").sum(),
        pl.col("name").last(ignore_nulls=True),
        pl.col("ip", "hostname", "city", "job", "phonenum").last(),
    ]
    return Work(lambda: _scan(task).group_by("uuid").agg(folds).collect())


def _scan(task: Task) -> pl.LazyFrame:
    return pl.scan_parquet(task.inputs, storage_options=_storage(task))


def _storage(task: Task) -> dict[str, str] | None:
    if not task.endpoint:
        return None
    access, secret = s3_keys()
    return {
        "aws_endpoint_url": task.endpoint,
        "aws_allow_http": "true",
        "aws_region": REGION,
        "aws_access_key_id": access,
        "aws_secret_access_key": secret,
    }
