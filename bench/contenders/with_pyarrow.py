"""PyArrow."""

import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq

from bench.task import Task, Work, file_writing, filesystem, load, without_scheme


def write(task: Task) -> Work:
    files = _configure(task)

    def write_file(rows: pa.Table, uri: str) -> None:
        pq.write_table(rows, without_scheme(uri), compression="snappy", filesystem=files)

    return file_writing(task, [load(path) for path in task.inputs], write_file)


def read(task: Task) -> Work:
    files = _configure(task)
    paths = [without_scheme(uri) for uri in task.inputs]
    # Its manual advises pre-buffering where requests are slow.
    return Work(
        lambda: pq.read_table(
            paths, filesystem=files, use_threads=task.threads != 1, pre_buffer=bool(task.endpoint)
        )
    )


def _configure(task: Task) -> pa.fs.FileSystem:
    if task.threads:
        pa.set_cpu_count(task.threads)
    return filesystem(task.endpoint)
